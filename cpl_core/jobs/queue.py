"""The queue: a folder a job under <runs>/.jobs, and at most one worker a lane."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, cast

import filelock
from pydantic import BaseModel

from cpl_core.common.errors import UserError
from cpl_core.common.locations import PACKAGE, read_only, runs_folder
from cpl_core.jobs.requests import LANES, Lane, Request, Writing
from cpl_core.runs.files import write_bytes

# Older jobs of a kind that have ended are forgotten. Their runs stay.
_MOST_KEPT = 40
_DELETED = "deleted.json"
# By lane folder. A worker takes its lock only after its imports; until then each poll would start another.
_started: dict[Path, subprocess.Popen[bytes]] = {}


class JobState(BaseModel):
    request: Request
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    attempts: int = 0
    task: str = ""
    share: float = 0.0
    seconds_left: float | None = None
    notes: list[str] = []
    error: str = ""
    # Whether it got as far as training, and whether it failed on something that the same request would meet again.
    began: bool = False
    refused: bool = False


@dataclass
class Job:
    path: Path
    state: JobState

    @property
    def request(self) -> Request:
        return self.state.request

    @property
    def queue(self) -> "Queue":
        return Queue(self.path.parents[2], cast(Lane, self.path.parent.name))

    @property
    def cancelling(self) -> bool:
        return (self.path / "cancel").exists()

    @property
    def status(self) -> str:
        return "cancelled" if self.state.status == "queued" and self.cancelling else self.state.status

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def deleted(self) -> list[Path]:
        """Those of its runs that the user has deleted, which it does not train again."""
        file = self.path / _DELETED
        return [Path(path) for path in json.loads(file.read_bytes())] if file.exists() else []

    def writes_to(self, folder: Path) -> bool:
        return isinstance(self.request, Writing) and Path(self.request.out).resolve() == folder.resolve()

    def leave_out(self, paths: Sequence[Path]) -> None:
        write_bytes(
            self.path / _DELETED, json.dumps([str(path) for path in (*self.deleted, *paths)]).encode()
        )

    def save(self) -> None:
        write_bytes(self.path / "job.json", self.state.model_dump_json().encode())

    def cancel(self) -> None:
        (self.path / "cancel").touch()

    def resume(self) -> None:
        """The same request again, which goes on from what its runs have committed."""
        require_writable()
        (self.path / "cancel").unlink(missing_ok=True)
        self.state = JobState(request=self.request)
        self.save()
        self.queue.wake()

    def forget(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def poll(self) -> bool:
        """Reads it again, and says whether it is still pending. A worker that a crash or a reboot ended is woken."""
        if not (now := _read_job(self.path)):
            return False
        self.state = now.state
        if self.pending and not read_only():
            self.queue.wake()
        return self.pending


def _read_job(path: Path) -> Job | None:
    """None for one that is damaged, or was just removed."""
    with suppress(OSError, ValueError):
        return Job(path, JobState.model_validate_json((path / "job.json").read_bytes()))
    return None


def require_writable() -> None:
    if read_only():
        raise UserError(
            "This app is read-only. Install CPL Explorer to train and predict on your own machine."
        )


def worker_environment() -> dict[str, str]:
    # A checkout need not be installed.
    search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": search_path}


class Queue:
    def __init__(self, runs_folder: Path, lane: Lane) -> None:
        self.runs_folder, self.lane = runs_folder, lane
        self.folder = runs_folder / ".jobs" / lane

    def jobs(self) -> list[Job]:
        """Oldest first."""
        return [job for path in sorted(self.folder.glob("*/")) if (job := _read_job(path))]

    def latest(self, request: Request) -> Job | None:
        return next((job for job in reversed(self.jobs()) if job.request == request), None)

    def submit(self, request: Request) -> Job:
        """A request that is already waiting is not queued twice."""
        require_writable()
        alike = [job for job in self.jobs() if type(job.request) is type(request)]
        job = next(
            (job for job in alike if job.pending and not job.cancelling and job.request == request), None
        )
        if job is None:
            job = Job(self.folder / str(time.time_ns()), JobState(request=request))
            job.save()
        for old in [old for old in alike if not old.pending][:-_MOST_KEPT]:
            old.forget()
        self.wake()
        return job

    def lock(self, patience: float) -> filelock.BaseFileLock:
        """The lane's worker holds it for as long as it lives."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(self.folder / "worker.lock", timeout=patience)

    def wake(self) -> None:
        """Start the lane's worker unless it is there. It is detached, so stopping the app does not stop it."""
        require_writable()
        with suppress(filelock.Timeout), self.lock(0):
            if self.folder not in _started or _started[self.folder].poll() is not None:
                _started[self.folder] = self._start_worker()

    def _start_worker(self) -> subprocess.Popen[bytes]:
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP}
        with (self.folder / "worker.log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "cpl_core.jobs.worker", str(self.runs_folder), self.lane],
                env=worker_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **detached,
            )


def queue_for(request: Request) -> Queue:
    return Queue(runs_folder(), LANES[type(request)])


def jobs_of(kind: type | UnionType, folder: Path | None = None) -> list[Job]:
    """Those with this kind of request, oldest first. `folder` is the folder of runs."""
    lanes = {lane for own, lane in LANES.items() if issubclass(own, kind)}
    jobs = [job for lane in lanes for job in Queue(folder or runs_folder(), lane).jobs()]
    return sorted((job for job in jobs if isinstance(job.request, kind)), key=lambda job: job.path.name)
