import psutil
import pytest

from cpl_core import DataSpec, Settings, UserError, find_runs
from cpl_core.jobs import worker
from cpl_core.jobs.queue import Job, JobState, Queue
from cpl_core.settings import TrainingRequest
from tests.processes import stop_workers, wait_until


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
    queue.submit(request_for(table, tmp_path / "out"))
    for _ in range(5):
        queue.revive()
    workers = [child for child in psutil.Process().children() if started_for(child, tmp_path)]
    for process in workers:
        process.kill()
    assert len(workers) == 1


def test_a_job_outlives_its_worker_and_can_be_cancelled_and_resumed(table, tmp_path):
    queue, request = Queue(tmp_path, "train"), request_for(table, tmp_path / "out", epochs=300, batch_size=8)

    def state(job):
        queue.revive()
        return queue.find(job.path.name).state

    try:
        job = queue.submit(request)
        assert queue.submit(request).path == job.path
        wait_until(lambda: state(job).share > 0)
        stop_workers(tmp_path)
        wait_until(lambda: state(job).attempts == 2 and state(job).task == "Training")
        job.cancel()
        wait_until(lambda: state(job).status == "cancelled")
        assert find_runs(tmp_path, check=True)[0][0].status == "interrupted"
        wrong, resumed = queue.submit(request_for(tmp_path / "absent.csv", tmp_path)), queue.resume(job)
        wait_until(lambda: state(resumed).status == "done")
        assert find_runs(tmp_path)[0][0].epochs[-1] == 300 and "no file or folder" in state(wrong).error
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
