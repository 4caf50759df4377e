"""The tasks that wait for a worker, and what this machine's workers and a cluster's have in common."""

import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cpl_core.experiments.workers.work import Work


@dataclass
class Task:
    items: list
    on_gpu: bool
    attempt: int
    # The file in which its worker says how far it is.
    progress: Path
    done: float = 0.0

    def read_progress(self) -> float:
        """A file that is just being written leaves it as it was."""
        with suppress(OSError, ValueError):
            self.done = min(len(self.items), float(self.progress.read_text()))
        return self.done


class Backlog:
    """The tasks that are ready to start, in a queue for the GPUs and one for the cores.

    A task for the cores is held back until one on a GPU has ended, so that a GPU fills the cache that they share.
    """

    def __init__(self, work: Work, gpu_workers: int, workers: int) -> None:
        self._work, self.for_gpus, self.for_cores = work, deque[Task](), deque[Task]()
        self.held = defaultdict[Hashable, list[list]](list)
        tasks = work.tasks(gpu_workers or workers)
        for items in tasks:
            if not gpu_workers or work.needs_device(items[0]):
                self.add(items, on_gpu=bool(gpu_workers))
        cached = {work.cache_key(task.items[0]) for task in self.for_gpus}
        # Shared out again, since more workers need smaller tasks.
        for items in work.tasks(workers) if gpu_workers and len(self.for_gpus) < len(tasks) else ():
            if work.needs_device(items[0]):
                continue
            if (key := work.cache_key(items[0])) in cached:
                self.held[key].append(items)
            else:
                self.add(items, on_gpu=False)

    def add(self, items: list, on_gpu: bool, attempt: int = 1) -> None:
        task = Task(items, on_gpu, attempt, self._work.folder / f".progress-{uuid.uuid4().hex}")
        (self.for_gpus if on_gpu else self.for_cores).append(task)

    def end(self, task: Task) -> None:
        """Whether it was done or given up."""
        for items in self.held.pop(self._work.cache_key(task.items[0]), ()):
            self.add(items, on_gpu=False)


Running = dict[Future, Task]


class Crew(NamedTuple):
    backlog: Backlog
    # Adds to the running tasks those of the backlog that can start now.
    start_more: Callable[[Running], None]
    # Why a task that ended with this error is given up. None if it went back to the backlog.
    give_up: Callable[[Task, BaseException], str | None]
