"""Writing a run. Files come first and the progress file last, so a reader sees only whole snapshots."""

import json
import os
import shutil
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import filelock
import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.runs import schema
from cpl_core.runs.calibration import Calibration, calibration_bytes
from cpl_core.runs.files import array_bytes, patiently, sync_folder, write_arrays, write_bytes
from cpl_core.runs.layers import Layers, layers_bytes
from cpl_core.runs.schema import Bookmark, Progress, RunInfo, Snapshot, Tracked

# Long enough to outlast a reader that is only asking whether the run is live.
_LOCK_PATIENCE = 1.0


class RunRemoved(UserError):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} was deleted or moved while it trained, and stopped. The same command starts it again."


def lock_run(path: Path) -> filelock.BaseFileLock:
    """The held lock of a run's one writer."""
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / schema.LOCK, thread_local=False)
    try:
        lock.acquire(timeout=_LOCK_PATIENCE)
    except filelock.Timeout:
        raise UserError(
            f"Another process is training {path}. Wait for it or stop it, or use another folder."
        ) from None
    return lock


def write_tracked(folder: Path, tracked: Tracked) -> None:
    arrays = {"rows": tracked.rows, "labels": tracked.labels, "parts": tracked.parts}
    arrays = {name: array.astype(np.int32) for name, array in arrays.items()}
    arrays |= tracked.ratings.arrays() if tracked.ratings else {}
    write_arrays(folder / schema.SAMPLE_ARRAYS, arrays)
    if tracked.panel:
        write_bytes(folder / schema.PANEL, tracked.panel.model_dump_json().encode())
    write_bytes(folder / schema.SAMPLE_TEXTS, tracked.texts.model_dump_json().encode())
    if tracked.thumbnails:
        write_bytes(folder / schema.THUMBNAILS, tracked.thumbnails)


class RunWriter:
    """Holds the run's lock until it is closed. Begin with `start`, or with `resume`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.progress = Progress()
        self._lock = lock_run(path)
        self._lock_file = (path / schema.LOCK).stat()
        self._disk = ThreadPoolExecutor(1)
        self._last_write: Future[None] | None = None
        for leftover in [*path.glob(".tmp-*"), *path.glob("snapshots/.tmp-*")]:
            leftover.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._lock.is_locked

    def close(self) -> None:
        self._disk.shutdown()
        self._lock.release()

    def _check_folder(self) -> None:
        """The lock is on a file, so it does not guard a folder that has taken the place of that file's."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self._lock_file, (self.path / schema.LOCK).stat()):
                return
        raise RunRemoved(self.path)

    def _write(self, name: str, content: bytes) -> None:
        self._check_folder()
        try:
            write_bytes(self.path / name, content)
        finally:
            self._check_folder()

    def start(self, info: RunInfo, tracked: Tracked) -> None:
        """From nothing, also where a damaged start has left snapshots."""
        for derived in ("snapshots", schema.PROJECTIONS):
            if (self.path / schema.INFO).exists() and (self.path / derived).exists():
                self.commit()
                shutil.rmtree(self.path / derived)
        write_tracked(self.path, tracked)
        self.commit()
        # Last, because this file is what makes the folder a run.
        self._write_info(info)

    def resume(self, info: RunInfo, progress: Progress) -> None:
        """Continue from what the folder has committed. What is added is in the present format."""
        self.progress = progress
        if info.format < schema.FORMAT:
            self._write_info(info.model_copy(update={"format": schema.FORMAT}))

    def rewind(self, progress: Progress) -> None:
        """Continue after the folder's first snapshots, which `progress` lists."""
        self.progress = progress
        self.commit()
        shutil.rmtree(self.path / schema.PROJECTIONS, ignore_errors=True)

    def _write_info(self, info: RunInfo) -> None:
        self._write(schema.INFO, info.model_dump_json(indent=1, exclude_none=True).encode())

    def add(self, snapshot: Snapshot, in_background: bool = False, best: bool = True) -> None:
        """Store a snapshot, to be seen after the next commit. If it is the `best`, the run keeps it.

        A write that fails in the background fails every later `add` and `commit`.
        """
        index = len(self.progress.epochs)
        content = array_bytes(snapshot.arrays, {"measures": json.dumps(snapshot.measures)})
        self._await_write()
        self._check_folder()
        if in_background:
            self._last_write = self._disk.submit(self._write, schema.snapshot_name(index), content)
        else:
            self._write(schema.snapshot_name(index), content)
        self._derive(index, snapshot)
        self.progress.epochs.append(snapshot.epoch)
        if best:
            self.progress.best, self.progress.measures = index, snapshot.measures

    def _derive(self, index: int, snapshot: Snapshot) -> None:
        """For a subclass that stores what can be worked out from a snapshot."""

    def _await_write(self) -> None:
        if self._last_write:
            self._last_write.result()

    def commit(
        self, resume: Mapping[str, np.ndarray] | None = None, bookmark: Bookmark | None = None
    ) -> None:
        """Publish the snapshots added so far, together with the state to continue from."""
        self._await_write()
        self._check_folder()
        current = self.path / schema.resume_name(len(self.progress.epochs))
        if resume is not None:
            write_arrays(current, resume, {"bookmark": bookmark.model_dump_json()} if bookmark else None)
        if self.progress.epochs:
            sync_folder(self.path / "snapshots")
            sync_folder(self.path)
        self._write(schema.PROGRESS, self.progress.model_dump_json().encode())
        sync_folder(self.path)
        for state in self.path.glob("resume-*.safetensors"):
            if resume is None or state != current:
                patiently(state.unlink)

    def finish(
        self,
        weights: Mapping[str, np.ndarray] | None,
        status: Literal["finished", "diverged"] = "finished",
        message: str = "",
        calibration: Calibration | None = None,
        layers: Layers | None = None,
        familiar: bytes | None = None,
    ) -> None:
        if familiar:
            self._write(schema.FAMILIAR, familiar)
        if layers:
            self._write(schema.LAYERS, layers_bytes(layers))
        if calibration:
            self._write(schema.CALIBRATION, calibration_bytes(calibration))
        if weights:
            self._write(schema.WEIGHTS, array_bytes(weights))
        self.progress.status, self.progress.message = status, message
        self.commit()
