"""A lane's worker: python -m cpl_core.jobs.worker RUNS_FOLDER LANE"""

import math
import os
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import cast

import filelock
from pydantic import ValidationError

from cpl_core.common.errors import UserError, explain
from cpl_core.common.garbage import collect_seldom
from cpl_core.jobs.queue import Job, Queue
from cpl_core.jobs.requests import Lane
from cpl_core.jobs.tasks import perform
from cpl_core.watching import Pace, Watcher

# The quick lane stays, since its worth is that torch is already loaded.
_IDLE_SECONDS = {"train": 60, "umap": 120, "quick": 900, "compare": 10, "audit": 10}
_POLL_SECONDS = 0.1
_REPORT_SECONDS = 0.4
MOST_ATTEMPTS = 3


class Cancelled(BaseException):
    """Like Ctrl-C, it passes every handler of ordinary errors."""


class JobWatcher(Watcher):
    def __init__(self, job: Job) -> None:
        self._job, self._reported, self._pace = job, 0.0, Pace()

    def note(self, text: str) -> None:
        # Each point of a sweep says the same of the data.
        if text not in self._job.state.notes:
            self._job.state.notes.append(text)

    def progress(self, task: str, done: float, total: float) -> None:
        self._report(task, done / total)

    def training(self, run: str, share: float, done: float, total: float) -> None:
        self._job.state.began = True
        self._report("Training", done / total)

    def _report(self, task: str, share: float) -> None:
        state, now = self._job.state, time.monotonic()
        if not self._pace.hear(task, share):
            # A stage's first word can be its last for a long time, so it is never held back.
            self._reported = -math.inf
        state.task, state.share = task, share
        if now - self._reported < _REPORT_SECONDS:
            return
        if self._job.cancelling:
            raise Cancelled
        state.seconds_left = self._pace.seconds_left
        self._job.save()
        self._reported = now


def work_on(job: Job) -> None:
    state = job.state
    state.attempts += 1
    if state.attempts > MOST_ATTEMPTS:
        state.status = "failed"
        state.error = f"Its process died {MOST_ATTEMPTS} times. Try a smaller batch or model."
    else:
        state.status, state.notes, state.task = "running", [], "Starting"
        job.save()
        try:
            if job.cancelling:
                raise Cancelled
            perform(job, JobWatcher(job))
            state.status = "done"
        except Cancelled:
            state.status = "cancelled"
        except Exception as error:
            state.status, state.error = "failed", explain(error)
            state.refused = isinstance(error, UserError | ValidationError) and not state.began
    job.save()


def serve(queue: Queue) -> None:
    """Until it has been idle for a while. A job found running was left by a worker that died."""
    with suppress(filelock.Timeout), queue.lock(patience=1):
        (queue.folder / "worker.pid").write_text(str(os.getpid()))
        if queue.lane == "quick":
            # While the user is still choosing the samples.
            import_module("cpl_core.jobs.explaining")
        last_busy = time.monotonic()
        while queue.folder.is_dir() and time.monotonic() - last_busy < _IDLE_SECONDS[queue.lane]:
            if job := next((job for job in queue.jobs() if job.pending), None):
                work_on(job)
                last_busy = time.monotonic()
            else:
                time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    collect_seldom()
    serve(Queue(Path(sys.argv[1]), cast(Lane, sys.argv[2])))
