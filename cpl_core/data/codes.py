"""Grades that a container holds as codes, with their names apart. It has often numbered them by the alphabet."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.class_order import stored_order
from cpl_core.data.tables.names import name_key, number_name, plain


class Codes(dict[str, str]):
    """The classes' names by their codes, in the order of the codes."""

    @classmethod
    def of(cls, names: Sequence[object]) -> "Codes":
        return cls((str(code), plain(name)) for code, name in enumerate(names))

    @classmethod
    def fitting(cls, names: Any, labels: Collection[Any]) -> "Codes":
        """Of a list of the classes, if the `labels` are places in it, and not those classes themselves."""
        if np.ndim(names) != 1 or np.asarray(labels).dtype.kind not in "iuf":
            return cls()
        codes, found = cls.of(names), set(map(number_name, np.unique(np.asarray(labels)))) - {"-1"}
        return codes if found <= codes.keys() and not found <= set(map(name_key, codes.values())) else cls()

    def unless_among(self, classes: Sequence[str] | None) -> "Codes":
        """None of them where `classes`, the user's or a run's, are the codes themselves."""
        keys = set(map(name_key, classes or ()))
        return Codes() if keys <= self.keys() and not keys <= set(map(name_key, self.values())) else self

    def named(self, grades: pd.Series) -> pd.Series:
        if not self or not pd.api.types.is_numeric_dtype(grades):
            return grades
        codes = grades.map(number_name, na_action="ignore").astype("str")
        return codes.map(self).fillna(codes).astype("str")

    @property
    def order(self) -> tuple[str, ...]:
        """Empty where the codes do not tell it."""
        return stored_order(list(self.values()))

    @property
    def labels(self) -> dict[str, str]:
        """For taking a code in place of its name, which cannot be where names are codes too."""
        return {} if self.keys() & set(map(name_key, self.values())) else self


def dataset_codes(dataset: Any, labels: np.ndarray, rows: np.ndarray) -> Codes:
    """Those of a torch Dataset, or of the one that it wraps, if the (n,) `labels` of its `rows` are codes."""
    if hasattr(dataset, "cumulative_sizes"):
        return _joined_codes(dataset, labels, rows)
    if (classes := getattr(dataset, "classes", None)) is None:
        from torch.utils.data import Dataset

        inner = [own for own in getattr(dataset, "__dict__", {}).values() if isinstance(own, Dataset)]
        if len(inner) != 1:
            return Codes()
        rows = np.asarray(dataset.indices)[rows] if hasattr(dataset, "indices") else rows
        return dataset_codes(inner[0], labels, rows)
    if places := getattr(dataset, "class_to_idx", None):
        codes = Codes((str(places[name]), plain(name)) for name in sorted(places, key=places.get))
        # Codes that several names share, or that leave gaps, are grades which the user gave.
        codes = codes if list(codes) == list(map(str, range(len(places)))) else Codes()
    else:
        codes = Codes.fitting(classes, labels)
    # A target_transform or a wrapper may have put the user's own grades in their place.
    targets = np.asarray(getattr(dataset, "targets", ()))
    is_changed = len(targets) > rows.max() and not np.array_equal(targets[rows], labels)
    return Codes() if is_changed or not set(map(number_name, labels)) <= codes.keys() else codes


def _joined_codes(dataset: Any, labels: np.ndarray, rows: np.ndarray) -> Codes:
    starts = np.array([0, *dataset.cumulative_sizes])
    parts = np.searchsorted(starts, rows, side="right") - 1
    first, *others = (
        dataset_codes(dataset.datasets[part], labels[parts == part], rows[parts == part] - starts[part])
        for part in np.unique(parts)
    )
    for other in others:
        if first and other and first != other:
            raise UserError(
                f"The parts of the Dataset number different classes: {listed(first.values())} and "
                f"{listed(other.values())}. Give them the same classes."
            )
        first = first or other
    return first
