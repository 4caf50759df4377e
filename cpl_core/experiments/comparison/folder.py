"""What a comparison leaves in its folder, so that the same command or the app can go on with it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import filelock

from cpl_core.backbones.custom import is_custom
from cpl_core.data.builtin import BUILTIN
from cpl_core.experiments.comparison.entries import Entry, Result
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.methods.catalog import METHODS, RIVALS
from cpl_core.runs.comparison import INFO, SCORES, Comparison, is_comparison
from cpl_core.runs.files import write_bytes
from cpl_core.runs.schema import ComparisonInfo

_ASKED = ".asked.json"


def work_folder(out: Path) -> Path:
    return out / ".work"


def _result_file(out: Path, entry: Entry) -> Path:
    return work_folder(out) / f"{hashlib.sha256(repr(astuple(entry)).encode()).hexdigest()[:24]}.json"


def count_results(out: Path) -> int:
    return len(list(work_folder(out).glob("[!.]*.json")))


def store_result(out: Path, entry: Entry, result: Result) -> None:
    write_bytes(_result_file(out, entry), result.model_dump_json().encode())


def stored_result(out: Path, entry: Entry) -> Result | None:
    """One that is damaged counts as not done."""
    with suppress(OSError, ValueError):
        return Result.model_validate_json(_result_file(out, entry).read_bytes())
    return None


def held_info(out: Path) -> ComparisonInfo | None:
    """None where the folder holds no result yet, and so binds a new command to nothing."""
    holds_results = is_comparison(out) and ((out / SCORES).exists() or count_results(out))
    return Comparison(out).info if holds_results else None


def write_info(out: Path, info: ComparisonInfo) -> None:
    write_bytes(out / INFO, info.model_dump_json(indent=1).encode())


def folder_lock(out: Path, patience: float) -> filelock.BaseFileLock:
    """Whoever writes the comparison holds it."""
    return filelock.FileLock(work_folder(out) / "lock", timeout=patience)


def is_running(out: Path) -> bool:
    if not work_folder(out).is_dir():
        return False
    try:
        with folder_lock(out, 0):
            return False
    except OSError as error:
        return isinstance(error, filelock.Timeout)


def store_request(request: ComparisonRequest, results: int) -> None:
    """`results` is how many the folder will hold once it is done."""
    asked: dict[str, Any] = {"results": results, "request": None}
    # Data in memory and classes cannot be written down.
    with suppress(ValueError):
        if not any(spec.in_memory for spec in request.data):
            data = tuple(spec.placed_in(Path.cwd(), spec.source in BUILTIN) for spec in request.data)
            asked["request"] = request.model_copy(update={"data": data}).model_dump(mode="json")
    write_bytes(work_folder(Path(request.out)) / _ASKED, json.dumps(asked).encode())


def _asked(out: Path) -> dict[str, Any]:
    return json.loads((work_folder(out) / _ASKED).read_bytes())


def share_done(out: Path) -> float | None:
    with suppress(OSError, ValueError, LookupError, TypeError, ZeroDivisionError):
        return min(1.0, count_results(out) / _asked(out)["results"])
    return None


def stored_request(out: Path) -> ComparisonRequest | None:
    """The last that wrote this folder. None if it names a user's code, since a folder never decides what is run."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        asked = _asked(out)["request"]
        backbones = [asked["settings"].get("backbone"), *asked["sweep"].get("backbone", ())]
        is_built_in = {*asked["methods"], asked["control"]} <= {*METHODS, *RIVALS, "all", None}
        if is_built_in and not any(map(is_custom, backbones)):
            return ComparisonRequest.model_validate(asked | {"out": str(out)})
    return None
