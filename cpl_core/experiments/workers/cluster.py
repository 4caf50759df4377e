"""Work on a Ray cluster. Every node must see the data and the output folder at the same paths."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from cpl_core.errors import UserError
from cpl_core.experiments.study.task import Outcome, study_work
from cpl_core.experiments.workers.work import POLL_SECONDS, Item, Result, Work
from cpl_core.settings import TrainingRequest

RETRIES = 3


def _take_task(
    take: Callable[[list[Item], str], list[Result]], task: list[Item], device: str
) -> list[Result]:
    return take(task, device)


def run_on_cluster(
    requests: Sequence[TrainingRequest],
    study_id: str,
    address: str,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    return work_on_cluster(study_work(requests, study_id), address, while_waiting)


def work_on_cluster(
    work: Work[Item, Result], address: str, while_waiting: Callable[[], None]
) -> Generator[Result, None, None]:
    """Ray gives the task of a worker that dies to another."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise UserError("A cluster needs the cluster extra: pip install ray") from None
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise UserError(f"No Ray cluster answers at {address!r}. Start one with: ray start --head") from error
    try:
        device, has_gpus = work.device, "GPU" in ray.cluster_resources()
        if device == "cuda" and not has_gpus:
            raise UserError("This cluster has no GPU. Use --device cpu or --device auto.")
        on_gpu = has_gpus and device in ("auto", "cuda")
        # Only here, and not in .options(), do GPUs make Ray end a worker after its task and so free their memory.
        remote: Any = ray.remote(num_cpus=1, num_gpus=int(on_gpu), max_retries=RETRIES)(_take_task)
        workers = max(1, int(ray.cluster_resources().get("GPU" if on_gpu else "CPU", 1)))
        pending = {
            remote.remote(work.take, task, "cuda" if on_gpu else "cpu"): task
            for task in work.share_out(workers)
        }
        while pending:
            for done in ray.wait(list(pending), timeout=POLL_SECONDS)[0]:
                task = pending.pop(done)
                try:
                    yield from ray.get(done)
                except ray.exceptions.RayError as error:
                    yield from (work.lost(one, f"The cluster lost this run: {error}") for one in task)
            while_waiting()
    finally:
        ray.shutdown()
