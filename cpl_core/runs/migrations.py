"""All that knows what earlier releases stored. A stored file is brought up to date as it is read, and never rewritten.

Release 1.0 wrote format 1, and releases 1.1 and 1.2 wrote format 2.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from cpl_core.data.previews import are_named
from cpl_core.data.splits import TRAIN
from cpl_core.methods.catalog import METHODS
from cpl_core.own_code.digest import DIGEST_MARK
from cpl_core.runs.schema import COPIES_MARK, Bookmark, RunInfo, Tracked
from cpl_core.settings import MethodOptions, Settings

if TYPE_CHECKING:
    from cpl_core.runs.reader import Run

# The names by which those releases took a column for the grade, or for the ids, unasked.
_LABEL_NAMES = ("label", "class", "grade", "target", "y", "2")
_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")


def upgraded_run(info: RunInfo) -> RunInfo:
    if info.unused is None:
        info.unused = sorted(_unused_settings(info))
    if info.format >= 3:
        return info
    if info.images and info.settings.get("freeze"):
        info.images.channels_by_size = True
        for owner in (info, *(info.vote.members if info.vote else ())):
            # A frozen model was averaged and never augmented. Until stages could be chosen, it gave its last.
            owner.settings |= {
                "readout": "mean",
                "augment": "none",
                "stages": owner.settings.get("stages") or "last",
            }
    else:
        info.unused = sorted({*info.unused, "readout"})
    return info


def holds_every_column(tracked: Tracked) -> bool:
    """Up to release 1.2, a run stored its table's columns whether or not the user had left them out."""
    return "id_column" not in tracked.texts.model_fields_set


def upgraded_tracked(tracked: Tracked, info: RunInfo) -> Tracked:
    """Without those columns. A built-in set, which has a credit, and what a user's own loop recorded stay whole."""
    if not holds_every_column(tracked) or info.data.credit or not info.kind:
        return tracked
    texts, spec = tracked.texts, info.data.spec
    table, dropped = texts.table(), spec.get("drop", ())
    has_names_as_ids = info.images and not info.beside
    if not (spec.get("id_column") or has_names_as_ids) and _has_ids_from(dropped, tracked):
        texts.ids = [f"#{row + 1}" for row in tracked.rows]
    labels = [spec["label"]] if spec.get("label") else _LABEL_NAMES
    is_kept = np.array(are_named(texts.columns, [*(code.name for code in info.codes), *labels]), bool)
    is_kept &= ~np.array(are_named(texts.columns, dropped), bool)
    is_kept[: texts.is_prose] = True
    table = table.loc[:, is_kept]
    texts.columns, texts.cells = list(table.columns), table.to_numpy().tolist() if is_kept.any() else []
    return tracked


def _has_ids_from(dropped: list[str], tracked: Tracked) -> bool:
    """A column that is named like an id gave the ids even if it was dropped. Its cells tell, where they were stored."""
    table = tracked.texts.table()
    for name in dropped:
        cells = table.loc[:, are_named(table.columns, [name])]
        if _ID_NAME.fullmatch(name) if cells.empty else (cells.iloc[:, 0] == tracked.texts.ids).mean() > 0.5:
            return True
    return False


def upgraded_comparison(described: dict[str, Any]) -> dict[str, Any]:
    """`described` is its comparison.json."""
    settings = described.get("settings", {})
    if described.get("format", 1) < 2 and settings.get("freeze") and "augment" in settings:
        settings["augment"] = "none"
    return {"defaults": {"stages": "last"}} | described


def earlier_choices(info: RunInfo, asked: Settings) -> dict[str, Any]:
    """Where the release that began this run made something else of the same command."""
    release, choices = info.versions.get("cpl-explorer", "")[:4], dict[str, Any]()
    if release == "1.0." and asked.least_steps is None:
        choices["least_steps"] = 0
    if release in ("1.0.", "1.1.", "1.2.") and info.images and info.settings.get("freeze"):
        choices["augment"] = "none"
    return choices


def ignored_copies(info: RunInfo) -> bool:
    """Whether its split took no heed of copies, as in every release up to 1.2."""
    return info.data.copies is None


