"""Work on this machine's cores and GPUs."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice, zip_longest

import psutil
from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cpl_core.common.errors import UserError
from cpl_core.common.garbage import collect_seldom
from cpl_core.experiments.workers.backlog import Backlog, Crew, Running, Task
from cpl_core.experiments.workers.threads import thread_limits, torch_threads
from cpl_core.experiments.workers.work import Work, take_task

TRIES = 3
# This many workers load torch at once, before it is known whether there is a GPU and so how many are needed.
_EARLY_WORKERS = 4


def _find_devices(name: str) -> tuple[list[str], list[str]]:
    from cpl_core.devices import device_notes, devices_named

    return devices_named(name), device_notes(name)


def _end_with(parent: int) -> None:
    """A worker whose command was killed would otherwise stay for ever, with its memory and its runs' locks."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(parent)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _begin(parent: int) -> None:
    collect_seldom()
    _end_with(parent)


def _new_pool() -> ProcessPoolExecutor:
    """A pool for each worker ties it to its GPU, and keeps its death from breaking the others' runs."""
    # loky renews a worker that has grown, between two tasks. Nothing is lost, but it warns.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return ProcessPoolExecutor(1, initializer=_begin, initargs=(os.getpid(),), env=thread_limits())


class _Worker:
    """One process at a time, which starts with its first call."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self.holds_gpu = False
        self.last_task: Future | None = None

    def submit(self, function: Callable, *arguments: object) -> Future:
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


@contextmanager
def local_crew(work: Work, most: int | None, note: Callable[[str], None]) -> Iterator[Crew]:
    """By default `work.per_card` workers a GPU, and one a core for the tasks that need none. `most` caps all."""
    cores = cpu_count()
    workers = [_Worker() for _ in range(min(work.size, most or cores))]

    def start_more(running: Running) -> None:
        for worker, card in zip_longest(workers, cards):
            queue = backlog.for_gpus if card and backlog.for_gpus else backlog.for_cores
            if worker.last_task in running or not queue:
                continue
            task = queue.popleft()
            if worker.holds_gpu and not task.on_gpu:
                # A process gives its card back only by ending.
                worker.stop()
            device, sharing = (card, cards) if task.on_gpu else ("cpu", workers)
            threads = torch_threads() or max(1, cores // len(sharing))
            worker.last_task = worker.submit(take_task, work.take, task.items, device, threads, task.progress)
            running[worker.last_task], worker.holds_gpu = task, task.on_gpu

    try:
        devices, notes = _ask_for_devices(workers[:_EARLY_WORKERS], work.device)
        for text in notes:
            note(text)
        usual = len(devices) * max(1, min(work.per_card, cores // len(devices)))
        # The card of each of the first workers. The others have none.
        cards = [] if devices == ["cpu"] else list(islice(cycle(devices), min(work.size, most or usual)))
        workers += [_Worker() for _ in range(len(cards) - len(workers))]
        backlog = Backlog(work, len(cards), len(workers))
        while len(workers) > len(cards) and not (backlog.for_cores or backlog.held):
            workers.pop().stop()
        yield Crew(backlog, start_more, partial(_try_again, backlog))
    finally:
        for worker in workers:
            worker.stop()


def _try_again(backlog: Backlog, task: Task, error: BaseException) -> str | None:
    if not isinstance(error, BrokenProcessPool):
        raise error
    if half := len(task.items) // 2:
        # In halves, since it is most often memory that a process dies of.
        backlog.add(task.items[:half], task.on_gpu)
        backlog.add(task.items[half:], task.on_gpu)
    elif task.attempt < TRIES:
        backlog.add(task.items, task.on_gpu, task.attempt + 1)
    else:
        return f"Its process died {TRIES} times. Try fewer --workers."
    return None
