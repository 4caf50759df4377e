"""Whether a folder may take a comparison, and holding it meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from cpl_core.errors import UserError
from cpl_core.experiments.comparison.entries import holds_results, work_folder
from cpl_core.experiments.comparison.request import PROTOCOL
from cpl_core.runs import comparison as folder
from cpl_core.runs.comparison import Comparison, ComparisonInfo
from cpl_core.runs.files import write_bytes


@contextmanager
def claimed(out: Path, info: ComparisonInfo) -> Iterator[None]:
    """A folder may gain data sets, methods, conditions and repeats. Anything else would mix two experiments."""
    if folder.is_comparison(out) and holds_results(out):
        before = Comparison(out).info
        was, now = (
            {**one.model_dump(include=set(PROTOCOL) - {"repeats"}), **one.settings} for one in (before, info)
        )
        changes = [
            f"{name} was {was.get(name, 'open')}, now {now.get(name, 'open')}"
            for name in was | now
            if str(was.get(name)) != str(now.get(name))
        ]
        info.fingerprints = before.fingerprints
        changes += [
            f"{name} has changed"
            for name, one in info.data.items()
            if before.fingerprints.get(name, one.fingerprint) != one.fingerprint
        ]
        changes += [
            f"the code of {name.partition('#')[0]} has changed"
            for name, digest in info.code.items()
            if before.code.get(name, digest) != digest
        ]
        info.code = before.code | info.code
        if changes:
            raise UserError(
                f"{out} holds a different comparison: {'; '.join(dict.fromkeys(changes))}. Choose another --out."
            )
    elif not folder.is_comparison(out) and (
        taken := [name for name in folder.WRITTEN if (out / name).exists()]
    ):
        raise UserError(f"{out} already holds a {taken[0]}, which no comparison wrote. Choose another --out.")
    info.fingerprints |= {name: one.fingerprint for name, one in info.data.items()}
    work_folder(out).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(work_folder(out) / "lock", timeout=0).acquire()
    except filelock.Timeout:
        raise UserError(
            f"Another comparison is running in {out}. Wait for it, or choose another --out."
        ) from None
    with lock:
        write_bytes(out / folder.INFO, info.model_dump_json(indent=1).encode())
        yield
