"""A folder for each point of a sweep, also where a file system cannot tell two of their names apart."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from cpl_core.runs.reader import Run, UnreadableRun, run_folders

# The swept settings and fields of the data, with their values in their own types.
Point = Mapping[str, Any]
# The most bytes in a name, on the usual file systems; and the most that stand before a digest.
_LONGEST, _BEFORE_DIGEST = 255, 200


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.=+-]|^\.", "_", text)


def folder_key(text: str) -> str:
    """Equal for texts that would share a folder somewhere: macOS ignores case, and Windows also a last dot."""
    return unicodedata.normalize("NFD", folder_name(text)).casefold().rstrip(".")


def _stored_in(folder: Path, point: Point) -> Point:
    """What the runs there have for this point's settings. A method's own option is stored only by that method."""
    stored: dict[str, Any] = {}
    for path in run_folders(folder):
        with suppress(UnreadableRun):
            info = Run(path).info
            stored |= info.data.spec | info.settings
        if point.keys() <= stored.keys():
            break
    return {name: stored[name] for name in point.keys() & stored.keys()}


def _is_anothers(folder: Path, point: Point, alike: Sequence[Point]) -> bool:
    """A folder stays with the point that began it. One that several want, and none has begun, goes to none."""
    contested = {name for other in alike for name in point if other.get(name) != point[name]}
    stored = _stored_in(folder, point)
    # A run stores some values as they were resolved, so not every difference counts.
    return not contested <= stored.keys() or any(
        held != point[name] and (name in contested or folder_key(str(held)) == folder_key(str(point[name])))
        for name, held in stored.items()
    )


def swept_folders(parent: Path, named: Sequence[tuple[str, Point]]) -> list[Path]:
    """Each point has a name fit for a folder. Where that does not tell it from another, a digest is added."""
    named = to_jsonable_python(named, fallback=str)
    alike, folders = defaultdict[str, list[Point]](list), []
    for name, point in named:
        alike[folder_key(name)].append(point)
    for name, point in named:
        digest = hashlib.sha256(repr(sorted(point.items())).encode()).hexdigest()[:8]
        marked = parent / f"{name.encode()[:_BEFORE_DIGEST].decode(errors='ignore')}-{digest}"
        needs_digest = point and (
            len(name.encode()) > _LONGEST
            or marked.exists()
            or _is_anothers(parent / name, point, alike[folder_key(name)])
        )
        folders.append(marked if needs_digest else parent / name)
    return folders
