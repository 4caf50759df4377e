"""Resized images and a frozen part's output on disk, made once for all methods, seeds, folds, trials and workers."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.common.locations import cache_folder
from cpl_core.common.resources import require_disk
from cpl_core.runs.files import replacing

MAX_CACHE_BYTES = 20 * 1024**3
_ABANDONED_AFTER = 24 * 3600


class CachedRows:
    """An (n, …) array in a file. Rows are read, and not mapped, so that memory does not grow with what was seen."""

    def __init__(self, file: FileIO, records: Any, name: str) -> None:
        self._file, self.shape, self.dtype = file, records[name].shape, records[name].dtype
        self._start, self._strides = (
            records.offset + records.dtype.fields[name][1],
            records[name].strides,
        )
        self.nbytes = records[name].nbytes

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: np.ndarray | tuple[np.ndarray, ...]) -> np.ndarray:
        """By places along the first axis, or along the first few."""
        places = np.atleast_2d(index)
        found = np.empty((places.shape[1], *self.shape[len(places) :]), self.dtype)
        for row, offset in zip(found, (self._strides[: len(places)] @ places).tolist(), strict=True):
            self._file.seek(self._start + offset)
            if self._file.readinto(row.data) != row.nbytes:
                raise UserError(f"{self._file.name} is cut short. Delete it, and it is made again.")
        return found


def cached_rows(
    key: object, count: int, make_blocks: Callable[[], Iterable[Mapping[str, np.ndarray]]]
) -> dict[str, CachedRows]:
    """Named arrays of `count` rows, which `make_blocks` yields a few rows at a time unless they are stored."""
    folder = cache_folder() / "arrays"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npy"
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _evict(folder)
            # Plain writes, since a full disk under a memory map kills the process without a message.
            with replacing(path) as temporary, temporary.open("wb") as file:
                for block in map(_as_records, make_blocks()):
                    if file.tell() == 0:
                        advice = "Lower --image-size, or set CPL_CACHE_DIR."
                        require_disk(count * block.itemsize, folder, "Keeping the prepared images", advice)
                        header = np.lib.format.header_data_from_array_1_0(block) | {"shape": (count,)}
                        np.lib.format.write_array_header_1_0(file, header)
                    file.write(block.tobytes())
        os.utime(path)
        records, shared = np.load(path, mmap_mode="r"), _OpenFile(path)
        return {name: CachedRows(shared, records, name) for name in records.dtype.names}


class _OpenFile(FileIO):
    """It closes, without a warning, once its last reader is gone."""

    __del__ = FileIO.close


def _as_records(fields: Mapping[str, np.ndarray]) -> np.ndarray:
    """Several (n, …) arrays as n rows with named fields, so that one file holds them."""
    kinds = [(name, array.dtype, array.shape[1:]) for name, array in fields.items()]
    return np.rec.fromarrays(list(fields.values()), dtype=kinds).view(np.ndarray)


def _evict(folder: Path) -> None:
    """Drop what was used longest ago, and what a killed process left."""
    kept = 0
    # Another worker may remove a file first, and Windows keeps one that is open.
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
