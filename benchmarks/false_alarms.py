"""How often equal methods are called different: python -m benchmarks.false_alarms [--data-sets 1000]

Each method is the same learner on its own, equally informative inputs, so none is better than another. Each
simulated data set goes through the product's folds or its seeds' splits, and its errors through the product's test.
"""

import argparse
from collections.abc import Callable
from itertools import product

import numpy as np

from cpl_core.analysis.significance import LEVEL, any_below_zero, family_p, mean_gap
from cpl_core.data.folds import deal_folds
from cpl_core.data.splits import TEST, TRAIN, split_samples

CLASSES, INPUTS = 5, 4
SEEDS = range(2, 11)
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
        alarms.append((family_p(list(gaps), corrected).min() < LEVEL, plain.min() < LEVEL))
    corrected_share, plain_share = np.mean(alarms, axis=0)
    return corrected_share, plain_share


def seed_errors(
    learner: Learner,
    rng: np.random.Generator,
    samples: int,
    signals: np.ndarray,
    is_split_fixed: bool = False,
) -> tuple[np.ndarray, np.ndarray, int, int]:
    """One data set, split as by ten seeds of `cpl train`. `signals` say how much each method's inputs tell.

    Gives the methods' (methods, 10) MAEs, the constant guess's (10,), and the sizes of a test and a training set.
    """
    labels = rng.integers(CLASSES, size=samples)
    inputs = signals[:, None, None] * labels[:, None] + rng.normal(size=(len(signals), samples, INPUTS))
    given = np.where(rng.permutation(samples) < 0.15 * samples, TEST, TRAIN) if is_split_fixed else None
    errors, guessed = [], []
    for seed in range(SEEDS[-1]):
        parts = split_samples(labels, seed, (0.15, 0.15), given=given)
        train, test = parts == TRAIN, parts == TEST
        predicted = learner(inputs[:, train], labels[train], inputs[:, test])
        errors.append(np.abs(predicted - labels[test]).mean(axis=1))
        guessed.append(np.abs(np.quantile(labels[train], 0.5, method="lower") - labels[test]).mean())
    return np.transpose(errors), np.array(guessed), int(test.sum()), int(train.sum())


def seed_alarms(
    learner: Learner, samples: int, signals: np.ndarray, data_sets: int, is_split_fixed: bool = False
) -> np.ndarray:
    """(3, 9), for 2 to 10 seeds, the share of data sets on which: some method differs from the first by the
    product's test; it does by a plain t; and some method is said to beat the constant guess."""
    rng, alarms = np.random.default_rng(0), np.zeros((3, len(SEEDS)))
    for _ in range(data_sets):
        errors, guessed, tested, trained = seed_errors(learner, rng, samples, signals, is_split_fixed)
        for place, count in enumerate(SEEDS):
            gaps, folds = (errors[1:] - errors[0])[:, :count], 1 + trained / tested
            corrected = family_p(list(gaps), np.array([mean_gap(own, folds, tested).p for own in gaps]))
            plain = min(mean_gap(own).p for own in gaps)
            beaten = any_below_zero(list((errors - guessed)[:, :count]), folds, tested)
            alarms[:, place] += beaten and corrected.min() < LEVEL, plain < LEVEL, beaten
    return alarms / data_sets


def _print_seeds(case: str, alarms: np.ndarray) -> None:
    print(case)
    for name, shares in zip(("this test", "a plain t", "beats the guess"), alarms, strict=True):
        print(f"  {name:16}", *(f"{share:6.1%}" for share in shares), flush=True)


def main(count: int) -> None:
    print("Eight methods over 2 to 10 seeds")
    for learner, signal, (samples, is_fixed) in product(
        (least_squares, nearest_neighbour), (0, 0.8), ((40, False), (200, False), (200, True))
    ):
        case = f"{learner.__name__}, signal {signal}, {samples} samples{', one fixed test set' * is_fixed}"
        _print_seeds(case, seed_alarms(learner, samples, np.full(8, signal), count, is_fixed))
    ahead = np.append(np.full(7, 0.4), 1.2)
    _print_seeds("least_squares, one method truly ahead", seed_alarms(least_squares, 600, ahead, count))
    for learner in (least_squares, nearest_neighbour):
        for methods, folds, repeats in ((2, 5, 1), (2, 5, 2), (13, 5, 2), (2, 3, 2), (2, 10, 5)):
            ours, plain = false_alarms(learner, methods, repeats, count, folds=folds)
            case = f"{learner.__name__}, {methods} methods, {repeats} × {folds} folds"
            print(f"{case}: {ours:.1%}; a plain t: {plain:.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=1000)
    main(parser.parse_args().data_sets)
