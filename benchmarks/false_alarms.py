"""How often `cpl compare` calls equal methods different: python -m benchmarks.false_alarms [--data-sets 1000]

Each method is the same learner on its own, equally informative inputs, so none is better than another. Each
simulated data set goes through the product's folds, and its errors through the product's test.
"""

import argparse
from collections.abc import Callable

import numpy as np

from cpl_core.analysis.significance import LEVEL, holm, mean_gap
from cpl_core.data.folds import deal_folds

CLASSES, INPUTS = 5, 4
# (methods, n, inputs) that train, their (n,) classes, and (methods, m, inputs) to predict, to (methods, m) classes.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def least_squares(known: np.ndarray, labels: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A steady learner."""
    centre = known.mean(axis=1, keepdims=True)
    slopes = np.linalg.pinv(known - centre) @ (labels - labels.mean())[:, None]
    return np.rint(((asked - centre) @ slopes)[..., 0] + labels.mean()).clip(0, CLASSES - 1)


def nearest_neighbour(known: np.ndarray, labels: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """One that depends much on which samples train."""
    return labels[(np.square(known).sum(axis=2)[:, None] - 2 * asked @ known.mT).argmin(axis=2)]


def false_alarms(
    learner: Learner, methods: int, repeats: int, data_sets: int, samples: int = 150, folds: int = 5
) -> tuple[float, float]:
    """The share of data sets on which some method differs from the first: by the product's test, and by a plain t."""
    rng, alarms = np.random.default_rng(0), []
    for _ in range(data_sets):
        labels = rng.integers(CLASSES, size=samples)
        inputs = 0.4 * labels[:, None] + rng.normal(size=(methods, samples, INPUTS))
        dealt = [deal_folds(labels, None, folds, rng) for _ in range(repeats)]
        errors = np.array(
            [
                np.abs(learner(inputs[:, ~test], labels[~test], inputs[:, test]) - labels[test]).mean(axis=1)
                for test in (places == fold for places in dealt for fold in range(folds))
            ]
        )
        gaps = (errors[:, 1:] - errors[:, :1]).T
        corrected, plain = (np.array([mean_gap(own, overlap).p for own in gaps]) for overlap in (folds, None))
        alarms.append((holm(corrected).min() < LEVEL, plain.min() < LEVEL))
    corrected_share, plain_share = np.mean(alarms, axis=0)
    return corrected_share, plain_share


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=1000)
    count = parser.parse_args().data_sets
    for learner in (least_squares, nearest_neighbour):
        for methods, folds, repeats in ((2, 5, 1), (2, 5, 2), (13, 5, 2), (2, 3, 2), (2, 10, 5)):
            ours, plain = false_alarms(learner, methods, repeats, count, folds=folds)
            case = f"{learner.__name__}, {methods} methods, {repeats} × {folds} folds"
            print(f"{case}: {ours:.1%}; a plain t: {plain:.1%}", flush=True)
