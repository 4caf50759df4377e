"""A run's raters beside its layout: what the viewer draws of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.analysis.raters.agreement import closeness, disagreement
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import TRAIN
from cpl_core.runs.reader import Run

# A rater with fewer held-out samples among the tracked ones has thresholds that are mostly chance.
FEWEST_RATINGS = 20
MOST_RATERS = 12


@dataclass(frozen=True)
class RatersOfRun:
    """`names` are the raters whose thresholds can be told, from the strictest to the most lenient."""

    # (N, K): how many gave each grade to each tracked sample.
    votes: np.ndarray
    # (N,): how many grades apart two of its raters are. NaN where it has only one.
    disagreement: np.ndarray
    # (K, K), over all the data: row y is what another rater says where one says y. All 0 where no two met.
    confusion: np.ndarray
    # (T,): its overlap with Q, from 0 to 1.
    closeness: np.ndarray
    names: list[str]
    # (T, names, K - 1): where each passes to the next grade, as `places_on_path` counts. NaN where they never do.
    thresholds: np.ndarray


def places_on_path(features: np.ndarray, proxies: np.ndarray, cosine: bool) -> np.ndarray:
    """(N,): the nearest point on the path through the (K, D) proxies. Proxy k lies at k, and both ends run on."""
    if cosine:
        features, proxies = unit_rows(features), unit_rows(proxies)
    starts, steps = proxies[:-1].astype(np.float64), np.diff(proxies, axis=0).astype(np.float64)
    lengths = np.square(steps).sum(axis=1).clip(1e-24)
    along = features @ steps.T - (starts * steps).sum(axis=1)
    inside = (along / lengths).clip(0, 1)
    # Squared distances, less each sample's own squared length.
    to_starts = np.square(starts).sum(axis=1) - 2 * features @ starts.T
    distances = to_starts - 2 * inside * along + inside**2 * lengths
    nearest, rows = distances.argmin(axis=1), np.arange(len(features))
    low, high = np.where(nearest == 0, -np.inf, 0), np.where(nearest == len(steps) - 1, np.inf, 1)
    return nearest + (along / lengths)[rows, nearest].clip(low, high)


def rater_thresholds(
    ratings: Ratings, places: np.ndarray, n_classes: int, raters: Sequence[int]
) -> np.ndarray:
    """(raters, K - 1): where each passes from a grade to the next, for samples at (n,) `places` on an axis.

    As many of a rater's samples lie below a threshold as got the lower grades from them, so the axis must rise with the
    grade. NaN where a rater gave no grade on one side.
    """
    thresholds = np.full((len(raters), n_classes - 1), np.nan)
    for rater, row in zip(raters, thresholds, strict=True):
        own = ratings.raters == rater
        counts = ratings.counts[own].astype(int)
        ordered = np.sort(np.repeat(places[ratings.samples[own]], counts))
        lower = np.bincount(ratings.grades[own], counts, n_classes).cumsum()[:-1].astype(int)
        is_known = (lower > 0) & (lower < len(ordered))
        row[is_known] = (ordered[lower[is_known] - 1] + ordered[lower[is_known]]) / 2
    return thresholds


def raters_of(run: Run, indices: Sequence[int] | None = None) -> RatersOfRun | None:
    """At these snapshots, or at all. None where each sample has one label."""
    ratings, panel, n_classes = run.tracked.ratings, run.tracked.panel, len(run.info.classes)
    if ratings is None or panel is None:
        return None
    is_held_out, confusion = run.tracked.parts != TRAIN, np.array(panel.confusion)
    held_out = ratings[is_held_out]
    counts = np.bincount(held_out.raters + 1, held_out.counts, len(ratings.names) + 1)[1:]
    busiest = np.argsort(-counts, kind="stable")[:MOST_RATERS]
    busiest = busiest[counts[busiest] >= FEWEST_RATINGS]
    shown = sorted(busiest, key=lambda rater: panel.raters[rater].offset or 0)
    q, thresholds, cosine = [], [], run.info.similarity == "cosine"
    for index in range(len(run.epochs)) if indices is None else indices:
        stored = run.arrays(index, ("q", "features", "proxies") if shown else ("q",))
        q.append(stored["q"])
        if shown:
            places = places_on_path(stored["features"][is_held_out], stored["proxies"], cosine)
            thresholds.append(rater_thresholds(held_out, places, n_classes, shown))
    stacked = np.reshape(q, (-1, n_classes, n_classes))
    return RatersOfRun(
        ratings.votes(n_classes),
        disagreement(ratings),
        confusion,
        closeness(confusion, stacked) if confusion.any() else np.full(len(q), np.nan),
        [ratings.names[rater] for rater in shown],
        np.reshape(thresholds, (len(q), len(shown), n_classes - 1)),
    )
