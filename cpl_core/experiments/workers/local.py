"""Work on this machine's cores and GPUs."""

import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress

import joblib
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cpl_core.experiments.study.task import Outcome, study_work
from cpl_core.experiments.workers.work import POLL_SECONDS, Item, Result, Work
from cpl_core.settings import TrainingRequest

TRIES = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# This many workers load torch at once, before it is known whether there is a GPU and so how many are needed.
_EARLY_WORKERS = 4


def _find_devices(name: str) -> list[str]:
    import torch

    from cpl_core.training.devices import choose_device

    kind = choose_device(name).type
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] if kind == "cuda" else [kind]


def _take_task(
    take: Callable[[list[Item], str], list[Result]], task: list[Item], device: str, threads: int
) -> list[Result]:
    import torch

    torch.set_num_threads(threads)
    return take(task, device)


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
    return ProcessPoolExecutor(
        1, initializer=_end_with, initargs=(os.getpid(),), env=dict.fromkeys(_THREAD_LIMITS, "1")
    )


def run_locally(
    requests: Sequence[TrainingRequest],
    study_id: str,
    workers: int | None,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    return work_locally(study_work(requests, study_id), workers, while_waiting)


def work_locally(
    work: Work[Item, Result], workers: int | None, while_waiting: Callable[[], None]
) -> Generator[Result, None, None]:
    """By default one worker a GPU, or one a core. A worker that dies is replaced, and its task is taken up again."""
    cores = joblib.cpu_count()
    pools = [_new_pool() for _ in range(min(work.size, workers or cores, _EARLY_WORKERS))]
    try:
        found = [pool.submit(_find_devices, work.device) for pool in pools]
        devices = [future.result() for future in found][0]  # noqa: RUF015
        workers = min(work.size, workers or (cores if devices == ["cpu"] else len(devices)))
        while len(pools) > workers:
            pools.pop().shutdown(wait=False)
        pools += [_new_pool() for _ in range(workers - len(pools))]
        waiting, idle = (
            deque((task, 1) for task in work.share_out(workers)),
            list(range(workers)),
        )
        running: dict[Future[list[Result]], tuple[int, list[Item], int]] = {}
        while waiting or running:
            while waiting and idle:
                slot, (task, attempt) = idle.pop(), waiting.popleft()
                place = devices[slot % len(devices)], max(1, cores // workers)
                running[pools[slot].submit(_take_task, work.take, task, *place)] = slot, task, attempt
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                slot, task, attempt = running.pop(future)
                idle.append(slot)
                try:
                    yield from future.result()
                except BrokenProcessPool:
                    pools[slot] = _new_pool()
                    yield from _try_again(work, task, attempt, waiting)
            while_waiting()
    finally:
        for pool in pools:
            pool.shutdown(wait=False, kill_workers=True)


def _try_again(
    work: Work[Item, Result], task: list[Item], attempt: int, waiting: deque[tuple[list[Item], int]]
) -> Iterator[Result]:
    if len(task) > 1:
        # In halves, since it is most often memory that a process dies of.
        waiting += [(task[: len(task) // 2], 1), (task[len(task) // 2 :], 1)]
    elif attempt < TRIES:
        waiting.append((task, attempt + 1))
    else:
        yield work.lost(task[0], f"Its process died {TRIES} times. Try fewer --workers.")
