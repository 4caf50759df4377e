"""A study's runs on a Ray cluster. Every node must see the data and the output folder at the same paths."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cpl_core.errors import UserError
from cpl_core.settings import TrainingRequest
from cpl_core.studies.task import POLL_SECONDS, Outcome, path_of, run_tasks, share_out

RETRIES = 3


def run_on_cluster(
    requests: Sequence[TrainingRequest],
    study_id: str,
    address: str,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """Ray gives the task of a worker that dies to another, which resumes its runs."""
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
        device, has_gpus = requests[0].device, "GPU" in ray.cluster_resources()
        if device == "cuda" and not has_gpus:
            raise UserError("This cluster has no GPU. Use --device cpu or --device auto.")
        on_gpu = has_gpus and device in ("auto", "cuda")
        # Only here, and not in .options(), do GPUs make Ray end a worker after its task and so free their memory.
        remote: Any = ray.remote(num_cpus=1, num_gpus=int(on_gpu), max_retries=RETRIES)(run_tasks)
        workers = max(1, int(ray.cluster_resources().get("GPU" if on_gpu else "CPU", 1)))
        pending = {
            remote.remote(task, study_id, "cuda" if on_gpu else "cpu"): task
            for task in share_out(requests, study_id, workers)
        }
        while pending:
            for done in ray.wait(list(pending), timeout=POLL_SECONDS)[0]:
                task = pending.pop(done)
                try:
                    yield from ray.get(done)
                except ray.exceptions.RayError as error:
                    yield from (Outcome(path_of(one), f"The cluster lost this run: {error}") for one in task)
            while_waiting()
    finally:
        ray.shutdown()
