"""What each kind of job does. torch and numba load here, and so only in a worker."""

from pathlib import Path

from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import Job
from cpl_core.jobs.requests import AuditRequest, ExplanationRequest, ImportanceRequest, UmapRequest, sweep_of
from cpl_core.runs.reader import Run
from cpl_core.settings import TrainingRequest
from cpl_core.watching import Watcher


def perform(job: Job, watcher: Watcher) -> None:
    request = job.request
    if isinstance(request, TrainingRequest):
        from cpl_core.training.command import carry_out_sweep

        carry_out_sweep(request, sweep_of(request), watcher, job.deleted)
    elif isinstance(request, ComparisonRequest):
        from cpl_core.experiments.comparison import command

        command.carry_out(request, watcher=watcher)
    elif isinstance(request, UmapRequest):
        from cpl_core.projections.umap_fit import project_runs

        project_runs([Run(Path(path)) for path in request.runs], request.settings, watcher)
    elif isinstance(request, ImportanceRequest):
        from cpl_core.grading.importance import importance

        importance(request.run, data=request.moved, plugin=request.plugins, watcher=watcher)
    elif isinstance(request, ExplanationRequest):
        from cpl_core.jobs.explaining import explain_sample

        explain_sample(request, watcher)
    elif isinstance(request, AuditRequest):
        from cpl_core.jobs.auditing import audit_run

        audit_run(request, job.path, watcher)
    else:
        from cpl_core.jobs.predicting import predict_samples

        predict_samples(request, job.path, watcher)
