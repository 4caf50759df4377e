"""Resized images and frozen features on disk, made once for all methods, seeds and workers."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import filelock
import numpy as np

from cpl_core.locations import cache_folder
from cpl_core.resources import require_disk
from cpl_core.runs.files import replacing

MAX_CACHE_BYTES = 20 * 1024**3
_ABANDONED_AFTER = 24 * 3600


def cached_rows(key: object, count: int, make_blocks: Callable[[], Iterable[np.ndarray]]) -> np.ndarray:
    """A read-only map of `count` rows, which `make_blocks` yields a few at a time unless they are stored."""
    folder = cache_folder() / "arrays"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npy"
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _evict(folder)
            # Plain writes, since a full disk under a memory map kills the process without a message.
            with replacing(path) as temporary, temporary.open("wb") as file:
                for block in make_blocks():
                    if file.tell() == 0:
                        advice = "Lower --image-size, or set CPL_CACHE_DIR."
                        require_disk(count * block[0].nbytes, folder, "Keeping the prepared images", advice)
                        header = {
                            "descr": np.lib.format.dtype_to_descr(block.dtype),
                            "fortran_order": False,
                            "shape": (count, *block.shape[1:]),
                        }
                        np.lib.format.write_array_header_1_0(file, header)
                    file.write(block.tobytes())
        os.utime(path)
        return np.load(path, mmap_mode="r")


def as_records(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Several (n, width) arrays as n rows with named fields, so that one file holds them."""
    kinds = [(name, array.dtype, array.shape[1:]) for name, array in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype=kinds).view(np.ndarray)


def _evict(folder: Path) -> None:
    """Drop what was used longest ago, and what a killed process left."""
    kept = 0
    # Another worker may remove a file first, and Windows keeps one that is mapped.
    with suppress(OSError):
        for path in sorted(folder.glob("*.npy"), key=lambda path: -path.stat().st_mtime):
            kept += path.stat().st_size
            unfinished = path.name.startswith(".")
            if (
                time.time() - path.stat().st_mtime > _ABANDONED_AFTER
                if unfinished
                else kept > MAX_CACHE_BYTES
            ):
                path.unlink()
