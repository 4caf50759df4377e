"""A study's runs on this machine's cores and GPUs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cpl_core.settings import TrainingRequest
from cpl_core.studies.task import POLL_SECONDS, Outcome, path_of, run_tasks, share_out

TRIES = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# This many workers load torch at once, before it is known whether there is a GPU and so how many are needed.
_EARLY_WORKERS = 4


def _find_devices(name: str) -> list[str]:
    import torch

    from cpl_core.training.devices import choose_device

    kind = choose_device(name).type
    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] if kind == "cuda" else [kind]


def _take_task(task: list[TrainingRequest], study_id: str, device: str, threads: int) -> list[Outcome]:
    import torch

    torch.set_num_threads(threads)
    return run_tasks(task, study_id, device)


def _new_pool() -> ProcessPoolExecutor:
    """A pool for each worker ties it to its GPU, and keeps its death from breaking the others' runs."""
    return ProcessPoolExecutor(1, env=dict.fromkeys(_THREAD_LIMITS, "1"))


def run_locally(
    requests: Sequence[TrainingRequest],
    study_id: str,
    workers: int | None,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """By default one worker a GPU, or one a core. A worker that dies is replaced, and its runs resume."""
    cores = joblib.cpu_count()
    pools = [_new_pool() for _ in range(min(len(requests), workers or cores, _EARLY_WORKERS))]
    try:
        found = [pool.submit(_find_devices, requests[0].device) for pool in pools]
        devices = [future.result() for future in found][0]  # noqa: RUF015
        workers = min(len(requests), workers or (cores if devices == ["cpu"] else len(devices)))
        while len(pools) > workers:
            pools.pop().shutdown(wait=False)
        pools += [_new_pool() for _ in range(workers - len(pools))]
        waiting, idle = (
            deque((task, 1) for task in share_out(requests, study_id, workers)),
            list(range(workers)),
        )
        running: dict[Future[list[Outcome]], tuple[int, list[TrainingRequest], int]] = {}
        while waiting or running:
            while waiting and idle:
                slot, (task, attempt) = idle.pop(), waiting.popleft()
                place = devices[slot % len(devices)], max(1, cores // workers)
                running[pools[slot].submit(_take_task, task, study_id, *place)] = slot, task, attempt
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                slot, task, attempt = running.pop(future)
                idle.append(slot)
                try:
                    yield from future.result()
                except BrokenProcessPool:
                    pools[slot] = _new_pool()
                    yield from _try_again(task, attempt, waiting)
            while_waiting()
    finally:
        for pool in pools:
            pool.shutdown(wait=False, kill_workers=True)


def _try_again(
    task: list[TrainingRequest], attempt: int, waiting: deque[tuple[list[TrainingRequest], int]]
) -> Iterator[Outcome]:
    if len(task) > 1:
        # In halves, since it is most often memory that a process dies of.
        waiting += [(task[: len(task) // 2], 1), (task[len(task) // 2 :], 1)]
    elif attempt < TRIES:
        waiting.append((task, attempt + 1))
    else:
        yield Outcome(path_of(task[0]), f"Its process died {TRIES} times. Try fewer --workers.")
