"""A study's runs on this machine's cores and GPUs."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

import joblib
import torch
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cpl_core.settings import TrainingRequest
from cpl_core.studies.task import Outcome, path_of, run_task
from cpl_core.training.devices import choose_device

TRIES = 3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def run_locally(requests: Sequence[TrainingRequest], study_id: str, workers: int | None) -> Iterator[Outcome]:
    """By default one worker a GPU, or one a core. A worker that dies is replaced, and its run resumes."""
    kind, cores = choose_device(requests[0].device).type, joblib.cpu_count()
    devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if kind == "cuda" else [kind]
    workers = min(len(requests), workers or (cores if kind == "cpu" else len(devices)))
    threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, cores // workers)))
    # A pool for each worker ties it to its GPU, and keeps its death from breaking the others' runs.
    pools = [ProcessPoolExecutor(1, env=threads) for _ in range(workers)]
    waiting, idle = deque((request, 1) for request in requests), list(range(workers))
    running: dict[Future[Outcome], tuple[int, TrainingRequest, int]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                slot, (request, attempt) = idle.pop(), waiting.popleft()
                future = pools[slot].submit(run_task, request, study_id, devices[slot % len(devices)])
                running[future] = slot, request, attempt
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, request, attempt = running.pop(future)
                idle.append(slot)
                try:
                    yield future.result()
                except BrokenProcessPool:
                    pools[slot] = ProcessPoolExecutor(1, env=threads)
                    if attempt < TRIES:
                        waiting.append((request, attempt + 1))
                    else:
                        yield Outcome(
                            path_of(request), f"Its process died {TRIES} times. Try fewer --workers."
                        )
    finally:
        for pool in pools:
            pool.shutdown(wait=False, kill_workers=True)
