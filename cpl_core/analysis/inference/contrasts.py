"""From pairs of rows in the table of scores to differences and verdicts. Seeds and folds take the same way."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import significance
from cpl_core.analysis.inference.significance import LEVEL, Estimate, Noise
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.scores.answers import Influences
from cpl_core.analysis.scores.measures import BLOCKS, geometry_influences, verdict_word

CANNOT_TELL, NO_DIFFERENCE = "cannot tell", "within the noise"
# Pairs of index labels of the scores: a row, and its partner on the same repeat and fold.
Contrast = Sequence[tuple[Hashable, Hashable]]
_FIGURES = ["difference", "ci_low", "ci_high", "p", "p_holm"]


def paired(ours: pd.DataFrame, theirs: pd.DataFrame) -> Contrast:
    """Of two parts of the scores, the rows that share their data set, repeat and fold."""

    def by_fold(rows: pd.DataFrame) -> dict[Hashable, Hashable]:
        return dict(
            zip(zip(rows["data"], rows["repeat"], rows["fold"], strict=True), rows.index, strict=True)
        )

    partners = by_fold(theirs)
    return [(label, partners[fold]) for fold, label in by_fold(ours).items() if fold in partners]


class _Difference(NamedTuple):
    mean: float
    # The fewest seeds or folds that a data set has.
    fits: int
    # None where it cannot be told.
    noise: Noise | None


class _Evidence:
    def __init__(self, scores: pd.DataFrame, metric: str, by_size: bool = False) -> None:
        self._metric, self._by_size = metric, by_size
        self._places = {label: place for place, label in enumerate(scores.index)}
        self._values = scores[metric].to_numpy(float)
        names = ["data", "repeat", "fold", "tested", "test_share", "answers", "runs"]
        self._rows = list(scores.reindex(columns=names).itertuples(index=False))
        self._influences = cache(self._influences_at)

    def _influences_at(self, place: int) -> Influences | None:
        row = self._rows[place]
        if self._metric not in METRICS:
            return geometry_influences(row.runs[0], self._metric) if len(row.runs) == 1 else None
        return None if pd.isna(row.answers) else row.answers.influences(self._metric)

    def _on_one_data_set(self, pairs: list[tuple[int, int]]) -> _Difference:
        ours, theirs = np.array(pairs).T
        gaps, rows = self._values[ours] - self._values[theirs], [self._rows[place] for place in ours]
        fits = np.unique([(row.repeat, row.fold) for row in rows], axis=0, return_inverse=True)[1].ravel()
        by_fit = np.bincount(fits, gaps) / np.bincount(fits)
        both = (map(self._influences, pair) for pair in pairs)
        pulls = [(one, other) for one, other in both if one and other]
        if len(pulls) == len(pairs):
            size = rows[0].tested / rows[0].test_share if self._metric in METRICS else BLOCKS
            noise: Noise | None = significance.sample_noise(gaps, fits, pulls, size)
        else:
            # Only a count has a least variance.
            tested = min(row.tested for row in rows) * (self._metric in METRICS.keys() - {"rps"})
            noise = significance.repeat_noise(by_fit, 1 / max(row.test_share for row in rows), tested)
        return _Difference(float(by_fit.mean()), len(by_fit), noise)

    def of(self, contrast: Contrast) -> _Difference:
        by_data = defaultdict[str, list[tuple[int, int]]](list)
        for row, against in contrast:
            pair = self._places[row], self._places[against]
            if not np.isnan(self._values[list(pair)]).any():
                by_data[self._rows[pair[0]].data].append(pair)
        if not by_data:
            return _Difference(np.nan, 0, None)
        means, counts, noises = zip(*map(self._on_one_data_set, by_data.values()), strict=True)
        firsts = [self._rows[pairs[0][0]] for pairs in by_data.values()]
        weights = np.array([max(1, row.tested / row.test_share) if self._by_size else 1.0 for row in firsts])
        noise = significance.pooled_noise(noises, weights) if all(noises) else None
        return _Difference(float(np.average(means, weights=weights)), min(counts), noise)


def paired_differences(
    scores: pd.DataFrame,
    contrasts: Sequence[Contrast],
    metric: str,
    beside: Collection[str] = (),
    by_size: bool = False,
    as_trained: bool = False,
) -> pd.DataFrame:
    """A row a contrast: difference, ci_low, ci_high, p, p_holm, verdict, and `by_samples` where those were judged.

    The contrasts are one family. One of a method in `beside` is there for reference, and is tested by itself. Several
    data sets count equally, or `by_size`. With `as_trained`, one seed gets an interval too, which is of that model.
    """
    found = list(map(_Evidence(scores, metric, by_size).of, contrasts))
    # One seed says nothing of the seeds' noise.
    noises = {
        place: noise if fits > 1 else noise._replace(fits_freedom=np.inf)
        for place, (_, fits, noise) in enumerate(found)
        if noise and (fits > 1 or as_trained)
    }
    apart = [place for place in noises if scores["method"][contrasts[place][0][0]] in beside]
    tested = dict[int, Estimate]()
    for family in ([place for place in noises if place not in apart], *([place] for place in apart)):
        tested |= zip(family, significance.estimates([noises[place] for place in family]), strict=True)
    rows = []
    for place, (mean, fits, _) in enumerate(found):
        if (estimate := tested.get(place)) is None:
            word = "" if not fits else CANNOT_TELL if fits > 1 else f"one pair: {CANNOT_TELL}"
            rows.append((mean, *[np.nan] * 4, word, False))
        else:
            word = verdict_word(mean, metric) if estimate.p_holm < LEVEL else NO_DIFFERENCE
            rows.append((*estimate, word, bool(np.isfinite(noises[place].fits_freedom))))
    types = dict.fromkeys(_FIGURES, "float") | {"verdict": "str", "by_samples": "bool"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def any_lower(scores: pd.DataFrame, contrasts: Sequence[Contrast]) -> bool:
    """Whether any contrast's MAE is lower by more than its samples' luck, however few the seeds.

    Without the samples' answers, fewer than three fits say too little of that, and the sign alone decides.
    """
    level = min(0.5, 2 * LEVEL / len(contrasts))
    for mean, fits, noise in map(_Evidence(scores, "mae").of, contrasts):
        needed = 0.0
        if noise and (fits > 2 or np.isfinite(noise.fits_freedom)):
            needed = significance.margin(noise._replace(fits=0, fits_freedom=np.inf), level)
        if mean < -needed:
            return True
    return False
