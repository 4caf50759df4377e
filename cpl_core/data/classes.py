"""Grades to ordered classes. The order comes from numbers or from the user, never from the alphabet."""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_CLASSES
from cpl_core.data.class_order import NUMBER, order_by_numbers
from cpl_core.data.tables.markers import note_markers
from cpl_core.data.tables.names import distinct_names, name_key, number_name, places_among, plain

# More numbers than this, with hardly two samples each, are measurements and not grades.
_FEW_CLASSES = 12


class OrderNeeded(UserError):
    """The names do not order themselves. The Train page catches this and asks."""

    def __init__(self, found: list[str]) -> None:
        super().__init__(found)
        self.found = found

    def __str__(self) -> str:
        return (
            f"The order of these classes cannot be told from their names: {listed(self.found, MAX_CLASSES)}. "
            "List them from lowest to highest with --classes a,b,c. Leave out one that is no grade with --missing."
        )


def split_names(text: str) -> tuple[str, ...]:
    """A comma-separated list. A comma inside brackets or quotes belongs to its name."""
    guarded = re.sub(r"[(\[][^()\[\]]*[)\]]", lambda bracket: bracket[0].replace(",", "\x1f"), plain(text))
    names = next(csv.reader([guarded], skipinitialspace=True), [])
    return tuple(name.replace("\x1f", ",").strip() for name in names if name.strip())


def assign_classes(
    grades: pd.Series, order: Sequence[str] | None, bins: int | Sequence[float] | None, notes: list[str]
) -> tuple[list[str], np.ndarray]:
    """The class names from lowest to highest, and each sample's index among them."""
    if order is None and pd.api.types.is_numeric_dtype(numbers := _as_numbers(grades)):
        note_markers(numbers, None, notes)
    if bins is not None:
        classes, labels = _cut(grades, bins, notes)
        if order is not None and len(order) != len(classes):
            raise UserError(f"--bins makes {len(classes)} classes, but --classes names {len(order)}.")
        classes = list(order or classes)
    else:
        classes, labels = _match(grades, order, notes)
    if len(classes) > MAX_CLASSES:
        raise UserError(f"That makes {len(classes):,} classes; the limit is {MAX_CLASSES}.")
    counts = np.bincount(labels, minlength=len(classes))
    if np.count_nonzero(counts) < 2:
        raise UserError(f"Every sample is in class {classes[labels[0]]!r}. At least two classes are needed.")
    if empty := [name for name, count in zip(classes, counts, strict=True) if count == 0]:
        notes.append(f"No sample is in class {listed(empty)}. It keeps its place in the order.")
    if rare := [name for name, count in zip(classes, counts, strict=True) if 0 < count <= 2]:
        notes.append(
            f"Class {listed(rare)} has only one or two samples: too few to learn from or to test on."
        )
    return classes, labels


def _as_numbers(grades: pd.Series) -> pd.Series:
    """Where all are numbers, as folders' names can be."""
    numbers = pd.to_numeric(grades, errors="coerce")
    return numbers if numbers.notna().all() else grades


def _match(grades: pd.Series, order: Sequence[str] | None, notes: list[str]) -> tuple[list[str], np.ndarray]:
    numeric = pd.api.types.is_numeric_dtype(grades)
    values = grades.unique()
    if len(values) > (MAX_CLASSES if numeric else 10 * MAX_CLASSES):
        raise UserError(
            f"The label has {len(values):,} different values; the limit is {MAX_CLASSES} classes. "
            "Check --label, or cut a continuous target with --bins 5."
        )
    if (
        numeric
        and order is None
        and len(values) > max(_FEW_CLASSES, len(grades) / (5 if (values % 1).any() else 2))
    ):
        raise UserError(
            f"The label has {len(values):,} different values in {len(grades):,} samples: it looks continuous. "
            "Cut it with --bins 5, or check --label. To keep every value as a class, list them in --classes."
        )
    found = distinct_names(grades)
    if order is None:
        order = sorted(found, key=float) if numeric else order_by_numbers(found)
        if order is None:
            raise OrderNeeded(found)
        note_gaps(order, notes)
    known = set(map(name_key, order))
    if len(known) < len(order):
        raise UserError(f"--classes names a class twice: {listed(order, MAX_CLASSES)}.")
    if strays := [name for name in found if name_key(name) not in known]:
        raise UserError(
            f"The data has {listed(strays)}, which --classes does not list. Add them, or leave them out with --missing."
        )
    return [plain(name) for name in order], places_among(grades, order)


