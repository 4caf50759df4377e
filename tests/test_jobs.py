import json
import os
import shutil
import threading
import time
from itertools import count

import psutil
import pytest

from cpl_core import DataSpec, Settings, UserError, compare, find_runs, train
from cpl_core.common.locations import DEMOS
from cpl_core.experiments.comparison.folder import share_done, stored_request
from cpl_core.jobs import worker
from cpl_core.jobs.queue import Job, JobState, Queue
from cpl_core.jobs.tidying import delete_comparison, delete_runs, remove_unused_uploads
from cpl_core.projections import umap_fit
from cpl_core.projections.umap_cache import read_umap
from cpl_core.runs.manage import delete_run
from cpl_core.runs.schema import snapshot_name
from cpl_core.settings import TrainingRequest
from cpl_core.watching import Watcher
from tests.support.processes import stop_workers, wait_until
from tests.support.workers import working_here


def request_for(table, out, **settings):
    return TrainingRequest(
        data=DataSpec(source=str(table)),
        out=str(out),
        methods=("hard-linear",),
        settings=Settings(**settings),
        umap=False,
    )


def started_for(process, runs_folder):
    return process.status() != psutil.STATUS_ZOMBIE and str(runs_folder) in process.cmdline()


def test_polling_starts_no_second_worker_while_the_first_is_starting(table, tmp_path):
    queue = Queue(tmp_path, "train")
    job = queue.submit(request_for(table, tmp_path / "out"))
    for _ in range(5):
        assert job.poll()
    workers = [child for child in psutil.Process().children() if started_for(child, tmp_path)]
    for process in workers:
        process.kill()
    assert len(workers) == 1


@pytest.mark.slow
def test_a_job_outlives_its_worker_and_can_be_cancelled_and_resumed(table, tmp_path):
    queue, request = Queue(tmp_path, "train"), request_for(table, tmp_path / "out", epochs=150, batch_size=8)

    def state(job):
        job.poll()
        return job.state

    try:
        job = queue.submit(request)
        assert queue.submit(request).path == job.path
        wait_until(lambda: state(job).share > 0)
        stop_workers(tmp_path)
        wait_until(lambda: state(job).attempts == 2 and state(job).task == "Training")
        job.cancel()
        wait_until(lambda: state(job).status == "cancelled")
        assert find_runs(tmp_path, check=True)[0][0].status == "interrupted"
        wrong = queue.submit(request_for(tmp_path / "absent.csv", tmp_path))
        job.resume()
        wait_until(lambda: state(job).status == "done" and state(wrong).error)
        assert find_runs(tmp_path)[0][0].epochs[-1] == 150 and "no file or folder" in state(wrong).error
    finally:
        stop_workers(tmp_path)


def test_a_job_that_keeps_killing_its_worker_is_given_up(table, tmp_path):
    job = Job(
        tmp_path,
        JobState(request=request_for(table, tmp_path), status="running", attempts=worker.MOST_ATTEMPTS),
    )
    worker.work_on(job)
    assert job.status == "failed" and "died" in job.state.error


def test_read_only_mode_takes_no_job(table, tmp_path, monkeypatch):
    monkeypatch.setenv("CPL_READ_ONLY", "1")
    with pytest.raises(UserError, match="read-only"):
        Queue(tmp_path, "train").submit(request_for(table, tmp_path))
    assert not (tmp_path / ".jobs").exists()


def test_a_job_outlasts_the_deletion_of_a_run_that_it_has_finished(table, tmp_path, monkeypatch):
    class Deleter(Watcher):
        def training(self, run, share, done, total):
            if run == "coral-seed0" and (tmp_path / "sord-seed0").exists():
                delete_run(tmp_path / "sord-seed0")

        def progress(self, task, done, total):
            if task == "UMAP" and (tmp_path / "coral-seed0").exists():
                delete_run(tmp_path / "coral-seed0")

    def frames(snapshots, *_):
        return ((arrays["features"][:, :2], arrays["proxies"][:, :2], 1) for arrays in snapshots)

    monkeypatch.setattr(umap_fit, "_frames", frames)
    train(table, tmp_path, methods=["sord", "coral", "corn"], epochs=1, stack=1, watcher=Deleter())
    (left,), broken = find_runs(tmp_path)
    assert read_umap(left) and not broken and not (tmp_path / "coral-seed0").exists()


