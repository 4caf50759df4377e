"""A study's runs as tasks, for whichever process takes them. torch loads only in one that trains."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cpl_core.common.errors import explain
from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset
from cpl_core.experiments.workers.work import Work, workers_per_card
from cpl_core.methods.catalog import method_rank
from cpl_core.runs.reader import Run
from cpl_core.runs.writer import RunRemoved
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from cpl_core.training.fit import PlannedRun
from cpl_core.training.plans import SeedPlan
from cpl_core.training.stack.grouping import MOST_RUNS, stack_key
from cpl_core.watching import NOTES


@dataclass(frozen=True)
class Outcome:
    path: Path
    # Empty if the run finished.
    failure: str = ""


def path_of(request: TrainingRequest) -> Path:
    return request.run_path(request.methods[0], request.seeds[0])


# Workers outlive a study, so `study_id` keeps one from training on data that was read for another.
@lru_cache(maxsize=10)
def _dataset(spec: DataSpec, study_id: str) -> Dataset:
    return load_dataset(spec)


def dataset_of(spec: DataSpec, study_id: str) -> Dataset:
    """Folds that are dealt here share one reading."""
    return _dataset(spec.model_copy(update={"fold": None}) if spec.folds else spec, study_id)


@lru_cache(maxsize=MOST_RUNS)
def _plan(spec: DataSpec, settings: Settings, seed: int, study_id: str) -> SeedPlan:
    return SeedPlan(dataset_of(spec, study_id), spec, settings, seed)


def plan_of(request: TrainingRequest, study_id: str) -> SeedPlan:
    return _plan(request.data, request.settings, request.seeds[0], study_id)


def planned(request: TrainingRequest, study_id: str) -> PlannedRun:
    return PlannedRun(path_of(request), plan_of(request, study_id), request.methods[0])


def share_out(
    requests: Sequence[TrainingRequest], study_id: str, workers: int
) -> list[list[TrainingRequest]]:
    """Tasks of runs that can share a stack: as few as keep every worker busy to the end."""
    alike = defaultdict(list)
    for request in requests:
        # A worker holds one data set at a time, unless a fold is all that differs.
        alike[request.data.model_copy(update={"fold": None}), stack_key(planned(request, study_id))].append(
            request
        )
    most = min(requests[0].stack or MOST_RUNS, MOST_RUNS)
    size = math.ceil(len(requests) / (workers * math.ceil(len(requests) / (workers * most))))
    tasks = []
    for kin in alike.values():
        kin.sort(key=lambda request: (method_rank(name := str(request.methods[0])), name))
        count = math.ceil(len(kin) / size)
        tasks += [kin[len(kin) * place // count : len(kin) * (place + 1) // count] for place in range(count)]
    return tasks


def run_tasks(requests: Sequence[TrainingRequest], study_id: str, device: str | None = None) -> list[Outcome]:
    """Never raises: a run that fails must not stop the others, so a stack that fails is tried again in halves."""
    from cpl_core.devices import choose_device
    from cpl_core.training.recording import train_runs

    try:
        runs = [planned(request, study_id) for request in requests]
        pending = [run for run in runs if run.is_pending()]
        list(train_runs(pending, choose_device(device or requests[0].device), requests[0].stack, NOTES))
        return [Outcome(run.path, Run(run.path).progress.message) for run in runs]
    except RunRemoved as error:
        others = [request for request in requests if path_of(request) != error.path]
        return [Outcome(error.path, str(error)), *(run_tasks(others, study_id, device) if others else [])]
    except Exception as error:
        if len(requests) == 1:
            return [Outcome(path_of(requests[0]), explain(error))]
    half = len(requests) // 2
    return run_tasks(requests[:half], study_id, device) + run_tasks(requests[half:], study_id, device)


def study_work(requests: Sequence[TrainingRequest], study_id: str) -> Work[TrainingRequest, Outcome]:
    kinds = {(request.data, request.settings): request for request in requests}
    return Work(
        len(requests),
        requests[0].device,
        lambda workers: share_out(requests, study_id, workers),
        lambda task, device: run_tasks(task, study_id, device),
        lambda request, reason: Outcome(path_of(request), reason),
        per_card=workers_per_card(len(requests), [plan_of(request, study_id) for request in kinds.values()]),
    )
