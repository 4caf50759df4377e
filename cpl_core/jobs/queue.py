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
from typing import Any, Literal

import filelock
from pydantic import BaseModel

from cpl_core.analysis.confidence.ranges import RangeOptions
from cpl_core.common.errors import UserError
from cpl_core.common.locations import PACKAGE, read_only
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.projections.umap_cache import UmapSettings
from cpl_core.runs.files import write_bytes
from cpl_core.settings import DataSpec, Strict, TrainingRequest

# Short work has a lane of its own, so that it never waits behind a long training.
Lane = Literal["train", "quick", "umap", "compare", "audit"]
# Older jobs of a kind that have ended are forgotten. Their runs stay.
_MOST_KEPT = 40
_DELETED = "deleted.json"
# By lane folder. A worker takes its lock only after its imports; until then each poll would start another.
_started: dict[Path, subprocess.Popen[bytes]] = {}


class SweepRequest(TrainingRequest):
    sweep: dict[str, tuple[str, ...]]


def sweep_of(request: TrainingRequest) -> dict[str, tuple[str, ...]]:
    return request.sweep if isinstance(request, SweepRequest) else {}


class UmapRequest(Strict):
    runs: tuple[str, ...]
    settings: UmapSettings


class PredictionRequest(Strict):
    run: str
    data: DataSpec
    plugins: tuple[str, ...] = ()
    ranged: RangeOptions | None = None
    # Where the run's data is now.
    moved: str | None = None


class ImportanceRequest(Strict):
    kind: Literal["importance"] = "importance"
    run: str
    plugins: tuple[str, ...] = ()
    # Where the run's data is now.
    moved: str | None = None


class AuditRequest(Strict):
    kind: Literal["audit"] = "audit"
    run: str
    plugins: tuple[str, ...] = ()
    # Where the run's data is now.
    moved: str | None = None


class ExplanationRequest(Strict):
    kind: Literal["explanation"] = "explanation"
    run: str
    # A tracked sample's row in the data. A negative one is among the samples of `answer`, another job's folder.
    row: int
    answer: str | None = None
    # Where those are new samples.
    data: DataSpec | None = None
    plugins: tuple[str, ...] = ()
    moved: str | None = None


Writing = TrainingRequest | ComparisonRequest
Request = (
    TrainingRequest
    | SweepRequest
    | UmapRequest
    | PredictionRequest
    | ComparisonRequest
    | ImportanceRequest
    | AuditRequest
    | ExplanationRequest
)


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
        request = self.state.request
        return isinstance(request, Writing) and Path(request.out).resolve() == folder.resolve()

    def leave_out(self, paths: Sequence[Path]) -> None:
        write_bytes(
            self.path / _DELETED, json.dumps([str(path) for path in (*self.deleted, *paths)]).encode()
        )

    def save(self) -> None:
        write_bytes(self.path / "job.json", self.state.model_dump_json().encode())

    def cancel(self) -> None:
        (self.path / "cancel").touch()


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
        found = []
        for file in sorted(self.folder.glob("*/job.json")):
            # One that is damaged, or was just removed, must not hide the others.
            with suppress(OSError, ValueError):
                found.append(Job(file.parent, JobState.model_validate_json(file.read_bytes())))
        return found

    def find(self, name: str | None) -> Job | None:
        return next((job for job in self.jobs() if job.path.name == name), None)

    def latest(self, request: Request) -> Job | None:
        return next((job for job in reversed(self.jobs()) if job.state.request == request), None)

    def submit(self, request: Request) -> Job:
        """A request that is already waiting is not queued twice."""
        require_writable()
        jobs = self.jobs()
        job = next(
            (job for job in jobs if job.pending and not job.cancelling and job.state.request == request), None
        )
        if job is None:
            job = Job(self.folder / str(time.time_ns()), JobState(request=request))
            job.save()
        for old in [old for old in jobs if not old.pending and type(old.state.request) is type(request)][
            :-_MOST_KEPT
        ]:
            self.forget(old)
        self.wake()
        return job

    def resume(self, job: Job) -> Job:
        """The same request again, which goes on from what its runs have committed."""
        require_writable()
        (job.path / "cancel").unlink(missing_ok=True)
        (renewed := Job(job.path, JobState(request=job.state.request))).save()
        self.wake()
        return renewed

    def forget(self, job: Job) -> None:
        shutil.rmtree(job.path, ignore_errors=True)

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

    def revive(self) -> None:
        """Wake the worker if jobs wait for one, as they do after a crash or a reboot."""
        if not read_only() and any(job.pending for job in self.jobs()):
            self.wake()
