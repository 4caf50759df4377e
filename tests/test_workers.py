"""How work is shared out. Threads stand in for processes, and names for cards, unless a test is marked."""

import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from joblib.externals.loky import BrokenProcessPool

from cpl_core.common.errors import UserError
from cpl_core.experiments.study.task import study_work
from cpl_core.experiments.workers import local, sharing
from cpl_core.experiments.workers.backlog import Backlog
from cpl_core.experiments.workers.local import TRIES
from cpl_core.experiments.workers.sharing import share_out
from cpl_core.experiments.workers.threads import thread_limits, torch_threads
from cpl_core.experiments.workers.work import Work
from cpl_core.settings import DataSpec, TrainingRequest
from cpl_core.watching import NOTES, SILENT, Watcher
from tests.support.processes import wait_until
from tests.support.workers import ray_cluster

LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
PATIENCE = 30


def work_of(items, take=lambda item, device: device, device="auto"):
    """Each item is a task. Those called tree… need no device, and the last letter names their data."""
    return Work(
        "Working",
        len(items),
        device,
        Path("absent"),
        lambda workers: [[item] for item in items],
        lambda task, device, report: [(item, take(item, device)) for item in task],
        needs_device=lambda item: not item.startswith("tree"),
        cache_key=lambda item: item[-1],
    )


def done(work, workers=None, address=None, watcher=SILENT):
    return dict(share_out(work, workers, address, watcher))


class Listener(Watcher):
    def __init__(self):
        self.notes, self.done = [], []

    def note(self, text):
        self.notes.append(text)

    def progress(self, task, done, total):
        self.done.append((done, total))


@pytest.fixture(autouse=True)
def no_limits(monkeypatch):
    for name in LIMITS:
        monkeypatch.delenv(name, raising=False)


class Machine:
    """Has four cores. `deaths` holds, for each pool in turn, how many calls it answers before its process dies."""

    def __init__(self):
        self.devices, self.notes, self.deaths, self.pools, self.threads = ["cpu"], [], [], [], []

    def new_pool(self):
        self.pools.append(Pool(self.deaths.pop(0) if self.deaths else None))
        return self.pools[-1]


class Pool(ThreadPoolExecutor):
    def __init__(self, life):
        super().__init__(1)
        self.life, self.calls, self.devices = life, 0, set()

    def submit(self, function, *arguments):
        self.calls += 1
        if self.life is None or self.calls <= self.life:
            self.devices |= set(arguments[2:3])
            return super().submit(function, *arguments)
        if self.calls > 1:
            raise BrokenProcessPool
        (dying := Future()).set_exception(BrokenProcessPool())
        return dying

    def shutdown(self, wait, kill_workers):
        super().shutdown(wait)


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(local, "cpu_count", lambda: 4)
    monkeypatch.setattr(local, "_new_pool", machine.new_pool)
    monkeypatch.setattr(local, "_find_devices", lambda name: (machine.devices, machine.notes))
    monkeypatch.setattr("torch.set_num_threads", machine.threads.append)
    return machine


@pytest.mark.parametrize("deaths", [[0] * (TRIES - 1), [1] * 9], ids=["as it imports", "between calls"])
def test_a_worker_that_dies_outside_a_task_is_replaced(machine, deaths):
    machine.deaths += deaths
    assert done(work_of(["net a", "net b"]), 1) == {"net a": "cpu", "net b": "cpu"}


def test_workers_that_never_start_are_a_message(machine):
    machine.deaths += [0] * 99
    with pytest.raises(UserError, match=f"died {TRIES} times while they loaded PyTorch"):
        done(work_of(["net a", "net b"]), 2)
    assert len(machine.pools) == 2 * TRIES


def test_a_task_that_is_given_up_still_lets_the_cores_start(machine):
    machine.devices, machine.deaths = ["cuda:0"], [1] + [0] * TRIES
    results = done(work_of(["net a", "tree a"]), 1)
    assert results["tree a"] == "cpu" and f"died {TRIES} times" in results["net a"]


def test_trees_use_the_cores_while_a_network_uses_the_gpu(machine):
    machine.devices, together, started = ["cuda:0"], threading.Barrier(4, timeout=PATIENCE), []

    def take(item, device):
        started.append(item)
        if item != "net 1 a":
            together.wait()
        return device

    results = done(work_of(["net 1 a", "net 2 a", "tree 1 a", "tree 2 a", "tree 3 a"], take))
    assert [results[item] for item in sorted(results)] == ["cuda:0"] * 2 + ["cpu"] * 3
    assert started[0] == "net 1 a" and sorted(machine.threads) == [1, 1, 1, 4, 4]


@pytest.mark.parametrize(("workers", "cards"), [(1, 1), (2, 2), (None, 2)])
def test_workers_is_a_cap_and_no_process_holds_a_card_for_trees(machine, monkeypatch, workers, cards):
    machine.devices, at_once, wait = ["cuda:0", "cuda:1"], [], sharing.wait
    monkeypatch.setattr(
        sharing, "wait", lambda running, *rest: at_once.append(len(running)) or wait(running, *rest)
    )
    results = done(work_of([f"{kind} {place} a" for kind in ("net", "tree") for place in range(6)]), workers)
    assert len(results) == 12 and max(at_once) == (workers or 4)
    assert set(results.values()) == {"cpu", *machine.devices[:cards]}
    assert all(len(pool.devices) <= 1 for pool in machine.pools)


