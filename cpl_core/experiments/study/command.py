"""What `cpl study` does: skip what is finished, share out the rest, and carry on past failures."""

import uuid
from itertools import starmap
from pathlib import Path

from cpl_core.common.errors import UserError
from cpl_core.experiments.study.plan import StudyFile, expand
from cpl_core.experiments.study.task import Outcome, path_of, plan_of, planned, study_work
from cpl_core.experiments.workers.sharing import share_out
from cpl_core.methods.spec import MethodSpec, resolve_method
from cpl_core.projections.umap_fit import project_runs
from cpl_core.runs.reader import Run, UnreadableRun
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Device
from cpl_core.training.fit import split_as_in
from cpl_core.training.footprint import require_disk_for
from cpl_core.training.plans import SeedPlan, report_data
from cpl_core.watching import SILENT, Watcher


def _check(plan: SeedPlan, method: MethodSpec) -> RunInfo:
    """Raises what would stop this run. Only a user's code, or an option without a flag, needs torch for that."""
    return plan.info(method) if method.own or plan.settings.set else plan.shared_info


def run_study(
    study: StudyFile,
    out: Path,
    device: Device = "auto",
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher = SILENT,
) -> list[Outcome]:
    requests, command_id = expand(study, out, device), uuid.uuid4().hex
    # Data that cannot be read at all is the user's mistake, not one run's failure.
    first = plan_of(requests[0], command_id)
    outcomes, to_train, plans = [], [], dict[int, SeedPlan]()
    for request in requests:
        try:
            _check(plan_of(request, command_id), resolve_method(request.methods[0]))
        except UserError as error:
            outcomes.append(Outcome(request, str(error)))
            continue
        if request.data == first.spec:
            plans.setdefault(request.seeds[0], split_as_in(Path(request.out), plan_of(request, command_id)))
        try:
            if planned(request, command_id).is_pending():
                to_train.append(request)
            else:
                outcomes.append(Outcome(request, Run(path_of(request)).progress.message))
        except UnreadableRun as error:
            outcomes.append(Outcome(request, str(error)))
    report_data(list(plans.values()), watcher)
    require_disk_for((planned(request, command_id) for request in to_train), out)
    if to_train:
        work = study_work(to_train, command_id, out.resolve(), len(outcomes))
        outcomes += starmap(Outcome, share_out(work, workers, address, watcher))
    if study.umap:
        project_runs([Run(outcome.path) for outcome in outcomes if not outcome.failure], watcher=watcher)
    return outcomes
