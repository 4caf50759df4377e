"""Work on a Ray cluster. Every node must see the data and the output folder at the same paths."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from cpl_core.common.errors import UserError
from cpl_core.experiments.study.task import Outcome, study_work
from cpl_core.experiments.workers.threads import torch_threads, users_limits
from cpl_core.experiments.workers.work import POLL_SECONDS, Backlog, Item, Result, Task, Work, with_notes
from cpl_core.settings import TrainingRequest

RETRIES = 3


def _take_task(
    take: Callable[[list[Item], str], list[Result]], task: list[Item], device: str, threads: int | None
) -> tuple[list[Result], list[str]]:
    """Only the node knows whether its PyTorch can run on its card, so it resolves `auto` and gives the notes."""
    import torch

    from cpl_core.devices import choose_device, device_notes

    if threads:
        torch.set_num_threads(threads)
    results, notes = with_notes(take, task, str(choose_device(device)) if device == "auto" else device)
    return results, (device_notes(device) if device == "auto" else []) + notes


def run_on_cluster(
    requests: Sequence[TrainingRequest],
    study_id: str,
    address: str,
    while_waiting: Callable[[], None] = lambda: None,
    note: Callable[[str], None] = warnings.warn,
) -> Iterator[Outcome]:
    return work_on_cluster(replace(study_work(requests, study_id), note=note), address, while_waiting)


def work_on_cluster(
    work: Work[Item, Result],
    address: str,
    while_waiting: Callable[[], None],
) -> Generator[Result, None, None]:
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
        on_gpu: Any = ray.remote(num_cpus=1, num_gpus=1 / per_card, max_retries=RETRIES)(_take_task)
        on_core: Any = ray.remote(num_cpus=1, max_retries=RETRIES)(_take_task)
        pending: dict[Any, Task[Item]] = {}
        note = cache(work.note)  # Each once.
        # Tasks for the cores must leave one to each worker on a GPU, whose next task would else wait behind them.
        spare = max(1, cores - gpus)
        while backlog or pending:
            while backlog:
                on_cores = sum(not task.on_gpu for task in pending.values())
                if not backlog.for_gpus and spare <= on_cores < len(pending):
                    break
                task = (backlog.for_gpus or backlog.for_cores).popleft()
                remote, device = (on_gpu, work.device) if task.on_gpu else (on_core, "cpu")
                pending[remote.remote(work.take, task.items, device, torch_threads())] = task
            for done in ray.wait(list(pending), timeout=POLL_SECONDS)[0]:
                backlog.end(task := pending.pop(done))
                try:
                    results, notes = ray.get(done)
                except ray.exceptions.RayError as error:
                    yield from (work.lost(item, f"The cluster lost this run: {error}") for item in task.items)
                    continue
                for text in notes:
                    note(text)
                yield from results
            while_waiting()
    finally:
        ray.shutdown()
