"""Refusing work that the memory or the disk has no room for, before it starts."""

import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from cpl_core.common.errors import UserError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """In bytes, within whatever cap Linux has put on this process or its container."""
    free, process = psutil.virtual_memory().available, psutil.Process()
    if psutil.LINUX:
        held, (cap, _) = process.memory_info(), process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - held.vms)
        with suppress(OSError, ValueError):
            free = min(free, int(_CONTAINER_LIMIT.read_text()) - held.rss)
    return max(0, free)


def vector_bytes(values: int) -> int:
    """What a table of so many numbers takes on its way into training: in float64, split, scaled and batched."""
    return 28 * values


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:,.1f} MB"


def require_memory(needed: float, work: str, advice: str, free: int | None = None) -> None:
    free = free_memory() if free is None else free
    if needed > free:
        raise UserError(
            f"{work} needs about {gigabytes(needed)} of memory, and {gigabytes(free)} is free. {advice}"
        )


def require_disk(needed: float, folder: Path, work: str, advice: str) -> None:
    there = next(parent for parent in (folder.resolve(), *folder.resolve().parents) if parent.exists())
    if needed > (free := shutil.disk_usage(there).free):
        raise UserError(
            f"{work} needs about {gigabytes(needed)} of disk in {folder}, and {gigabytes(free)} is free. {advice}"
        )
