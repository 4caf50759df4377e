"""UMAP over the epochs: one full fit of the last snapshot, then backwards, each from its successor's picture.

Only held-out samples shape it. Tight clusters of training samples would draw them into clusters that they do not form.
"""

import math
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial

import joblib
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.analysis.snapshots import held_out_means
from cpl_core.common.locations import PACKAGE
from cpl_core.data.splits import TRAIN
from cpl_core.projections.alignment import lay_over
from cpl_core.projections.neighbours import Neighbourhoods, nearest, squared_distances
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings, read_umap, umap_path
from cpl_core.projections.umap_graph import first_picture, fuzzy_graph, kernel_constants, memberships
from cpl_core.runs.files import write_arrays
from cpl_core.runs.reader import Run, UnreadableRun, is_run
from cpl_core.watching import SILENT, Watcher

FEWEST_SAMPLES = 10
_PROXY_NEIGHBOURS = 5
# The sweeps and learning rate of the first descent, which are umap-learn's.
_FULL = (500, 1.0)
# How much trustworthiness may slip before a thorough descent, and that descent's sweeps and learning rate.
_SLACK = 0.008
_THOROUGH = (150, 0.3)
# A steady pull back to the last picture. It stops a point, or a cluster, from wandering where UMAP is indifferent.
_HOLD = 0.2
# Each holds two snapshots' distances in memory, and part of the work holds the interpreter.
_MOST_THREADS = 4
_REPORT_SECONDS = 0.2
_DESCENT = f"{__package__}.umap_descent"


def _changed_share(neighbours: np.ndarray, before: np.ndarray) -> float:
    return float(1 - (neighbours[:, :, None] == before[:, None, :]).any(axis=2).mean())


def _gentle(changed: float) -> tuple[int, float]:
    """The sweeps and the learning rate after that share of the neighbours has changed."""
    return round(12 + 70 * changed**2), 0.6 * changed**2


def _most_central(around: np.ndarray) -> np.ndarray:
    """(n, 2): one of each row of (n, k, 2) points."""
    spread = np.linalg.norm(around[:, :, None] - around[:, None], axis=3).sum(axis=2)
    return around[np.arange(len(around)), spread.argmin(axis=1)]