def note_gaps(order: Sequence[str], notes: list[str]) -> None:
    numbers = [NUMBER.findall(name) for name in order if "," not in name]
    if len(numbers) < max(2, len(order)) or any(len(found) != 1 for found in numbers):
        return
    steps = np.diff([float(found[0]) for found in numbers])
    places = np.flatnonzero(steps > 1.5 * steps.min()).tolist()
    if gaps := [f"{order[place]} and {order[place + 1]}" for place in places]:
        notes.append(
            f"The grades have a gap between {'; '.join(gaps[:6])}. Neighbouring classes count as one step apart; "
            "to keep a gap, list the missing grades in --classes too."
        )


def _even_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """The lowest value of each class but the first. A value that fills a whole bin is a class of its own."""
    starts, counts = np.unique(
        np.quantile(values, np.arange(bins) / bins, method="higher"), return_counts=True
    )
    if len(starts) == bins:
        return starts[1:]
    distinct = np.unique(values)
    is_tied = np.isin(distinct, starts[counts > 1])
    around_ties = distinct[1:][is_tied[1:] | is_tied[:-1]]
    ordered = np.sort(values)
    stretches = np.split(ordered, np.searchsorted(ordered, around_ties))
    sizes, most = np.array([(len(stretch), len(np.unique(stretch))) for stretch in stretches]).T
    # Each spare bin goes to the stretch whose bins are fullest.
    shares = np.ones(len(stretches), int)
    for _ in range(min(bins, len(distinct)) - len(stretches)):
        shares[np.argmax(sizes / shares * (shares < most))] += 1
    return np.sort(np.concatenate([around_ties, *map(_even_edges, stretches, shares)]))


def _cut(grades: pd.Series, bins: int | Sequence[float], notes: list[str]) -> tuple[list[str], np.ndarray]:
    numbers = pd.to_numeric(grades, errors="coerce")
    if numbers.isna().any():
        raise UserError(
            f"--bins needs a numeric target, but it holds {listed(grades[numbers.isna()].unique(), 3)}."
        )
    values = numbers.to_numpy(np.float64)
    if isinstance(bins, int):
        edges = _even_edges(values, bins)
        if len(edges) + 1 < bins:
            notes.append(f"The target has so few values that {bins} bins became {len(edges) + 1}.")
    else:
        edges = np.array(bins)
        if (np.diff(edges) <= 0).any():
            raise UserError(f"The edges in --bins must rise: {listed(bins)}.")
    if len(edges) == 0:
        raise UserError("--bins finds nothing to cut: the target has a single value, or no edge was given.")
    marks = [number_name(edge) for edge in edges]
    classes = [f"< {marks[0]}", *(f"[{low}, {high})" for low, high in pairwise(marks)), f"≥ {marks[-1]}"]
    return classes, np.searchsorted(edges, values, side="right")


def known_classes(grades: pd.Series, classes: Sequence[str], bins: object) -> np.ndarray:
    """Each grade's index among a run's classes, or -1. `bins` is the option that the run was trained with."""
    if bins is None:
        return places_among(grades, classes)
    # Edges that came from the data are known by the names that they gave the classes.
    named = [re.match(r"(?:\[|≥ )([^,]+)", name) for name in classes[1:]]
    if not isinstance(bins, list) and not all(named):
        return np.full(len(grades), -1)
    edges = bins if isinstance(bins, list) else [float(edge[1]) for edge in named if edge]
    values = pd.to_numeric(grades, errors="coerce").to_numpy(np.float64)
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))
