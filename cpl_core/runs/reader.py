"""Reading a run, also while it trains. No lock is held and nothing is written."""

import json
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import filelock
import numpy as np
from safetensors import SafetensorError, safe_open

from cpl_core.common.errors import UserError
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import PARTS
from cpl_core.methods.catalog import method_rank, method_title
from cpl_core.runs import migrations, schema
from cpl_core.runs.identity import Identity
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.schema import Bookmark, Measures, Panel, Progress, RunInfo, SampleTexts, Tracked
from cpl_core.runs.seal import damaged_file

# The fields of a data spec that make another problem, and not just another way to read the same one.
DATA_VARIANTS = ("folds", "fold", "category", "n_classes", "noise", "n_raters")
# The settings that can name a local file or folder.
_MODELS = ("backbone", "weights")
_TRAIN_AGAIN = "delete the run and train it again"
COMPARE_AGAIN = "run the same cpl compare again"
_SIGNS_OF_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    SafetensorError,
    BadZipFile,
    zlib.error,
)


class UnreadableRun(UserError):
    """A run that is damaged, or written by a later release."""


@contextmanager
def reading(path: Path, advice: str = _TRAIN_AGAIN) -> Iterator[Path]:
    try:
        yield path
    except UnreadableRun:
        raise
    except _SIGNS_OF_DAMAGE as error:
        reason = "missing" if isinstance(error, FileNotFoundError) else "damaged"
        raise UnreadableRun(f"{path} is {reason}. Restore it from a copy, or {advice}.") from error


def read_metadata(path: Path) -> dict[str, str]:
    with reading(path), safe_open(path, "numpy") as file:
        return file.metadata() or {}


