"""Whether a folder may take a comparison, and holding it meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.folder import folder_lock, held_info, work_folder, write_info
from cpl_core.experiments.comparison.request import PROTOCOL
from cpl_core.runs import comparison as folder
from cpl_core.runs.migrations import code_change
from cpl_core.runs.schema import ComparisonInfo
from cpl_core.runs.swept_folders import folder_key

# Long enough to outlast the app, which only asks whether a comparison is running.
_LOCK_PATIENCE = 0.5


def require_room(out: Path, info: ComparisonInfo) -> None:
    """A folder may gain data sets, methods, conditions and repeats. Anything else would mix two experiments."""
    if not folder.is_comparison(out):
        if taken := [name for name in folder.WRITTEN if (out / name).exists()]:
            raise UserError(
                f"{out} already holds a {taken[0]}, which no comparison wrote. Choose another --out."
            )
    elif (before := held_info(out)) and (changes := _changes(before, info)):
        raise UserError(f"{out} holds a different comparison: {'; '.join(changes)}. Choose another --out.")


@contextmanager
def claimed(out: Path, info: ComparisonInfo, keeps_control: bool = False) -> Iterator[None]:
    """`info` gains what the folder's tables already hold. Those stay readable until the new results join them."""
    require_room(out, info)
    work_folder(out).mkdir(parents=True, exist_ok=True)
    try:
        lock = folder_lock(out, _LOCK_PATIENCE).acquire()
    except filelock.Timeout:
        raise UserError(
            f"Another comparison is running in {out}. Wait for it, or choose another --out."
        ) from None
    with lock:
        # Another may have written the folder while this one waited.
        require_room(out, info)
        meanwhile = info
        if before := held_info(out):
            info.fingerprints, info.code = before.fingerprints | info.fingerprints, before.code | info.code
            if (out / folder.SCORES).exists():
                info.data, info.conditions = before.data | info.data, before.conditions | info.conditions
                info.methods = list(dict.fromkeys([*before.methods, *info.methods]))
                info.repeats = max(before.repeats, info.repeats)
                info.control = before.control if keeps_control else info.control
            if before.finished:
                meanwhile = before.model_copy(update={"fingerprints": info.fingerprints, "code": info.code})
        write_info(out, meanwhile)
        yield


def _changes(before: ComparisonInfo, info: ComparisonInfo) -> list[str]:
    fixed = set(PROTOCOL) - {"repeats"}
    was, now = (asked.model_dump(include=fixed) | asked.settings for asked in (before, info))
    changes = [
        f"{name} was {was.get(name, 'open')}, now {now.get(name, 'open')}"
        for name in was | now
        if str(was.get(name)) != str(now.get(name))
    ]
    changes += [
        f"{name} has changed"
        for name, fingerprint in info.fingerprints.items()
        if before.fingerprints.get(name, fingerprint) != fingerprint
    ]
    changes += [
        code_change(name.partition("#")[0], before.code[name], digest)
        for name, digest in info.code.items()
        if before.code.get(name, digest) != digest
    ]
    changes += [
        f"{name} would share its folders with {other}"
        for name in info.data.keys() - before.data.keys()
        for other in before.data
        if folder_key(name) == folder_key(other)
    ]
    return list(dict.fromkeys(changes))
