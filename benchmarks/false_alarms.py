"""How often equal methods are called different, and a true gap is found: python -m benchmarks.false_alarms

Each method is the same learner on its own, equally informative inputs, so none is better than another. Each
simulated data set goes through the product's folds or its seeds' splits, and its answers through the product's test.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np
from scipy.stats import ttest_1samp

from cpl_core.analysis.inference.significance import LEVEL, estimates, sample_noise
from cpl_core.analysis.scores.answers import Influences
from cpl_core.data.folds import deal_folds
from cpl_core.data.splits import TEST, TRAIN, split_samples

CLASSES, INPUTS, FOLDS = 5, 4, 5
# (methods, n, inputs) that train, their (n,) classes, and (methods, m, inputs) to predict, to (methods, m) classes.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def steady(known: np.ndarray, labels: np.ndarray, asked: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Least squares."""
    centre = known.mean(axis=1, keepdims=True)
    centred = known - centre
    slopes = np.linalg.solve(centred.mT @ centred, centred.mT @ (labels - labels.mean())[:, None])
    return np.rint(((asked - centre) @ slopes)[..., 0] + labels.mean()).clip(0, CLASSES - 1)


def unsteady(known: np.ndarray, labels: np.ndarray, asked: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """The nearest neighbour, which depends much on which samples train."""
    return labels[(np.square(known).sum(axis=2)[:, None] - 2 * asked @ known.mT).argmin(axis=2)]


def erratic(known: np.ndarray, labels: np.ndarray, asked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Least squares that depends much on its seed: each fit gives up to 80% of its answers at random."""
    predicted = steady(known, labels, asked, rng)
    is_lost = rng.random(predicted.shape) < rng.uniform(0, 0.8, (len(known), 1))
    return np.where(is_lost, rng.integers(CLASSES, size=predicted.shape), predicted)


@dataclass(frozen=True)
class Case:
    learner: Learner
    methods: int
    samples: int
    # Five folds, dealt `repeats` times; or so many seeds, each with its own split or all with one test set.
    split: Literal["folds", "seeds", "fixed"]
    repeats: int
    # Samples in a group, whose inputs are much alike.
    group: int = 1
    # How much the inputs tell, and how much more the last method's do.
    signal: float = 0.4
    ahead: float = 0.0


def _splits(
    case: Case, labels: np.ndarray, units: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The masks of the samples that train, and that test."""
    groups = units if case.group > 1 else None
    is_tested = rng.permutation(units.max() + 1)[units] < 0.15 * (units.max() + 1)
    given = np.where(is_tested, TEST, TRAIN) if case.split == "fixed" else None
    for _ in range(case.repeats):
        if case.split == "folds":
            dealt = deal_folds(labels, groups, FOLDS, rng)
            yield from ((dealt != fold, dealt == fold) for fold in range(FOLDS))
        else:
            parts = split_samples(labels, int(rng.integers(2**30)), (0.15, 0.15), groups, given)
            yield parts == TRAIN, parts == TEST


def _one_data_set(case: Case, rng: np.random.Generator) -> tuple[bool, bool, float]:
    units = np.arange(case.samples) // case.group
    labels = rng.integers(CLASSES, size=case.samples)[units]
    own, shared = rng.normal(size=(2, case.methods, case.samples, INPUTS))
    signals = case.signal + case.ahead * (np.arange(case.methods) == case.methods - 1)
    inputs = signals[:, None, None] * labels[:, None] + 0.6 * own + 0.8 * shared[:, units]
    maes, pulls = [], []
    for train, test in _splits(case, labels, units, rng):
        errors = np.abs(case.learner(inputs[:, train], labels[train], inputs[:, test], rng) - labels[test])
        maes.append(errors.mean(axis=1))
        pulls.append([Influences(np.flatnonzero(test), units[test], own - own.mean(), 1) for own in errors])
    gaps, size = (np.array(maes)[:, 1:] - np.array(maes)[:, :1]).T, int(train.sum() + test.sum())
    noises = [
        sample_noise(own, np.arange(len(own)), [(fit[method], fit[0]) for fit in pulls], size)
        for method, own in enumerate(gaps, start=1)
    ]
    counted = slice(-1 if case.ahead else 0, None)
    is_found = any(not own.low <= 0 <= own.high for own in estimates(noises)[counted])
    # Equal gaps have no variance, which the plain test cannot take.
    plain = ttest_1samp(gaps + 1e-6 * rng.normal(size=gaps.shape), 0, axis=1).pvalue[counted] < LEVEL
    return is_found, plain.any(), gaps[-1].mean()


def simulate(case: Case, data_sets: int) -> np.ndarray:
    """The share of data sets on which some method is called different from the first, or where one is `ahead`, that
    one; the same by a plain t test on the fits' means; and the last method's mean difference."""
    rng = np.random.default_rng(0)
    return np.mean([_one_data_set(case, rng) for _ in range(data_sets)], axis=0)


def equal_cases(learner: Learner) -> Iterator[Case]:
    usual = Case(learner, 2, 150, "folds", 2)
    for split, repeats in (("folds", 1), ("folds", 2), *product(("seeds", "fixed"), (2, 3, 10))):
        for samples in (40, 600):
            yield replace(usual, samples=samples, split=split, repeats=repeats)  # type: ignore[arg-type]
    yield from (replace(usual, methods=8), replace(usual, methods=30, samples=40, repeats=1))
    yield from (replace(usual, methods=8, split="seeds", repeats=5), Case(learner, 30, 600, "fixed", 2))
    yield from (replace(usual, group=5), Case(learner, 8, 600, "fixed", 5, group=5), replace(usual, signal=0))


TRUE_GAPS = (
    Case(steady, 30, 600, "folds", 2, ahead=0.195),
    Case(steady, 13, 600, "folds", 2, ahead=0.15),
    Case(steady, 2, 600, "folds", 2, ahead=0.095),
    Case(steady, 5, 600, "seeds", 5, ahead=0.195),
    Case(steady, 5, 600, "fixed", 5, ahead=0.195),
)


def main(data_sets: int) -> None:
    print(
        f"One share of {data_sets} data sets has a standard error of {np.sqrt(0.05 * 0.95 / data_sets):.1%} at 5%."
    )
    for case in (
        *(case for learner in (steady, unsteady, erratic) for case in equal_cases(learner)),
        *TRUE_GAPS,
    ):
        ours, plain, gap = simulate(case, data_sets)
        named = f"{case.learner.__name__}, {case.methods} methods, {case.samples} samples"
        named += f", {case.repeats} × {case.split}"
        named += f", groups of {case.group}" * (case.group > 1) + ", no signal" * (not case.signal)
        said = f"a gap of {-gap:.3f} is found on" if case.ahead else "false alarms on"
        print(f"{named}: {said} {ours:.1%}; by a plain t, {plain:.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=500)
    main(parser.parse_args().data_sets)
