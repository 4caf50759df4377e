"""Work on this machine's cores and GPUs."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from typing import TypeVar

import joblib
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cpl_core.common.errors import UserError
from cpl_core.experiments.study.task import Outcome, study_work
from cpl_core.experiments.workers.threads import thread_limits, torch_threads
from cpl_core.experiments.workers.work import POLL_SECONDS, Backlog, Item, Result, Task, Work, with_notes
from cpl_core.settings import TrainingRequest

TRIES = 3
# This many workers load torch at once, before it is known whether there is a GPU and so how many are needed.
_EARLY_WORKERS = 4
Answer = TypeVar("Answer")


def _find_devices(name: str) -> tuple[list[str], list[str]]:
    from cpl_core.devices import device_notes, devices_named

    return devices_named(name), device_notes(name)


def _take_task(
    take: Callable[[list[Item], str], list[Result]], task: list[Item], device: str, threads: int
) -> tuple[list[Result], list[str]]:
    import torch

    torch.set_num_threads(threads)
    return with_notes(take, task, device)


def _end_with(parent: int) -> None:
    """A worker whose command was killed would otherwise stay for ever, with its memory and its runs' locks."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(parent)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _new_pool() -> ProcessPoolExecutor:
    """A pool for each worker ties it to its GPU, and keeps its death from breaking the others' runs."""
    # loky renews a worker that has grown, between two tasks. Nothing is lost, but it warns.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return ProcessPoolExecutor(1, initializer=_end_with, initargs=(os.getpid(),), env=thread_limits())


class _Worker:
    """One process at a time, which starts with its first call."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self.holds_gpu = False

    def submit(self, function: Callable[..., Answer], *arguments: object) -> Future[Answer]:
        # A process that died, in a call or between two, is replaced here.
        if self._pool:
            with suppress(BrokenProcessPool):
                return self._pool.submit(function, *arguments)
            self.stop()
        self._pool = _new_pool()
        return self._pool.submit(function, *arguments)

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, kill_workers=True)
        self._pool, self.holds_gpu = None, False


def _ask_for_devices(workers: list[_Worker], name: str) -> tuple[list[str], list[str]]:
    """One answer is enough. All are asked, so that they load torch side by side."""
    for _ in range(TRIES):
        asked = [worker.submit(_find_devices, name) for worker in workers]
        if answered := [future for future in asked if not isinstance(future.exception(), BrokenProcessPool)]:
            return answered[0].result()
    raise UserError(
        f"The workers died {TRIES} times while they loaded PyTorch. Most often memory ran out: free some, or try "
        "fewer --workers. To see whether PyTorch loads at all, run: cpl check"
    )


def run_locally(
    requests: Sequence[TrainingRequest],
    study_id: str,
    workers: int | None,
    while_waiting: Callable[[], None] = lambda: None,
    note: Callable[[str], None] = warnings.warn,
) -> Iterator[Outcome]:
    return work_locally(replace(study_work(requests, study_id), note=note), workers, while_waiting)


def work_locally(
    work: Work[Item, Result],
    workers: int | None,
    while_waiting: Callable[[], None],
) -> Generator[Result, None, None]:
    """By default `work.per_card` workers a GPU, and one a core for the tasks that need none. `workers` caps all.

    A worker that dies is replaced, and its task is taken up again.
    """
    cores = joblib.cpu_count()
    crew = [_Worker() for _ in range(min(work.size, workers or cores))]
    try:
        devices, notes = _ask_for_devices(crew[:_EARLY_WORKERS], work.device)
        for text in notes:
            work.note(text)
        # The card of each of the first workers. The others have none.
        usual = len(devices) * max(1, min(work.per_card, cores // len(devices)))
        count = 0 if devices == ["cpu"] else min(work.size, workers or usual)
        cards = list(islice(cycle(devices), count))
        crew += [_Worker() for _ in range(len(cards) - len(crew))]
        backlog = Backlog(work, len(cards), len(crew))
        if not backlog.has_work_for_cores:
            while len(crew) > len(cards):
                crew.pop().stop()
        yield from _keep_busy(work, backlog, crew, cards, cores, while_waiting)
    finally:
        for worker in crew:
            worker.stop()


def _keep_busy(
    work: Work[Item, Result],
    backlog: Backlog[Item, Result],
    crew: list[_Worker],
    cards: list[str],
    cores: int,
    while_waiting: Callable[[], None],
) -> Iterator[Result]:
    idle = set(range(len(crew)))
    running: dict[Future[tuple[list[Result], list[str]]], tuple[int, Task[Item]]] = {}
    note = cache(work.note)  # Each once.
    while backlog or running:
        for slot in sorted(idle):
            if not (
                queue := backlog.for_gpus if slot < len(cards) and backlog.for_gpus else backlog.for_cores
            ):
                continue
            task, worker = queue.popleft(), crew[slot]
            if worker.holds_gpu and not task.on_gpu:
                # A process gives its card back only by ending.
                worker.stop()
            device, sharing = (cards[slot], cards) if task.on_gpu else ("cpu", crew)
            threads = torch_threads() or max(1, cores // len(sharing))
            running[worker.submit(_take_task, work.take, task.items, device, threads)] = slot, task
            worker.holds_gpu = task.on_gpu
            idle.remove(slot)
        for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
            slot, task = running.pop(future)
            idle.add(slot)
            if isinstance(future.exception(), BrokenProcessPool):
                yield from _try_again(work, task, backlog)
            else:
                backlog.end(task)
                results, notes = future.result()
                for text in notes:
                    note(text)
                yield from results
        while_waiting()


def _try_again(
    work: Work[Item, Result], task: Task[Item], backlog: Backlog[Item, Result]
) -> Iterator[Result]:
    if half := len(task.items) // 2:
        # In halves, since it is most often memory that a process dies of.
        backlog.add(Task(task.items[:half], task.on_gpu))
        backlog.add(Task(task.items[half:], task.on_gpu))
    elif task.attempt < TRIES:
        backlog.add(replace(task, attempt=task.attempt + 1))
    else:
        backlog.end(task)
        yield work.lost(task.items[0], f"Its process died {TRIES} times. Try fewer --workers.")
