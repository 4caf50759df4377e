"""Putting a new winner in an earlier one's place, with no loss of what the user added to that folder."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from cpl_core.runs import schema
from cpl_core.runs.calibration import read_calibration
from cpl_core.runs.files import patiently, sync_folder
from cpl_core.runs.reader import UnreadableRun
from cpl_core.runs.seal import Seal, read_seal, seal_of

# Of an earlier winner's samples or worked out from its models, and so wrong beside a new one.
_STALE = (schema.THUMBNAILS, schema.EXPLANATIONS)


def _unused(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    return next(name for name in names if not name.exists())


def _may_be_recalibrated(folder: Path, seal: Seal | None, new: Path) -> bool:
    """With no seal to say so, any calibration may be the user's unless the comparison gives the same."""
    if seal:
        return seal.is_recalibrated
    with suppress(UnreadableRun):
        before, now = read_calibration(folder), read_calibration(new)
        return bool(before and now and not np.isclose(before.sharpness, now.sharpness))
    return False


def _set_aside(folder: Path, names: list[str]) -> Path:
    aside = _unused(folder.with_name(f"earlier-{folder.name}"))
    for name in names:
        if (folder / name).is_file():
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, aside / name)
    return aside


def put_in_place(new: Path, folder: Path) -> list[str]:
    """Moves the files of `new` over their namesakes, and touches no others. Returns notes on what was set aside.

    The seal goes last, so a folder in which this was cut short is known to be damaged.
    """
    names = sorted(file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file())
    seal, notes = seal_of(new, names), list[str]()
    if not folder.exists():
        seal.write(new)
        patiently(lambda: new.rename(folder))
        return notes
    before = read_seal(folder)
    if _may_be_recalibrated(folder, before, new):
        has_same_models = before and before.digests.get(schema.WEIGHTS) == seal.digests[schema.WEIGHTS]
        if before and has_same_models and before.holds(folder, schema.CALIBRATION):
            names.remove(schema.CALIBRATION)
            seal.digests[schema.CALIBRATION], seal.is_recalibrated = before.digests[schema.CALIBRATION], True
        else:
            aside = _set_aside(folder, [*names, *_STALE, schema.SEAL, schema.TITLE])
            notes.append(
                f"A calibration made with cpl calibrate --on does not carry over to the new winner in {folder}, so "
                f"make it again. The earlier winner is in {aside}, with the calibration that it had."
            )
    if before and (words := folder / schema.WINNER_MARK).exists() and not before.holds(folder, words.name):
        shutil.copy2(words, edited := _unused(folder / f"earlier-{words.name}"))
        notes.append(f"{words} was changed, so its text is now in {edited}.")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        patiently(lambda name=name: (new / name).replace(folder / name))  # type: ignore[misc]
    for name in _STALE:
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / schema.PROJECTIONS, ignore_errors=True)
    sync_folder(folder)
    seal.write(folder)
    return notes
