"""Deleting runs and comparisons, with their ended jobs and the uploads that nothing else needs."""

import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.entries import work_folder
from cpl_core.experiments.comparison.folder import is_running
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import (
    AuditRequest,
    ExplanationRequest,
    ImportanceRequest,
    Job,
    PredictionRequest,
    Queue,
)
from cpl_core.runs.comparison import INFO, WRITTEN, Comparison
from cpl_core.runs.manage import delete_run
from cpl_core.runs.reader import UnreadableRun, find_runs, is_kept_vote, is_run, outdated_mark, run_folders
from cpl_core.settings import PATH_FIELDS, TrainingRequest

UPLOADS = ".uploads"
# A file for each browser, of what it has chosen.
FORMS = ".forms"
# After this long, a form that has not changed is forgotten, and so is an upload that nothing names.
_UNUSED_SECONDS = 24 * 3600


def _uploads_in(specs: Iterable[Mapping[str, Any]], runs_folder: Path) -> set[Path]:
    paths = [Path(spec[name]) for spec in specs for name in PATH_FIELDS if spec.get(name)]
    return {
        folder for path in paths for folder in (path, *path.parents) if folder.parent == runs_folder / UPLOADS
    }


def _needed_uploads(runs_folder: Path) -> set[Path]:
    requests = [
        job.state.request for lane in ("train", "quick", "compare") for job in Queue(runs_folder, lane).jobs()
    ]
    specs = [
        request.data.model_dump()
        for request in requests
        if isinstance(request, TrainingRequest | PredictionRequest)
    ]
    specs += [
        spec.model_dump()
        for request in requests
        if isinstance(request, ComparisonRequest)
        for spec in request.data
    ]
    winners = filter(is_kept_vote, run_folders(runs_folder, with_winners=True))
    runs = [run for folder in (runs_folder, *winners) for run in find_runs(folder)[0]]
    forms = " ".join(file.read_text() for file in runs_folder.glob(f"{FORMS}/*.json"))
    in_forms = {upload for upload in runs_folder.glob(f"{UPLOADS}/*") if upload.name in forms}
    return in_forms | _uploads_in(specs + [run.info.data.spec for run in runs], runs_folder)


def _is_orphan(job: Job, deleted: Sequence[Path]) -> bool:
    request = job.state.request
    if isinstance(request, TrainingRequest):
        out = Path(request.out)
        return any(path.is_relative_to(out) for path in deleted) and not any(run_folders(out))
    return (
        isinstance(request, PredictionRequest | AuditRequest | ImportanceRequest | ExplanationRequest)
        and Path(request.run) in deleted
    )


def delete_runs(paths: Sequence[Path], runs_folder: Path) -> None:
    needed = _needed_uploads(runs_folder)
    try:
        for path in paths:
            delete_run(path)
    finally:
        deleted = [path for path in paths if not path.exists()]
        for queue in (Queue(runs_folder, lane) for lane in ("train", "quick", "audit")):
            for job in queue.jobs():
                if not job.pending and _is_orphan(job, deleted):
                    queue.forget(job)
                elif isinstance(request := job.state.request, TrainingRequest):
                    job.leave_out([path for path in deleted if path.is_relative_to(request.out)])
        for folder in needed - _needed_uploads(runs_folder):
            shutil.rmtree(folder, ignore_errors=True)


def delete_comparison(out: Path, runs_folder: Path) -> None:
    """Only what it wrote itself, since its folder may also hold trained runs and the user's files."""
    queue, needed = Queue(runs_folder, "compare"), _needed_uploads(runs_folder)
    jobs = [job for job in queue.jobs() if job.writes_to(out)]
    if is_running(out) or any(job.pending for job in jobs):
        raise UserError("This comparison is running. Stop it first.")
    own = [path for path in out.glob("best*") if is_kept_vote(path) and is_run(path)]
    with suppress(UnreadableRun):
        own += [run.path for run in filter(Comparison(out).recorded, find_runs(out / "runs")[0])]
    delete_runs(own, runs_folder)
    shutil.rmtree(work_folder(out), ignore_errors=True)
    # The file that makes the folder a comparison goes last, so that deleting can be tried again.
    for file in (*out.glob(outdated_mark(out / "best*").name), *(out / name for name in (*WRITTEN, INFO))):
        file.unlink(missing_ok=True)
    for folder in (*out.glob("runs/*/"), out / "runs", *{out} - {runs_folder}):
        # Only one that is empty goes.
        with suppress(OSError):
            folder.rmdir()
    for job in jobs:
        queue.forget(job)
    for upload in needed - _needed_uploads(runs_folder):
        shutil.rmtree(upload, ignore_errors=True)


def remove_unused_uploads(runs_folder: Path) -> None:
    for form in runs_folder.glob(f"{FORMS}/*.json"):
        if time.time() - form.stat().st_mtime > _UNUSED_SECONDS:
            form.unlink(missing_ok=True)
    old = [
        upload
        for upload in runs_folder.glob(f"{UPLOADS}/*")
        if time.time() - upload.stat().st_mtime > _UNUSED_SECONDS
    ]
    for folder in set(old) - _needed_uploads(runs_folder) if old else ():
        shutil.rmtree(folder, ignore_errors=True)
