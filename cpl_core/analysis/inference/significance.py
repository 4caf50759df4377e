"""Whether a difference is more than noise, among many tested together. docs/reference/compare.md explains it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cpl_core.analysis.scores.answers import Influences

LEVEL = 0.05
# Without each sample's answer, more folds and seeds count for little, since they bring no new samples.
_MOST_FREEDOM = 4
# Of the allowance for shared training sets, a learner whose answers never change between fits still gets this much.
_LEAST_UNSTEADINESS = 0.4
# A method whose fits scatter more than so many times the usual counts as only that much in the others' noise.
_MOST_SCATTER = 10
_LEAST_P = 1e-12


class Noise(NamedTuple):
    """A mean difference, and two variances of it with their degrees of freedom.

    `samples` comes from which samples the data holds. `fits` comes from the scatter between seeds or folds, of which
    the samples alone would cause `by_chance`.
    """

    mean: float
    samples: float
    samples_freedom: float
    fits: float = 0.0
    by_chance: float = 0.0
    fits_freedom: float = np.inf


class Estimate(NamedTuple):
    """`p` is its own two-sided p-value, and `p_holm` that in its family. The interval holds 0 unless that is small."""

    mean: float
    low: float
    high: float
    p: float
    p_holm: float


def sample_noise(
    gaps: np.ndarray, fits: np.ndarray, pairs: Sequence[tuple[Influences, Influences]], size: float
) -> Noise:
    """Of the mean of (P,) paired `gaps`, on data of `size` samples. `fits` numbers each pair's seed or fold from 0."""
    count = fits.max() + 1
    weights = 1 / (count * np.bincount(fits)[fits])
    mean = float(weights @ gaps)
    sides = [side for pair in pairs for side in pair]
    lengths = np.array([len(side.values) for side in sides])
    # For each answer of each side: its fit, its share of that side's mean, and its pull on the difference.
    fit, share = np.repeat(np.repeat(fits, 2), lengths), np.repeat(np.repeat(weights, 2) / lengths, lengths)
    pulls = share * np.concatenate([own for ours, theirs in pairs for own in (ours.values, -theirs.values)])
    rows = np.unique(np.concatenate([side.rows for side in sides]), return_inverse=True)[1]
    units = np.unique(np.concatenate([side.units for side in sides]), return_inverse=True)[1]
    in_fit = np.unique(units * count + fit, return_inverse=True)[1]
    offsets = share / 2 * np.repeat(np.repeat(gaps - mean, 2), lengths)

    def squares(by: np.ndarray, values: np.ndarray) -> float:
        return float(np.square(np.bincount(by, values)).sum())

    # So many equal units would weigh as these do, over all fits and within one.
    effective, in_each = 1 / squares(units, share / 2), 1 / squares(in_fit, share / 2)
    samples = squares(units, pulls + offsets) * effective / max(effective - 1, 0.5)
    by_chance = squares(in_fit, pulls) * in_each / max(in_each - count, 0.5 * count)
    # A sample that tests one fit has trained the others. That can double the variance, and does so the more, the
    # more a unit's pull changes from fit to fit.
    tested, again = 1 / squares(rows, share / 2), in_each / effective - 1
    change = 1 - (samples / by_chance - 1) / again if again > 0.05 and by_chance else 1
    unsteadiness = np.clip(change * size / lengths.mean(), _LEAST_UNSTEADINESS, 1)
    # One more unit that differs, since a few samples can all agree by luck.
    samples += (sides[0].least / effective) ** 2
    scatter = np.bincount(fits, weights * gaps) * count
    by_fits = float(scatter.var(ddof=1) / count) if count > 1 else 0.0
    samples *= 1 + unsteadiness * tested / size
    return Noise(mean, samples, max(effective - 1, 1), by_fits, by_chance, count - 1)


def repeat_noise(gaps: np.ndarray, folds: float, tested: float = 0) -> Noise | None:
    """Of the mean of paired differences alone, each of which tested one in `folds` samples of the same data.

    They overlap, so the variance gets Nadeau and Bengio's (2003) correction. Errors are counted in whole classes, so
    gaps can be equal by luck. Three or more then get the least variance that `tested` samples allow, and two None.
    """
    if len(gaps) < 2:
        return None
    mean, variance = float(gaps.mean()), float(gaps.var(ddof=1))
    # Stored scores have six digits.
    if np.ptp(gaps) < 2e-6:
        if not tested or len(gaps) < 3:
            return None
        share = abs(mean) % 1
        variance = max(share * (1 - share), 1 / tested) / tested
    return Noise(mean, variance * (1 / len(gaps) + 1 / (folds - 1)), min(len(gaps) - 1, _MOST_FREEDOM))