class MovingUmap:
    """Gives the picture of each (N, D) snapshot that it is shown, near to the one before.

    `check` is called often, and may raise to stop the work.
    """

    def __init__(
        self, settings: UmapSettings = DEFAULT_UMAP, check: Callable[[], None] = lambda: None
    ) -> None:
        # Not at the top, so that training need not load numba while another process compiles.
        from cpl_core.projections.umap_descent import descend

        self.settings, self._check = settings, check
        self._descended = partial(descend, kernel=kernel_constants(settings.min_dist), check=check)
        self._last: tuple[Neighbourhoods, np.ndarray] | None = None
        # The trustworthiness that the last thorough descent reached.
        self._standard = 0.0
        # Of the last call of `place`: the guests' nearest samples, the samples' points, and the guests'.
        self._placed: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def picture(self, features: np.ndarray) -> tuple[np.ndarray, float]:
        """(N, 2) points, and their trustworthiness."""
        near = Neighbourhoods(features, min(self.settings.neighbors, len(features) - 1), self._check)
        if self._last is None:
            graph = fuzzy_graph(near)
            points = self._descended(first_picture(features, graph), graph, *_FULL, hold=0)
            points -= points.mean(axis=0)
            trust = self._standard = near.trustworthiness(points)
        else:
            points, trust = self._follow(near, *self._last)
        self._last = near, points
        return points, trust

    def place(self, guests: np.ndarray, features: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(n, 2): other samples' (n, D) features in the picture `points` of `features`, which stays as it is.

        Each is drawn to its neighbours among those, and among the other guests.
        """
        count, size = min(self.settings.neighbors, len(features)) - 1, len(features) + len(guests)
        hosts, distances = nearest(squared_distances(guests, features), count)
        among = sparse.csr_array((len(guests), len(guests)))
        if len(guests) > count + 1:
            among = fuzzy_graph(Neighbourhoods(guests, count + 1, self._check))
        edges = sparse.hstack([memberships(hosts, distances, len(features)), among])
        graph = sparse.vstack([sparse.csr_array((len(features), size)), edges], "csr")
        if self._placed is None:
            jitter = np.random.default_rng(0).normal(0, 0.05, (len(guests), 2))
            start, descent = _most_central(points[hosts[:, :_PROXY_NEIGHBOURS]]) + jitter, (*_THOROUGH, 0.0)
        else:
            hosts_before, points_before, start = self._placed
            start = start + (points - points_before)[hosts_before].mean(axis=1)
            descent = (*_gentle(_changed_share(hosts, hosts_before)), _HOLD)
        placed = self._descended(np.vstack([points, start]), graph, *descent, len(points))[len(points) :]
        self._placed = hosts, points, placed
        return placed

    def _follow(
        self, near: Neighbourhoods, before: Neighbourhoods, start: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """A gentle descent, as long as the neighbours are new; a thorough one too where that falls behind.

        Gentle ones alone would show the untrained network with structure that it does not have.
        """
        changed = _changed_share(near.indices, before.indices)
        if changed == 0:
            return start, near.trustworthiness(start)
        graph = fuzzy_graph(near)

        def descended(points: np.ndarray, sweeps: int, rate: float) -> tuple[np.ndarray, float]:
            points = self._descended(points, graph, sweeps, rate, _HOLD)
            return lay_over(points, start).astype(np.float32), near.trustworthiness(points)

        points, trust = descended(start, *_gentle(changed))
        if trust < self._standard - _SLACK:
            thorough, self._standard = descended(points, *_THOROUGH)
            if self._standard > trust + _SLACK / 4:
                return thorough, self._standard
        self._standard = max(self._standard, trust)
        return points, trust


def place_proxies(proxies: np.ndarray, features: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(K, 2): each proxy lies on the most central of its nearest samples, never in a gap between two clusters."""
    return _most_central(points[nearest(squared_distances(proxies, features), _PROXY_NEIGHBOURS)[0]])


def _frames(
    snapshots: Iterable[dict[str, np.ndarray]], run: Run, settings: UmapSettings, check: Callable[[], None]
) -> Iterator[tuple]:
    moving, is_guest = MovingUmap(settings, check), run.tracked.parts == TRAIN
    is_guest &= (~is_guest).sum() >= FEWEST_SAMPLES
    for arrays in snapshots:
        features, proxies = arrays["features"], arrays["proxies"]
        if run.info.similarity == "cosine":
            features, proxies = unit_rows(features), unit_rows(proxies)
        if not run.info.has_proxies:
            proxies = held_out_means(features, run.tracked, len(proxies))
        # UMAP ignores scale, and squared distances of very large or small features would overflow float32.
        # A power of two changes no rounding, so the training samples have no say even there.
        scale = 2.0 ** math.frexp(max(float(np.abs(features).max()), 1e-30))[1]
        hosts, points = features[~is_guest] / scale, np.empty((len(features), 2), np.float32)
        picture, trust = moving.picture(hosts)
        points[~is_guest] = picture
        if is_guest.any():
            points[is_guest] = moving.place(features[is_guest] / scale, hosts, picture)
        yield points, place_proxies(proxies / scale, hosts, picture), trust


@contextmanager
def _unless_deleted(run: Run) -> Iterator[None]:
    """A run that was deleted meanwhile needs no picture."""
    try:
        yield
    except UnreadableRun:
        if is_run(run.path):
            raise


def _wanting(runs: Sequence[Run], settings: UmapSettings, watcher: Watcher) -> Iterator[Run]:
    for run in runs:
        if run.epochs and read_umap(run, settings) is None:
            with _unless_deleted(run):
                if len(run.tracked.rows) >= FEWEST_SAMPLES:
                    yield run
                else:
                    watcher.note(f"{run.path.name} gets no UMAP view, which needs {FEWEST_SAMPLES} samples.")


def project_runs(
    runs: Sequence[Run], settings: UmapSettings = DEFAULT_UMAP, watcher: Watcher = SILENT
) -> None:
    """Store the pictures of the runs that lack them. Threads share the runs; only the caller's calls `watcher`."""
    if not (wanting := list(_wanting(runs, settings, watcher))):
        return
    shares, stopping = dict.fromkeys(wanting, 0.0), threading.Event()

    def check() -> None:
        if stopping.is_set():
            raise CancelledError

    def pictures_of(run: Run) -> dict[str, np.ndarray]:
        backwards = (run.arrays(index, ("features", "proxies")) for index in reversed(range(len(run.epochs))))
        frames = []
        for frame in _frames(backwards, run, settings, check):
            frames.append(frame)
            shares[run] = len(frames) / len(run.epochs)
        stacks = (np.array(arrays, np.float32) for arrays in zip(*reversed(frames), strict=True))
        return dict(zip(("points", "proxies", "trustworthiness"), stacks, strict=True))

    watcher.progress("UMAP", 0, len(wanting))
    threads = min(joblib.cpu_count(), len(wanting), _MOST_THREADS)
    with threadpool_limits(1 if threads > 1 else None, "blas"), ThreadPoolExecutor(threads) as pool:
        try:
            pending = {pool.submit(pictures_of, run): run for run in wanting}
            while pending:
                for future in wait(pending, _REPORT_SECONDS, FIRST_COMPLETED).done:
                    run = pending.pop(future)
                    shares[run] = 1
                    with _unless_deleted(run):
                        # Writing would bring a deleted folder back, or put this picture into its successor.
                        if Run(run.path).info == run.info:
                            write_arrays(umap_path(run, settings), future.result())
                watcher.progress("UMAP", sum(shares.values()), len(wanting))
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def compiling_meanwhile(wanted: bool = True) -> Iterator[None]:
    """Fills numba's cache while the block runs. In a thread, compiling would take the interpreter from the block."""
    if not wanted or _DESCENT in sys.modules:
        yield
        return
    command = [sys.executable, "-c", f"import {_DESCENT} as descent; descent.compile_descent()"]
    # If it fails or is cut short, the first descent compiles for itself.
    with subprocess.Popen(command, cwd=PACKAGE.parent, stderr=subprocess.DEVNULL) as compiler:
        try:
            yield
        finally:
            compiler.kill()