def demos_without_umap(folder):
    for name in ("hard-linear-seed0", "upl-cosine-seed0"):
        shutil.copytree(DEMOS / "spiral" / name, folder / name, ignore=shutil.ignore_patterns("projections"))
    return find_runs(folder)[0]


def test_umap_brings_no_deleted_run_back_and_reports_a_damaged_one(tmp_path, monkeypatch):
    deleted, damaged = demos_without_umap(tmp_path)

    def frames(snapshots, *_):
        flat = [(arrays["features"], arrays["proxies"], 1) for arrays in snapshots]
        delete_run(deleted.path)
        return flat

    monkeypatch.setattr(umap_fit, "_frames", frames)
    umap_fit.project_runs([deleted])
    assert not deleted.path.exists()
    (damaged.path / snapshot_name(1)).unlink()
    with pytest.raises(UserError, match="is missing"):
        umap_fit.project_runs([deleted, damaged])


@pytest.mark.parametrize("stop", [KeyboardInterrupt, worker.Cancelled])
def test_umap_stops_in_the_middle_of_a_descent_and_leaves_nothing(stop, tmp_path, monkeypatch):
    runs, sweeps, threads = demos_without_umap(tmp_path), count(), set()

    def sweep(*_):
        threads.add(threading.current_thread())
        next(sweeps)
        time.sleep(0.001)

    class Stopper(Watcher):
        def progress(self, task, done, total):
            if threads:
                raise stop

    monkeypatch.setattr(umap_fit, "_FULL", (30_000, 1.0))
    monkeypatch.setattr("cpl_core.projections.umap_descent._sweep", sweep)
    with pytest.raises(stop):
        umap_fit.project_runs(runs, watcher=Stopper())
    assert next(sweeps) < 30_000 and not any(thread.is_alive() for thread in threads)
    assert not any(map(read_umap, runs))


def test_a_new_stage_shows_at_once_without_the_last_ones_time(table, tmp_path):
    job = Job(tmp_path, JobState(request=request_for(table, tmp_path), seconds_left=0))
    watcher = worker.JobWatcher(job)
    watcher.training("a run", 0.98, 0.98, 1)
    watcher.progress("UMAP", 0, 1)
    saved = JobState.model_validate_json((tmp_path / "job.json").read_bytes())
    assert (saved.task, saved.share, saved.seconds_left) == ("UMAP", 0, None)


def test_an_upload_goes_with_the_last_run_that_uses_it_or_after_a_day_unused(table, tmp_path):
    used, unused, fresh = (tmp_path / "runs" / ".uploads" / name for name in ("used", "unused", "fresh"))
    for folder in (used, unused, fresh):
        folder.mkdir(parents=True)
        shutil.copy(table, folder)
    runs = train(
        used / table.name, tmp_path / "runs" / "out", methods=["sord", "coral"], epochs=1, umap=False
    )
    request = request_for(used / table.name, tmp_path / "runs" / "out")
    Job(tmp_path / "runs" / ".jobs" / "train" / "1", JobState(request=request, status="done")).save()
    for folder in (used, unused):
        os.utime(folder, (0, 0))
    remove_unused_uploads(tmp_path / "runs")
    delete_runs([runs[0].path], tmp_path / "runs")
    assert (used.exists(), unused.exists()) == (True, False)
    delete_runs([runs[1].path], tmp_path / "runs")
    assert (used.exists(), fresh.exists()) == (False, True) and not Queue(tmp_path / "runs", "train").jobs()


@pytest.mark.slow
@working_here()
def test_a_comparison_is_resumed_without_code_from_its_folder_and_deleted_alone(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    protocol = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1, "epochs": 1}
    compare(table.name, out := tmp_path / "both", methods=["sord"], workers=1, **protocol)
    assert share_done(out) == 1 and stored_request(out).data[0].source == str(table)
    asked = json.loads((file := out / ".work" / ".asked.json").read_text())
    for code in ({"methods": ["a.py:B"]}, {"control": "a.py:B"}, {"sweep": {"backbone": ["a.py:b"]}}):
        file.write_text(json.dumps(asked | {"request": asked["request"] | code}))
        assert stored_request(out) is None
    (trained,) = train(table, out / "runs", methods=["coral"], epochs=1, umap=False)
    delete_comparison(out, tmp_path)
    assert [*out.glob("*"), *out.glob("*/*")] == [out / "runs", trained.path] and table.exists()