def compared_ignoring_copies(held: Iterable[str]) -> set[str]:
    """The same for a comparison: of the names in its `data` and `fingerprints`, those that were split so."""
    names = set(held)
    return {name for name in names if name + COPIES_MARK not in names}


def bookmark_of_format_1(run: "Run", steps_per_epoch: int) -> Bookmark:
    """That format validated, and stored its state, only at snapshots."""
    step = round(run.epochs[-1] * steps_per_epoch)
    maes = {epoch: run.measures(index)["val"]["mae"] for index, epoch in enumerate(run.epochs)}
    best = run.epochs[run.progress.best or 0]
    return Bookmark(
        step=step,
        validation=[maes.get(epoch) for epoch in range(1, step // steps_per_epoch + 1)],
        best_epoch=best,
        best_mae=maes[best] if best >= 1 else None,
    )


def code_change(name: str, stored: str, present: str) -> str:
    """In words, why two digests are not known to be of the same code. Empty where they are."""
    if present.startswith(DIGEST_MARK) and not stored.startswith(DIGEST_MARK):
        return f"the code of {name} cannot be checked against the digest that an earlier release stored"
    return "" if stored == present else f"the code of {name} has changed"


def under_earlier_name(held: dict[str, str], name: str, digest: str) -> dict[str, str]:
    """A comparison of release 1.1 `held` its digest under the bare name, where it must meet the present one."""
    return {name: digest} if name in held else {}


def mark_constant_columns(run: "Run") -> None:
    """Releases 1.0 and 1.1 gave such a column a scale of 1, and no other mark. The tracked cells tell the rest."""
    for code in run.info.columns or ():
        if code.categories is None and code.scale == 1 and "is_constant" not in code.model_fields_set:
            cells = run.tracked.texts.table()[run.tracked.parts == TRAIN]
            code.is_constant = code.name in cells and len(set(cells[code.name]) - {""}) == 1


def calibrated_in_training(info: RunInfo) -> bool:
    """In a way that its weights cannot repeat. Until format 3, the kept epoch graded every validation sample."""
    return info.format >= 3 and bool(info.kind) and not info.vote


def split_by_groups(run: "Run") -> bool:
    """For a calibration stored without its groups: whether the data had any. Only an .npz knows that itself."""
    spec = run.info.data.spec
    if (source := Path(spec.get("source", ""))).suffix.lower() == ".npz":
        with (
            suppress(OSError, BadZipFile),
            ZipFile(Path(run.info.data.base or ".", source.expanduser())) as archive,
        ):
            return "groups.npy" in map(str.lower, archive.namelist())
    return bool(spec.get("group")) or spec.get("source") == "adience"


def _unused_settings(info: RunInfo) -> set[str]:
    """By what the methods and backbones of releases 1.0 and 1.1 read."""
    method, backbone, frozen = info.method, info.settings.get("backbone"), info.settings.get("freeze")
    is_published = not info.own_backbone and backbone not in ("mlp", "cnn")
    reads = {
        "scale": info.similarity == "cosine",
        "alpha soft_loss": method.startswith("soft-"),
        "tau_poisson": method.startswith("soft-poisson"),
        "tau_binomial": method.startswith("soft-binomial"),
        "q_gradient": method.startswith(("hard-", "soft-")),
        "sord_sharpness": method == "sord",
        "pair_weight": method == "cnnpor",
        "gp_prior_weight": method == "gp-dnnor",
        "poes_prior_weight poes_triplet_weight": method == "poes",
        "proxy_lr_factor": info.has_proxies or method in ("coral", "gp-dnnor") or bool(info.own_method),
        "width": backbone == "mlp" or frozen,
        "dropout": not info.own_backbone,
        "freeze": is_published,
        "pretrained weights": is_published and info.images,
        "stages": frozen and info.images,
        "image_size augment": info.images,
        "fine_tune max_tokens text_prefix": info.text,
        "pieces": info.columns,
        "ratings": False,
    }
    unused = {name for names, is_read in reads.items() if not is_read for name in names.split()}
    if method not in METHODS:
        # A user's method may have read any that was given.
        unused -= {name for name, default in MethodOptions() if info.settings.get(name) != default}
    return unused
