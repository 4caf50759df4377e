"""One run of a study, in whichever process takes it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset
from cpl_core.errors import explain
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from cpl_core.training.devices import choose_device
from cpl_core.training.inputs import make_feed
from cpl_core.training.plans import SeedPlan
from cpl_core.training.recording import train_run
from cpl_core.watching import SILENT


@dataclass(frozen=True)
class Outcome:
    path: Path
    # Empty if the run finished.
    failure: str = ""


def path_of(request: TrainingRequest) -> Path:
    return request.run_path(request.methods[0], request.seeds[0])


# Workers outlive a study, so `study_id` keeps one from training on data that was read for another.
@lru_cache(maxsize=1)
def _dataset(spec: DataSpec, study_id: str) -> Dataset:
    return load_dataset(spec)


@lru_cache(maxsize=1)
def _plan(spec: DataSpec, settings: Settings, seed: int, study_id: str) -> SeedPlan:
    return SeedPlan(_dataset(spec, study_id), spec, settings, seed)


def plan_of(request: TrainingRequest, study_id: str) -> SeedPlan:
    return _plan(request.data, request.settings, request.seeds[0], study_id)


def run_task(request: TrainingRequest, study_id: str, device: str | None = None) -> Outcome:
    """Never raises: a run that fails must not stop the others."""
    try:
        plan, method = plan_of(request, study_id), request.methods[0]
        feed = make_feed(
            plan.dataset.samples.inputs, plan.info(method), choose_device(device or request.device), SILENT
        )
        run = train_run(path_of(request), plan, method, feed, lambda _: None)
        return Outcome(run.path, run.progress.message)
    except Exception as error:
        return Outcome(path_of(request), explain(error))
