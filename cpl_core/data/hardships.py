"""Making a problem harder on purpose: a hidden class, fewer samples, wrong labels. The test set never changes."""

from collections.abc import Sequence

import numpy as np

from cpl_core.common.errors import UserError, unknown
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import TEST, TRAIN, UNUSED, VAL
from cpl_core.data.tables.names import name_key
from cpl_core.settings import Settings

# Each use of a seed has its own stream; training/schedule.py lists the others.
_KEEPING, _NOISE = 8, 9
_LEAST_VALIDATION = 10


def hidden_label(classes: Sequence[str], name: str | None) -> int | None:
    if name is None:
        return None
    places = {name_key(grade): place for place, grade in enumerate(classes)}
    if name_key(name) not in places:
        raise unknown("class to hide", name, classes)
    return places[name_key(name)]


def with_hardships(
    classes: Sequence[str], labels: np.ndarray, parts: np.ndarray, settings: Settings, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (n,) labels and parts that a run sees. A sample that is taken out has the part UNUSED."""
    labels, parts, hidden = labels.copy(), parts.copy(), hidden_label(classes, settings.hide_class)
    if hidden is not None:
        parts[(labels == hidden) & (parts != TEST)] = UNUSED
        if len(np.unique(labels[parts == TRAIN])) < 2 or VAL not in parts:
            raise UserError(
                f"Without class {classes[hidden]!r}, too little is left to train and validate on."
            )
    if settings.train_size:
        _keep_few(labels, parts, settings.train_size, seed)
    if settings.label_noise:
        others = np.array([label for label in range(len(classes)) if label != hidden])
        _move_labels(labels, parts, others, settings.label_noise, seed)
    return labels, parts


def ratings_as_seen(
    ratings: Ratings, classes: Sequence[str], labels: np.ndarray, parts: np.ndarray, settings: Settings
) -> Ratings:
    """For the `labels` and `parts` that `with_hardships` gave. A label that has moved takes its ratings along."""
    if settings.label_noise:
        moves = (labels - ratings.medians)[ratings.samples]
        ratings = ratings.regraded((ratings.grades + moves).clip(0, len(classes) - 1))
    if (hidden := hidden_label(classes, settings.hide_class)) is None:
        return ratings
    is_learned = np.isin(parts, (TRAIN, VAL)) & (labels != hidden)
    return ratings.where((ratings.grades != hidden) | ~is_learned[ratings.samples])


def _keep_few(labels: np.ndarray, parts: np.ndarray, size: int, seed: int) -> None:
    """The classes keep their proportions, and a smaller size keeps a subset of a larger one's samples."""
    training, validation = int((parts == TRAIN).sum()), int((parts == VAL).sum())
    if size > training:
        raise UserError(f"--train-size is {size:,}, but the training set has only {training:,} samples.")
    shuffle = np.random.default_rng([seed, _KEEPING]).permutation(len(labels))
    for part, kept in ((TRAIN, size), (VAL, max(_LEAST_VALIDATION, round(validation * size / training)))):
        rows = shuffle[parts[shuffle] == part]
        turns = np.empty(len(rows))
        for label in np.unique(labels[rows]):
            own = labels[rows] == label
            # Each class's first sample has turn 0, so even the rarest is kept.
            turns[own] = np.arange(own.sum()) / own.sum()
        parts[rows[np.argsort(turns, kind="stable")[kept:]]] = UNUSED


def _move_labels(labels: np.ndarray, parts: np.ndarray, allowed: np.ndarray, share: float, seed: int) -> None:
    """To the next allowed class up or down, as graders err. A larger share moves the same labels, and more."""
    rng = np.random.default_rng([seed, _NOISE])
    shuffle, steps = rng.permutation(len(labels)), rng.choice([-1, 1], len(labels))
    for part in (TRAIN, VAL):
        rows = shuffle[parts[shuffle] == part]
        moved = rows[: round(share * len(rows))]
        places = np.searchsorted(allowed, labels[moved]) + steps[moved]
        is_beyond = (places < 0) | (places == len(allowed))
        labels[moved] = allowed[np.where(is_beyond, places - 2 * steps[moved], places)]


def hardship_notes(settings: Settings) -> list[str]:
    hidden, size, noise = settings.hide_class, settings.train_size, settings.label_noise
    notes = {
        f"Class {hidden!r} is hidden from training and validation.": hidden is not None,
        f"Only {size} samples train, and the validation set shrinks in step.": size,
        f"{noise:.0%} of the training and validation labels are moved to a neighbouring class.": noise,
    }
    return [note for note, holds in notes.items() if holds]
