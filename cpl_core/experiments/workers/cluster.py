"""Work on a Ray cluster. Every node must see the data and the output folder at the same paths."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cpl_core.common.errors import UserError
from cpl_core.experiments.workers.backlog import Backlog, Crew, Running
from cpl_core.experiments.workers.threads import torch_threads, users_limits
from cpl_core.experiments.workers.work import Work, take_task

RETRIES = 3


@contextmanager
def cluster_crew(work: Work, address: str) -> Iterator[Crew]:
    """Ray gives the task of a worker that dies to another."""
    if work.device.startswith("cuda:"):
        raise UserError(
            f"On a cluster Ray chooses each task's card, so use --device cuda and not {work.device}."
        )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise UserError("A cluster needs the cluster extra: pip install ray") from None
    # Workers start from their node's environment, and not from this one.
    environment = {"env_vars": {name: os.environ[name] for name in users_limits()}}
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR, runtime_env=environment)
    except (ConnectionError, ValueError) as error:
        raise UserError(f"No Ray cluster answers at {address!r}. Start one with: ray start --head") from error
    try:
        gpus, cores = (math.ceil(ray.cluster_resources().get(kind, 0)) for kind in ("GPU", "CPU"))
        if work.device == "cuda" and not gpus:
            raise UserError("This cluster has no GPU. Use --device cpu or --device auto.")
        per_card = max(1, min(work.per_card, cores // max(1, gpus)))
        gpus *= per_card
        backlog = Backlog(work, gpus if work.device in ("auto", "cuda") else 0, max(1, cores))
        # Only here, and not in .options(), do GPUs make Ray end a worker after its task and so free their memory.
        on_gpu: Any = ray.remote(num_cpus=1, num_gpus=1 / per_card, max_retries=RETRIES)(take_task)
        on_core: Any = ray.remote(num_cpus=1, max_retries=RETRIES)(take_task)
        # Tasks for the cores must leave one to each worker on a GPU, whose next task would else wait behind them.
        spare = max(1, cores - gpus)

        def start_more(running: Running) -> None:
            on_cores = sum(not task.on_gpu for task in running.values())
            while backlog.for_gpus or (backlog.for_cores and not spare <= on_cores < len(running)):
                task = (backlog.for_gpus or backlog.for_cores).popleft()
                remote, device = (on_gpu, work.device) if task.on_gpu else (on_core, "cpu")
                call = remote.remote(work.take, task.items, device, torch_threads(), task.progress)
                running[call.future()] = task
                on_cores += not task.on_gpu

        yield Crew(backlog, start_more, lambda task, error: f"The cluster lost this run: {error}")
    finally:
        ray.shutdown()
