"""Grades to ordered classes. The order comes from numbers or from the user, never from the alphabet."""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from cpl_core.data.cells import number_name
from cpl_core.data.table_files import plain
from cpl_core.errors import UserError, listed
from cpl_core.limits import MAX_CLASSES

# A hyphen is a minus sign only where no word or number runs into it: "(-5, 0]" but not "10-20" or "grade-1".
_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d{1,2}(?!\d))")


class OrderNeeded(UserError):
    """The names do not order themselves. The Train page catches this and asks."""

    def __init__(self, found: list[str]) -> None:
        super().__init__(found)
        self.found = found

    def __str__(self) -> str:
        return (
            f"The order of these classes cannot be told from their names: {listed(self.found, MAX_CLASSES)}. "
            "List them from lowest to highest with --classes a,b,c."
        )


def split_names(text: str) -> tuple[str, ...]:
    """A comma-separated list. A comma inside brackets or quotes belongs to its name."""
    guarded = re.sub(r"[(\[][^()\[\]]*[)\]]", lambda bracket: bracket[0].replace(",", "\x1f"), plain(text))
    names = next(csv.reader([guarded], skipinitialspace=True), [])
    return tuple(name.replace("\x1f", ",").strip() for name in names if name.strip())


def order_by_numbers(names: Sequence[str]) -> list[str] | None:
    """The names in the order of the numbers that they carry, or None where that is no sure guide."""
    keys = {}
    for name in names:
        text = name if name[:1] in "([" else _DECIMAL_COMMA.sub(".", name)
        keys[name] = tuple(
            float(number.replace(",", "")) for number in _NUMBER.findall(text.replace("−", "-"))
        )
    if not all(keys.values()) or len(set(keys.values())) < len(names):
        return None
    ordered = sorted(names, key=keys.__getitem__)
    # "6 months" and "2 years" carry numbers too. Different words are safe only behind a running index.
    wordings = {"".join(filter(str.isalpha, name.casefold())).removesuffix("s") for name in names} - {""}
    indexed = all(name[0].isdigit() for name in names) and all(
        keys[high][0] - keys[low][0] == 1 for low, high in pairwise(ordered)
    )
    return ordered if len(wordings) <= 1 or indexed else None


def _key(name: str) -> str:
    """Equal for the spellings of one class: any letter case, and 3 or 3.0."""
    text = plain(name).casefold()
    return number_name(float(text.replace(",", "."))) if re.fullmatch(r"[+-]?\d+([.,]\d+)?", text) else text


def assign_classes(
    grades: pd.Series, order: Sequence[str] | None, bins: int | Sequence[float] | None, notes: list[str]
) -> tuple[list[str], np.ndarray]:
    """The class names from lowest to highest, and each sample's index among them."""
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


def _match(grades: pd.Series, order: Sequence[str] | None, notes: list[str]) -> tuple[list[str], np.ndarray]:
    numeric = pd.api.types.is_numeric_dtype(grades)
    codes, values = pd.factorize(grades)
    if len(values) > (MAX_CLASSES if numeric else 10 * MAX_CLASSES):
        raise UserError(
            f"The label has {len(values):,} different values; the limit is {MAX_CLASSES} classes. "
            "Check --label, or cut a continuous target with --bins 5."
        )
    names = [number_name(value) if numeric else plain(value) for value in values]
    # The commonest spelling of a class names it.
    spellings: dict[str, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        spellings.setdefault(_key(names[code]), names[code])
    if order is None:
        found = list(spellings.values())
        order = sorted(found, key=float) if numeric else order_by_numbers(found)
        if order is None:
            raise OrderNeeded(found)
        _note_gaps(order, notes)
    places = {_key(name): place for place, name in enumerate(order)}
    if len(places) < len(order):
        raise UserError(f"--classes names a class twice: {listed(order, MAX_CLASSES)}.")
    if strays := [name for key, name in spellings.items() if key not in places]:
        raise UserError(
            f"The data has {listed(strays)}, which --classes does not list. Add them, or mend those labels."
        )
    return [plain(name) for name in order], np.array([places[_key(name)] for name in names])[codes]


def _note_gaps(order: Sequence[str], notes: list[str]) -> None:
    numbers = [_NUMBER.findall(name) for name in order]
    if len(order) < 2 or any(len(found) != 1 for found in numbers):
        return
    steps = np.diff([float(found[0].replace(",", "")) for found in numbers])
    gaps = [
        f"{order[place]} and {order[place + 1]}"
        for place in np.flatnonzero(steps > 1.5 * steps.min()).tolist()
    ]
    if gaps:
        notes.append(
            f"The grades have a gap between {'; '.join(gaps[:6])}. Neighbouring classes count as one step apart; "
            "to keep a gap, list the missing grades in --classes too."
        )


def _cut(grades: pd.Series, bins: int | Sequence[float], notes: list[str]) -> tuple[list[str], np.ndarray]:
    numbers = pd.to_numeric(grades, errors="coerce")
    if numbers.isna().any():
        raise UserError(
            f"--bins needs a numeric target, but it holds {listed(grades[numbers.isna()].unique(), 3)}."
        )
    values = numbers.to_numpy(np.float64)
    if isinstance(bins, int):
        edges = np.unique(np.quantile(values, np.arange(1, bins) / bins, method="higher"))
        edges = edges[edges > values.min()] if (edges > values.min()).any() else np.unique(values)[1:2]
        if len(edges) + 1 < bins:
            notes.append(f"The target has so many ties that {bins} bins became {len(edges) + 1}.")
    else:
        edges = np.array(bins)
        if (np.diff(edges) <= 0).any():
            raise UserError(f"The edges in --bins must rise: {listed(bins)}.")
    if len(edges) == 0:
        raise UserError("--bins finds nothing to cut: the target has a single value, or no edge was given.")
    marks = [number_name(edge) for edge in edges]
    classes = [f"< {marks[0]}", *(f"[{low}, {high})" for low, high in pairwise(marks)), f"≥ {marks[-1]}"]
    return classes, np.searchsorted(edges, values, side="right")
