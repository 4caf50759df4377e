"""A study's runs on a Ray cluster. Every node must see the data and the output folder at the same paths."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

from cpl_core.errors import UserError
from cpl_core.settings import TrainingRequest
from cpl_core.studies.task import Outcome, path_of, run_task

RETRIES = 3


def run_on_cluster(requests: Sequence[TrainingRequest], study_id: str, address: str) -> Iterator[Outcome]:
    """Ray gives the task of a worker that dies to another, which resumes the run."""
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
        task: Any = ray.remote(run_task).options(num_cpus=1, num_gpus=int(on_gpu), max_retries=RETRIES)
        pending = {
            task.remote(request, study_id, "cuda" if on_gpu else "cpu"): request for request in requests
        }
        while pending:
            (done,), _ = ray.wait(list(pending))
            request = pending.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                yield Outcome(path_of(request), f"The cluster lost this run: {error}")
    finally:
        ray.shutdown()
