"""Where a test's studies, comparisons and jobs work: in its own process, or on a small cluster."""

import threading
from concurrent.futures import Future
from contextlib import contextmanager

import pytest
from joblib.externals.loky.backend.reduction import dumps
from threadpoolctl import threadpool_limits

from cpl_core.experiments.workers import local
from cpl_core.jobs.queue import Queue
from cpl_core.jobs.worker import work_on
from tests.support.processes import stop_workers


class _Pool:
    def __init__(self, taken):
        self._taken = taken

    def submit(self, function, *arguments):
        # What a real worker is sent must survive pickling.
        dumps(arguments)
        self._taken += arguments[1] if function is local.take_task else []
        with threadpool_limits(1):
            (future := Future()).set_result(function(*arguments))
        return future

    def shutdown(self, wait, kill_workers):
        pass


@contextmanager
def working_here():
    """This process takes the tasks, which spares a worker's loading of PyTorch. Yields the list of their items."""
    import torch

    taken, threads = [], torch.get_num_threads()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "cpu_count", lambda: 1)
        patch.setattr(local, "_new_pool", lambda: _Pool(taken))
        try:
            yield taken
        finally:
            torch.set_num_threads(threads)


@contextmanager
def doing_jobs_here(runs, *lanes):
    """This process stands in for these lanes' workers. Yields a lock, and takes no job while that is held."""
    pause, stop = threading.Lock(), threading.Event()

    def serve(queue):
        # One that the app started for an earlier test would not pause.
        stop_workers(runs, queue.lane)
        with queue.lock(30):
            while not stop.wait(0.1):
                job = next((job for job in queue.jobs() if job.pending), None)
                if job and not pause.locked():
                    work_on(job)

    queues = [Queue(runs, lane) for lane in lanes]
    threads = [threading.Thread(target=serve, args=[queue], daemon=True) for queue in queues]
    for thread in threads:
        thread.start()
    yield pause
    stop.set()
    for job in (job for queue in queues for job in queue.jobs() if job.pending):
        job.cancel()
    for thread in threads:
        thread.join()


@contextmanager
def ray_cluster(*nodes):
    """Yields its address. `nodes` are each one's resources. Ray's monitors would only cost time."""
    cluster = pytest.importorskip("ray.cluster_utils").Cluster()
    bare = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
    try:
        for resources in nodes:
            cluster.add_node(node_ip_address="127.0.0.1", object_store_memory=80 * 2**20, **bare, **resources)
        yield cluster.address
    finally:
        cluster.shutdown()