def pooled_noise(noises: Sequence[Noise], weights: np.ndarray) -> Noise:
    """Of the weighted mean over independent data sets. The degrees of freedom are Satterthwaite's."""
    mean, samples, samples_freedom, fits, by_chance, fits_freedom = np.array(noises, float).T
    squares = np.square(shares := weights / weights.sum())

    def freedom(variances: np.ndarray, each: np.ndarray) -> float:
        spread = (np.square(squares * variances) / each).sum() if each.all() else 0
        return float((squares @ variances) ** 2 / spread if spread else each.min())

    return Noise(
        float(shares @ mean),
        float(squares @ samples),
        freedom(samples, samples_freedom),
        float(squares @ fits),
        float(squares @ by_chance),
        freedom(fits, fits_freedom),
    )


def margin(noise: Noise, level: float = LEVEL, usual: Noise | None = None, kin: int = 1) -> float:
    """Half the interval's width. Each variance has its own t, since two seeds say far less than their samples do.

    Seeds can agree by luck, so the fits scatter at least as is `usual` among `kin` differences from one control.
    """
    by_samples = stdtrit(noise.samples_freedom, level / 2) ** 2
    by_fits = stdtrit(noise.fits_freedom * 4 * kin / (kin + 3), level / 2) ** 2
    excess = max(by_fits * own.fits - by_samples * own.by_chance for own in (noise, usual or noise))
    return float(np.sqrt(by_samples * noise.samples + max(0, excess)))


def _usual(noises: Sequence[Noise]) -> Noise:
    both = np.array([(noise.fits, noise.by_chance) for noise in noises])
    fits, by_chance = np.minimum(both, _MOST_SCATTER * np.median(both, axis=0)).mean(axis=0)
    return Noise(0, 0, 0, fits, by_chance)


def _p_value(noise: Noise, usual: Noise | None, kin: int) -> float:
    from scipy.optimize import brentq

    def outside(log_level: float) -> float:
        return abs(noise.mean) - margin(noise, np.exp(log_level), usual, kin)

    ends = np.log([_LEAST_P, 1 - 1e-6])
    if outside(ends[1]) <= 0:
        return 1.0
    return _LEAST_P if outside(ends[0]) >= 0 else float(np.exp(brentq(outside, *ends, xtol=1e-9)))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted so that those under a level hold any false alarm with at most that chance (Holm 1979)."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def estimates(noises: Sequence[Noise]) -> list[Estimate]:
    """Of one family. The intervals are at the level where Holm's steps end, so they decide just as it does."""
    seeded = [noise for noise in noises if np.isfinite(noise.fits_freedom)]
    shared = [(_usual(seeded), len(seeded)) if noise in seeded else (None, 1) for noise in noises]
    p = np.array([_p_value(noise, *own) for noise, own in zip(noises, shared, strict=True)])
    adjusted = holm(p)
    level = LEVEL / max(1, int((adjusted >= LEVEL).sum()))
    margins = [margin(noise, level, *own) for noise, own in zip(noises, shared, strict=True)]
    return [
        Estimate(noise.mean, noise.mean - half, noise.mean + half, *both)
        for noise, half, *both in zip(noises, margins, p, adjusted, strict=True)
    ]


def mean_gap(values: np.ndarray, folds: float, tested: float = 0) -> Estimate:
    """Of one mean over folds. Its ends are NaN where they say nothing of the noise."""
    noise = repeat_noise(values, folds, tested)
    return estimates([noise])[0] if noise else Estimate(float(values.mean()), np.nan, np.nan, 1, 1)


def critical_difference(methods: int, data_sets: int) -> float:
    """Mean ranks that lie further apart than this differ, by Nemenyi's test (Demšar 2006)."""
    from scipy.stats import studentized_range

    spread = studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return float(spread * np.sqrt(methods * (methods + 1) / (6 * data_sets)))
