"""Deleting runs and comparisons, with their ended jobs and the uploads that nothing else needs."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.folder import is_running, work_folder
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.jobs.queue import jobs_of
from cpl_core.jobs.requests import PredictionRequest, RunRequest, Writing
from cpl_core.runs.comparison import INFO, WRITTEN, Comparison
from cpl_core.runs.manage import delete_run
from cpl_core.runs.reader import UnreadableRun, find_runs, is_kept_vote, is_run, outdated_mark, run_folders
from cpl_core.settings import TrainingRequest

UPLOADS = ".uploads"
# A file for each browser, of what it has chosen.
FORMS = ".forms"
# After this long, a form that has not changed is forgotten, and so is an upload that nothing names.
_UNUSED_SECONDS = 24 * 3600


def _unneeded(uploads: set[Path], runs_folder: Path) -> set[Path]:
    """Those that no job, run or form names."""
    if not uploads:
        return uploads
    winners = filter(is_kept_vote, run_folders(runs_folder, with_winners=True))
    holders = [
        *(job.request.model_dump_json() for job in jobs_of(Writing | PredictionRequest, runs_folder)),
        *(str(run.info.data.spec) for folder in (runs_folder, *winners) for run in find_runs(folder)[0]),
        *(file.read_text() for file in runs_folder.glob(f"{FORMS}/*.json")),
    ]
    # An upload's name is a digest, so it stands nowhere by chance.
    return {upload for upload in uploads if not any(upload.name in holder for holder in holders)}


@contextmanager
def _freeing_uploads(runs_folder: Path) -> Iterator[None]:
    """An upload goes with the last thing that needed it."""
    uploads = set(runs_folder.glob(f"{UPLOADS}/*"))
    needed = uploads - _unneeded(uploads, runs_folder)
    try:
        yield
    finally:
        for upload in _unneeded(needed, runs_folder):
            shutil.rmtree(upload, ignore_errors=True)


def _tell_jobs(deleted: Sequence[Path], runs_folder: Path) -> None:
    """An ended job goes with its last run. Any other job that trains leaves the deleted ones out from now on."""
    for job in jobs_of(TrainingRequest | RunRequest, runs_folder):
        if isinstance(request := job.request, TrainingRequest):
            own = [path for path in deleted if path.is_relative_to(request.out)]
            if own and not job.pending and not any(run_folders(Path(request.out))):
                job.forget()
            elif own:
                job.leave_out(own)
        elif isinstance(request, RunRequest) and not job.pending and Path(request.run) in deleted:
            job.forget()


def delete_runs(paths: Sequence[Path], runs_folder: Path) -> None:
    with _freeing_uploads(runs_folder):
        try:
            for path in paths:
                delete_run(path)
        finally:
            _tell_jobs([path for path in paths if not path.exists()], runs_folder)


def delete_comparison(out: Path, runs_folder: Path) -> None:
    """Only what it wrote itself, since its folder may also hold trained runs and the user's files."""
    jobs = [job for job in jobs_of(ComparisonRequest, runs_folder) if job.writes_to(out)]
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
    with _freeing_uploads(runs_folder):
        for job in jobs:
            job.forget()


def _is_old(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _UNUSED_SECONDS


def remove_unused_uploads(runs_folder: Path) -> None:
    for form in filter(_is_old, runs_folder.glob(f"{FORMS}/*.json")):
        form.unlink(missing_ok=True)
    for upload in _unneeded(set(filter(_is_old, runs_folder.glob(f"{UPLOADS}/*"))), runs_folder):
        shutil.rmtree(upload, ignore_errors=True)