def test_small_work_shares_a_card_and_its_notes_are_told_once(machine):
    machine.devices, together, heard = ["cuda:0"], threading.Barrier(3, timeout=PATIENCE), Listener()
    work = work_of(
        [f"net {place} a" for place in range(3)], lambda item, device: (together.wait(), device)[1]
    )
    assert set(done(replace(work, per_card=3)).values()) == {"cuda:0"}
    work = work_of(["net a", "net b"], lambda item, device: NOTES.note("It runs plainly."))
    done(work, 1, watcher=heard)
    assert heard.notes == ["It runs plainly."]


@pytest.mark.parametrize(("seeds", "workers"), [(2, 1), (200, 4)])
def test_only_a_study_of_many_small_runs_shares_a_card(seeds, workers, table):
    asked = {"data": DataSpec(source=str(table)), "out": "absent", "methods": ["sord"]}
    requests = [TrainingRequest(seeds=[seed], **asked) for seed in range(seeds)]
    assert study_work(requests, "sharing", Path("absent"), 0).per_card == workers


def test_trees_wait_for_a_network_on_their_own_data():
    def items(queue):
        return [task.items[0] for task in queue]

    work = work_of(["net a", "tree a", "net b", "tree b", "tree c"])
    backlog = Backlog(work, 1, 4)
    assert items(backlog.for_gpus) == ["net a", "net b"] and items(backlog.for_cores) == ["tree c"]
    backlog.end(backlog.for_gpus.popleft())
    assert items(backlog.for_cores) == ["tree c", "tree a"]
    assert len(Backlog(work, 0, 4).for_cores) == 5


def test_an_unused_card_is_told_of_once(machine):
    machine.notes = ["A GPU goes unused."]
    done(work_of(["net a", "net b"]), watcher=(heard := Listener()))
    assert heard.notes == machine.notes


def test_the_progress_counts_a_task_that_is_under_way_and_leaves_no_file(machine, monkeypatch, tmp_path):
    monkeypatch.setattr(sharing, "_POLL_SECONDS", 0.01)
    heard = Listener()

    def take(task, device, report):
        report(0.5)
        wait_until(lambda: (2.5, 3) in heard.done, PATIENCE)
        return [(task[0], "")]

    done(replace(work_of(["net a"]), take=take, folder=tmp_path, done=2), watcher=heard)
    assert list(dict.fromkeys(heard.done)) == [(2, 3), (2.5, 3), (3, 3)] and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "kept", "for_torch"),
    [
        ((None, None, None), "1 1 1", None),
        (("1", None, None), "1 1 1", 1),
        (("3,2", None, None), "3,2 3 3", 3),
        (("4", "2", None), "4 2 4", 2),
        ((None, None, "2"), "1 1 2", None),
        (("", "0", "many"), "1 1 1", None),
    ],
)
def test_the_users_thread_limits_are_kept(machine, monkeypatch, given, kept, for_torch):
    for name, value in zip(LIMITS, given, strict=True):
        if value is not None:
            monkeypatch.setenv(name, value)
    assert [thread_limits()[name] for name in LIMITS] == kept.split() and torch_threads() == for_torch
    done(work_of(["net a"]), 1)
    assert machine.threads == [for_torch or 4]


def threads_seen(item, device):
    import torch

    return os.environ["OMP_NUM_THREADS"], torch.get_num_threads()


@pytest.mark.slow
def test_a_real_worker_is_killed_as_it_imports_and_keeps_the_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    submit, killed = local._Worker.submit, []

    def submit_and_kill(worker, *arguments):
        future = submit(worker, *arguments)
        if not killed:
            killed.extend(worker._pool._processes)
            os.kill(killed[0], signal.SIGTERM)
        return future

    monkeypatch.setattr(local._Worker, "submit", submit_and_kill)
    assert done(work_of(["net a"], threads_seen, "cpu"), 1) == {"net a": ("1", 1)}
    assert killed


@pytest.mark.cluster
def test_on_ray_trees_hold_no_gpu_networks_can_share_one_and_the_limit_is_kept(monkeypatch, tmp_path):
    def take(item, device):
        import ray
        import torch

        # Neither network ends before both have begun.
        (tmp_path / item).touch()
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("net*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        begun, threads = (
            len(list(tmp_path.glob("net*"))),
            (os.environ["OMP_NUM_THREADS"], torch.get_num_threads()),
        )
        return device, ray.get_gpu_ids(), begun, threads

    # Ray takes the count of GPUs on trust. Its node starts without the limit, which must travel with the work.
    with ray_cluster({"num_cpus": 2, "num_gpus": 1}) as address:
        monkeypatch.setenv("OMP_NUM_THREADS", "3")
        work = work_of(["tree a", "net 1 a", "net 2 a"], take, "cuda")
        results = done(replace(work, per_card=2), address=address)
    assert next(iter(results)).startswith("net") and results["tree a"] == ("cpu", [], 2, ("3", 3))
    assert results["net 1 a"] == results["net 2 a"] == ("cuda", [0], 2, ("3", 3))


def test_on_ray_no_card_can_be_named():
    with pytest.raises(UserError, match="Ray chooses"):
        done(work_of(["net a"], device="cuda:1"), address="none")
