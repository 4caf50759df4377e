"""What `cpl study` does: skip what is finished, share out the rest, and carry on past failures."""

import uuid
from pathlib import Path

from cpl_core.errors import UserError
from cpl_core.projections.umap_fit import project_runs
from cpl_core.runs.reader import Run
from cpl_core.settings import Device
from cpl_core.studies.cluster import run_on_cluster
from cpl_core.studies.local import run_locally
from cpl_core.studies.plan import StudyFile, expand
from cpl_core.studies.task import Outcome, path_of, plan_of
from cpl_core.training.plans import earlier_run
from cpl_core.watching import SILENT, Watcher


def run_study(
    study: StudyFile,
    out: Path,
    device: Device = "auto",
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher = SILENT,
) -> list[Outcome]:
    requests, study_id = expand(study, out, device), uuid.uuid4().hex
    # Data that cannot be read at all is the user's mistake, not one run's failure.
    for note in plan_of(requests[0], study_id).dataset.samples.notes:
        watcher.note(note)
    outcomes, to_train = [], []
    for request in requests:
        try:
            info = plan_of(request, study_id).info(request.methods[0])
        except UserError as error:
            outcomes.append(Outcome(path_of(request), str(error)))
            continue
        run = earlier_run(path_of(request), info)
        if run is None or run.progress.status == "running":
            to_train.append(request)
        else:
            outcomes.append(Outcome(run.path, run.progress.message))
    if to_train:
        watcher.progress("Runs", len(outcomes), len(requests))
        coming = (
            run_on_cluster(to_train, study_id, address)
            if address
            else run_locally(to_train, study_id, workers)
        )
        for outcome in coming:
            outcomes.append(outcome)
            watcher.progress("Runs", len(outcomes), len(requests))
    if study.umap:
        project_runs([Run(outcome.path) for outcome in outcomes if not outcome.failure], watcher=watcher)
    return outcomes
