"""Finding the labels in a user's batches, and the classes that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_CLASSES

LABEL_NAMES = ("labels", "label", "targets", "target", "y")
# The label that torch's losses pass over.
IGNORED = -100


def _entries(batch: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(batch, tuple | list):
        for place, value in enumerate(batch):
            yield from _entries(value, f"{name}.{place}" if name else str(place))
    elif hasattr(batch, "items") or is_dataclass(batch):
        for key, value in batch.items() if hasattr(batch, "items") else vars(batch).items():
            yield from _entries(value, f"{name}.{key}" if name else str(key))
    else:
        yield name, batch


def possible_labels(batch: Any) -> dict[str, Tensor]:
    """By key or position, (B,) copies of the entries that hold one number a sample."""
    return {
        name: torch.as_tensor(value).detach().flatten().clone()
        for name, value in _entries(batch)
        if (isinstance(value, Tensor) or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf"))
        and value.ndim
        and value.shape[1:] in ((), (1,))
    }


def label_entry(entries: Mapping[str, np.ndarray], asked: str | int | None) -> str:
    """Which of these holds the labels. Each is (n,), for the whole validation set."""
    if asked is not None:
        found = [name for name in entries if name == str(asked)]
    elif named := [name for usual in LABEL_NAMES for name in entries if name.rpartition(".")[2] == usual]:
        found = named[:1]
    elif len(entries) > 1:
        # Not an index, a weight or a constant.
        found = [
            name
            for name, values in entries.items()
            if are_whole(values) and 1 < len(np.unique(values)) <= min(MAX_CLASSES, len(values) - 1)
        ]
    else:
        found = list(entries)
    if len(found) != 1:
        raise UserError(
            f"The labels could be any of a batch's entries {listed(found or entries)}. Name one, with label=."
            if entries
            else "A batch holds no labels. They must be one number a sample."
        )
    return found[0]


def known_grades(labels: np.ndarray, training: np.ndarray | None) -> np.ndarray:
    """Sorted. The training set adds any that validation lacks, unless it blends its labels."""
    if training is not None and are_whole(training):
        # A negative one may mark a sample with no label.
        both = np.union1d(labels, training[training >= min(0, labels.min())])
        if len(both) <= MAX_CLASSES:
            return both
    return np.unique(labels)


def are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def are_indices(values: np.ndarray, count: int) -> bool:
    return are_whole(values) and values.min() >= 0 and values.max() < count


def class_values(grades: np.ndarray, count: int | None, names: Sequence[object] | None) -> np.ndarray | None:
    """(K,): the label of each class, from the sorted `grades` that were seen. None if they do not fit `count`."""
    if count is None:
        if not 2 <= len(grades) <= MAX_CLASSES:
            raise UserError(
                f"The labels must be 2 to {MAX_CLASSES} grades, but they take {len(grades):,} values."
            )
        return (
            np.arange(grades[-1] + 1) if grades[0] == 0 and are_indices(grades, 2 * len(grades)) else grades
        )
    if are_indices(grades, count):
        return np.arange(count)
    if names is not None:
        values = pd.to_numeric(pd.Series(list(names)), errors="coerce").to_numpy(float)
        if np.isin(grades, values).all():
            return values
    if len(grades) == count:
        return grades
    return np.arange(count) + 1 if are_indices(grades - 1, count) else None
