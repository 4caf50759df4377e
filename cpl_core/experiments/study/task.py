"""A study's runs as tasks, for whichever process takes them. torch loads only in one that trains."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from cpl_core.common.errors import explain
from cpl_core.experiments.workers.readings import dataset_of
from cpl_core.experiments.workers.work import OnProgress, Work, even_parts, workers_per_card
from cpl_core.methods.catalog import method_rank
from cpl_core.runs.reader import Run
from cpl_core.runs.writer import RunRemoved
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from cpl_core.training.fit import PlannedRun
from cpl_core.training.plans import SeedPlan
from cpl_core.training.stack.grouping import MOST_RUNS, stack_key
from cpl_core.watching import NOTES


class Outcome(NamedTuple):
    request: TrainingRequest
    # Empty if the run finished.
    failure: str = ""

    @property
    def path(self) -> Path:
        return path_of(self.request)


def path_of(request: TrainingRequest) -> Path:
    return request.run_path(request.methods[0], request.seeds[0])


@lru_cache(maxsize=MOST_RUNS)
def _plan(spec: DataSpec, settings: Settings, seed: int, command_id: str) -> SeedPlan:
    return SeedPlan(dataset_of(spec, command_id), spec, settings, seed)


def plan_of(request: TrainingRequest, command_id: str) -> SeedPlan:
    return _plan(request.data, request.settings, request.seeds[0], command_id)


def planned(request: TrainingRequest, command_id: str) -> PlannedRun:
    return PlannedRun(path_of(request), plan_of(request, command_id), request.methods[0])


def stacked_tasks(
    requests: Sequence[TrainingRequest], command_id: str, workers: int
) -> list[list[TrainingRequest]]:
    """Tasks of runs that can share a stack: as few as keep every worker busy to the end."""
    alike = defaultdict(list)
    for request in requests:
        # A worker holds one data set at a time, unless a fold is all that differs.
        data = request.data.model_copy(update={"fold": None})
        alike[data, stack_key(planned(request, command_id))].append(request)
    most = min(requests[0].stack or MOST_RUNS, MOST_RUNS)
    size = math.ceil(len(requests) / (workers * math.ceil(len(requests) / (workers * most))))
    tasks = []
    for kin in alike.values():
        kin.sort(key=lambda request: (method_rank(name := str(request.methods[0])), name))
        tasks += even_parts(kin, math.ceil(len(kin) / size))
    return tasks


def run_task(
    command_id: str, requests: Sequence[TrainingRequest], device: str, report: OnProgress = lambda done: None
) -> list[Outcome]:
    """Never raises: a run that fails must not stop the others, so a stack that fails is tried again in halves."""
    from cpl_core.devices import choose_device
    from cpl_core.training.recording import train_runs

    shares = dict[PlannedRun, float]()

    def on_progress(stack: list[PlannedRun], share: float) -> None:
        shares.update(dict.fromkeys(stack, share))
        report(sum(shares.values()))

    try:
        runs = [planned(request, command_id) for request in requests]
        pending = [run for run in runs if run.is_pending()]
        list(train_runs(pending, choose_device(device), requests[0].stack, NOTES, on_progress))
        return [Outcome(request, Run(path_of(request)).progress.message) for request in requests]
    except RunRemoved as error:
        removed = [Outcome(request, str(error)) for request in requests if path_of(request) == error.path]
        others = [request for request in requests if path_of(request) != error.path]
        return removed + (run_task(command_id, others, device, report) if others else [])
    except Exception as error:
        if len(requests) == 1:
            return [Outcome(requests[0], explain(error))]
    half = len(requests) // 2
    first = run_task(command_id, requests[:half], device, report)
    return first + run_task(command_id, requests[half:], device, lambda done: report(half + done))


def study_work(
    requests: Sequence[TrainingRequest], command_id: str, out: Path, done: int
) -> Work[TrainingRequest, str]:
    kinds = {(request.data, request.settings): request for request in requests}
    return Work(
        "Runs",
        len(requests),
        requests[0].device,
        out,
        partial(stacked_tasks, requests, command_id),
        partial(run_task, command_id),
        done,
        per_card=workers_per_card(
            len(requests), [plan_of(request, command_id) for request in kinds.values()]
        ),
    )