def read_arrays(path: Path, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """Only the named arrays are read from the disk."""
    with reading(path), safe_open(path, "numpy") as file:
        return {name: file.get_tensor(name) for name in names or file.keys()}


def read_tracked(folder: Path) -> Tracked:
    arrays = read_arrays(folder / schema.SAMPLE_ARRAYS)
    with reading(folder / schema.SAMPLE_TEXTS) as file:
        texts = SampleTexts.model_validate_json(file.read_bytes())
    with reading(folder / schema.THUMBNAILS) as file:
        thumbnails = file.read_bytes() if texts.tile else None
    with reading(folder / schema.SAMPLE_ARRAYS):
        tracked = Tracked(
            arrays["rows"], arrays["labels"], arrays["parts"], texts, thumbnails, Ratings.stored(arrays)
        )
    with reading(folder / schema.PANEL) as file:
        tracked.panel = Panel.model_validate_json(file.read_bytes()) if tracked.ratings else None
    return tracked


def read_progress(folder: Path, advice: str = _TRAIN_AGAIN) -> Progress:
    with reading(folder / schema.PROGRESS, advice) as file:
        return Progress.model_validate_json(file.read_bytes())


def _place_models(info: RunInfo, folder: Path) -> None:
    """A winner names its copies of local models from its own folder, wherever that is now."""
    assert info.vote is not None
    for settings in (info.settings, *(member.settings for member in info.vote.members)):
        for name in _MODELS:
            scheme, inside, model = str(settings.get(name)).partition(f"./{schema.PRETRAINED}/")
            if inside:
                settings[name] = f"{scheme}{folder.resolve() / schema.PRETRAINED / model}"


class Run:
    """A run as it was committed when this object was made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The user's own classes and functions, where this object came from `train`. No folder supplies them.
        self.plugins: tuple[Any, ...] = ()
        advice = COMPARE_AGAIN if (path / schema.WINNER_MARK).exists() else _TRAIN_AGAIN
        with reading(path / schema.INFO, advice) as file:
            described = json.loads(file.read_bytes())
            if described["format"] > schema.FORMAT:
                raise UnreadableRun(
                    f"{path} is in format {described['format']}, which is newer than this release reads "
                    f"({schema.FORMAT}). Upgrade cpl-explorer to open it."
                )
            self.info = migrations.upgraded_run(RunInfo.model_validate(described))
        self.progress = read_progress(path, advice)
        if self.info.vote:
            _place_models(self.info, path)

    @property
    def epochs(self) -> list[float]:
        return self.progress.epochs

    @property
    def status(self) -> str:
        """finished, diverged, running or interrupted."""
        if self.progress.status != "running":
            return self.progress.status
        try:
            with filelock.FileLock(self.path / schema.LOCK, timeout=0):
                # A writer that has finished since this object was made has let go of the lock too.
                return "interrupted" if read_progress(self.path).status == "running" else "running"
        except filelock.Timeout:
            return "running"
        except (OSError, UnreadableRun):
            return "interrupted"

    @property
    def has_predictions(self) -> bool:
        """A recorded model may have told none. Its snapshots' p and predicted are then placeholders."""
        return all(self.progress.measures.get(part, {}).get("mae", 0) is not None for part in PARTS)

    def require_predictions(self) -> None:
        if not self.has_predictions:
            raise UserError(
                f"{self.path} was recorded without the model's predictions. "
                "Record it again, with predict= for a callback or p= for a Recorder."
            )

    @property
    def own_title(self) -> str:
        """The name that the user gave it, or ""."""
        file = self.path / schema.TITLE
        return file.read_text("utf-8", errors="replace").strip() if file.is_file() else ""

    @property
    def title(self) -> str:
        return self.own_title or (
            f"Kept: {self.info.vote.title}" if self.info.vote else method_title(self.info.method)
        )

    @cached_property
    def identity(self) -> Identity:
        return Identity.of(self.info)

    @property
    def used_settings(self) -> dict[str, Any]:
        """Those of `info.settings` that its method and its backbone read."""
        return self.identity.settings

    @property
    def choices(self) -> dict[str, Any]:
        """Everything that was chosen for this run and that it used, by which runs can differ."""
        variants = {name: self.info.data.spec.get(name) for name in DATA_VARIANTS}
        # Pages, figures and tables show these. A digest tells two local models of one name apart.
        settings = {
            name: file_name(value) if name in _MODELS else value
            for name, value in self.used_settings.items()
            # It changes no result, and runs that began under another default belong to the same row.
            if name != "tracked"
        }
        return {"data": self.info.data.name, **variants, "seed": self.info.seed, **settings}

    @cached_property
    def tracked(self) -> Tracked:
        return migrations.upgraded_tracked(read_tracked(self.path), self.info)

    def arrays(self, index: int, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """Those of one snapshot; `Snapshot` gives their shapes."""
        return read_arrays(self.path / schema.snapshot_name(range(len(self.epochs))[index]), names)

    def shapes(self, index: int) -> dict[str, list[int]]:
        with reading(self.path / schema.snapshot_name(index)) as path, safe_open(path, "numpy") as file:
            return {name: file.get_slice(name).get_shape() for name in file.offset_keys()}

    def measures(self, index: int) -> Measures:
        with reading(self.path / schema.snapshot_name(index)) as path:
            return migrations.upgraded_measures(json.loads(read_metadata(path)["measures"]))

    def resume_state(self, steps_per_epoch: int) -> tuple[dict[str, np.ndarray], Bookmark]:
        """The arrays that an unfinished run continues from, and where they stand."""
        with reading(self.path / schema.resume_name(len(self.epochs))) as path:
            if bookmark := read_metadata(path).get("bookmark"):
                return read_arrays(path), Bookmark.model_validate_json(bookmark)
            return read_arrays(path), migrations.bookmark_of_format_1(
                self.progress, self.measures, steps_per_epoch
            )

    def check(self) -> None:
        """Raise `UnreadableRun` if a committed file is missing or cut short."""
        self.check_seal()
        read_tracked(self.path)
        for index in range(len(self.epochs)):
            self.measures(index)

    def check_seal(self) -> None:
        """The same if any file of a kept winner differs from what was kept."""
        is_sealed = (self.info.vote and self.info.vote.is_sealed) or (self.path / schema.SEAL).exists()
        if is_sealed and (file := damaged_file(self.path)):
            reason = "damaged" if file.exists() else "missing"
            raise UnreadableRun(f"{file} is {reason}. Restore it from a copy, or {COMPARE_AGAIN}.")

    def check_weights(self) -> None:
        """The same for the model of a finished run, which viewing does not need."""
        read_metadata(self.path / schema.WEIGHTS)


@dataclass(frozen=True)
class BrokenRun:
    path: Path
    message: str


def is_run(folder: Path) -> bool:
    return (folder / schema.INFO).exists() or (folder / schema.snapshot_name(0)).exists()


def open_run(path: str | Path) -> Run:
    """The run in a folder, as it is at this moment. It may still be training.

    Args:
        path: One run's folder.

    Returns:
        A run with `info`, `progress`, `epochs` and `tracked`. `arrays(index)` gives one snapshot:
        `features` (N, D), `proxies` (K, D), `p` (N, K), `q` (K, K) and `predicted` (N,).

    Example:
        run = open_run("runs/wine/hard-linear-seed0")
        proxies = run.arrays(run.progress.best)["proxies"]
    """
    path = Path(path).expanduser()
    if not is_run(path):
        inside = next(run_folders(path, with_winners=True), None)
        hint = f"Name one of the runs in it, such as {inside}." if inside else "Make one with cpl train."
        raise UserError(f"{path} is not a run's folder. {hint}")
    return Run(path)


def is_kept_vote(folder: Path) -> bool:
    """Whether it is a vote that lies in the comparison that kept it, or what damage has left of one."""
    is_marked = any((folder / name).exists() for name in (schema.WINNER_MARK, schema.SEAL))
    return is_marked and (folder.parent / schema.COMPARISON).exists()


def outdated_mark(folder: Path) -> Path:
    """It exists from when a comparison finds that a winner's folder needs renewing, until that is done."""
    return folder.with_name(f".{folder.name}.outdated")


def is_winner(folder: Path) -> bool:
    """Whether it is such a vote, and the one that the comparison's results call for."""
    return is_kept_vote(folder) and not outdated_mark(folder).exists()


def run_folders(root: Path, with_winners: bool = False) -> Iterator[Path]:
    """Every run at or below `root`. Hidden folders and links are not entered.

    A comparison's winner has no epochs and no test set, so it is listed only `with_winners`.
    """
    for folder, children, _ in os.walk(root):
        if is_run(Path(folder)):
            children.clear()
            yield Path(folder)
        shown = sorted(name for name in children if not name.startswith("."))
        children[:] = [name for name in shown if with_winners or not is_kept_vote(Path(folder, name))]


def listing_order(run: Run) -> tuple[Path, int, int]:
    return run.path.parent, run.info.seed, method_rank(run.info.method)


def find_runs(root: str | Path, check: bool = False) -> tuple[list[Run], list[BrokenRun]]:
    """The runs at or below a folder.

    Args:
        root: The folder.
        check: Whether to look at every snapshot too, which finds damaged ones.

    Returns:
        The runs, and those that cannot be opened, each of which has a `path` and a `message`.

    Example:
        runs, broken = find_runs("runs")
    """
    runs, broken = [], []
    for folder in run_folders(Path(root).expanduser()):
        try:
            run = Run(folder)
            if check:
                run.check()
            runs.append(run)
        except UnreadableRun as error:
            broken.append(BrokenRun(folder, str(error)))
    return sorted(runs, key=listing_order), broken
