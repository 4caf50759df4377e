"""A worker or a command that is killed costs no work, here or on a cluster of two nodes."""

import subprocess
import sys
import threading
import time

import psutil
import pytest

from cpl_core import compare, find_runs, train
from cpl_core.experiments.comparison.folder import work_folder
from cpl_core.experiments.study.command import run_study
from cpl_core.experiments.study.plan import read_study
from tests.comparing.brief import BRIEF, FLAGS, PAIR
from tests.support.processes import ROOT, wait_until
from tests.support.runs import assert_same_run
from tests.support.samples import graded_table
from tests.support.workers import ray_cluster

pytestmark = pytest.mark.slow
LONG = """
methods = ["hard-linear", "coral"]
data = { source = "graded.csv" }
settings = { epochs = 24, batch_size = 8 }
"""


@pytest.fixture(scope="module")
def ray_address():
    with ray_cluster({"num_cpus": 1}, {"num_cpus": 1}) as address:
        yield address


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    graded_table().to_csv(data := tmp_path_factory.mktemp("unbroken") / "graded.csv", index=False)
    options = {"epochs": 24, "batch_size": 8, "device": "cpu", "umap": False}
    return train(data, data.parent, methods=["hard-linear", "coral"], **options)


def kill_a_writer(folder, killed):
    """Kills the descendant of this process that holds the lock of a run with some snapshots."""
    deadline = time.monotonic() + 120
    while not killed and time.monotonic() < deadline:
        locks = {
            str(run.path / "writer.lock")
            for run in find_runs(folder)[0]
            if len(run.epochs) > 3 and run.progress.status == "running"
        }
        for process in psutil.Process().children(recursive=True) if locks else ():
            try:
                if locks & {file.path for file in process.open_files()}:
                    process.kill()
                    return killed.append(process.pid)
            except psutil.Error:
                continue
        time.sleep(0.05)


@pytest.mark.parametrize("where", ["local", pytest.param("two Ray nodes", marks=pytest.mark.cluster)])
def test_a_killed_worker_costs_no_run(where, table, unbroken, tmp_path, request):
    address = None if where == "local" else request.getfixturevalue("ray_address")
    (tmp_path / "s.toml").write_text(LONG)
    killed = []
    killer = threading.Thread(target=kill_a_writer, args=(tmp_path / "out", killed), daemon=True)
    killer.start()
    outcomes = run_study(read_study(tmp_path / "s.toml"), tmp_path / "out", "cpu", workers=1, address=address)
    assert killed and [outcome.failure for outcome in outcomes] == ["", ""]
    for resumed, other in zip(find_runs(tmp_path / "out")[0], unbroken, strict=True):
        assert_same_run(resumed, other)


@pytest.mark.cluster
def test_a_killed_command_leaves_no_worker_and_ray_finishes_its_work(table, tmp_path, ray_address):
    out, asked = tmp_path / "out", [word for name in PAIR for word in ("--method", name)]
    words = [sys.executable, "-m", "cpl_core", "compare", table, "--out", out, "--workers", 1, *asked, *FLAGS]
    process = psutil.Popen(list(map(str, words)), cwd=ROOT, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: any(work_folder(out).glob("[!.]*.json")))
        workers = process.children()
    finally:
        process.kill()
    wait_until(
        lambda: all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)
    )
    finished = compare(table, out, methods=PAIR, address=ray_address, **BRIEF)
    assert len(finished.scores) == 6 and not finished.info.failures
