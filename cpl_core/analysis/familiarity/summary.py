"""A run's small summary of what it was trained on, and holding new samples against it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.familiarity.limits import MOST_KNOWN, Bounds, Region, Seen
from cpl_core.common.errors import listed
from cpl_core.data.dataset import Dataset
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TRAIN, VAL
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.runs.files import array_bytes
from cpl_core.runs.reader import reading
from cpl_core.runs.schema import RunInfo

_MOST_HELD_OUT, _ENOUGH_HELD_OUT = 2000, 200
_MOST_SUMMARISED = 2000
# With more, a rare category alone would lie far from everything.
_FEW_CATEGORIES = 12
_BLOCK, _BLOCK_VALUES = 2048, 2**22
_MOST_REASONS = 500
_FARTHEST = 1e4
_PARTS: dict[str, Any] = {"main": Region, "columns": Region, "bounds": Bounds, "seen": Seen}
# From the places of n samples to (n, d) values that describe their images, texts or tensors.
Descriptors = Callable[[np.ndarray], np.ndarray]


def _numeric(codes: list[ColumnCode]) -> list[ColumnCode]:
    return [code for code in codes if code.categories is None]


def _numbers(table: pd.DataFrame, codes: list[ColumnCode]) -> np.ndarray:
    """(n, columns of numbers)"""
    return table[[code.name for code in _numeric(codes)]].to_numpy(np.float64)


def _described(table: pd.DataFrame, codes: list[ColumnCode]) -> tuple[np.ndarray, list[str]]:
    """(n, d): the standardised numbers, and the columns of a few categories. With the column of each of the d."""
    numeric, few = (
        _numeric(codes),
        [code for code in codes if 0 < len(code.categories or ()) <= _FEW_CATEGORIES],
    )
    standard = (_numbers(table, codes) - [code.mean for code in numeric]) / [code.scale for code in numeric]
    standard = np.nan_to_num(standard).clip(-_FARTHEST, _FARTHEST)
    owners = [code.name for code in numeric] + [code.name for code in few for _ in range(code.width)]
    return np.hstack([standard, *(code.encode(table[code.name]) for code in few)]), owners


def _is_closed(code: ColumnCode, table: pd.DataFrame, training: np.ndarray, held_out: np.ndarray) -> bool:
    if code.categories is None:
        return False
    column = table[code.name]
    # pandas converts the values that it is to look for one by one.
    return column.iloc[held_out].dropna().isin(column.iloc[training].unique()).all()


@dataclass
class Marks:
    """(n,): which samples are unfamiliar; and for the first of those, by their places, why."""

    unfamiliar: np.ndarray
    reasons: dict[int, str] = field(default_factory=dict)

    def add(self, places: np.ndarray) -> list[int]:
        """Returns those that need a reason."""
        new = places[~self.unfamiliar[places]]
        self.unfamiliar[new] = True
        first = new[:_MOST_REASONS]
        return (first if len(self.reasons) < _MOST_REASONS else first[first < _MOST_REASONS]).tolist()


@dataclass
class Familiar:
    """`main` is of the images, texts or tensors, and the next three are of any columns."""

    main: Region | None = None
    columns: Region | None = None
    bounds: Bounds | None = None
    # (columns,): whether a category that training never saw is unusual there.
    is_closed: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    seen: Seen | None = None

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        info: RunInfo,
        parts: np.ndarray,
        units: np.ndarray | None,
        descriptors: Descriptors,
        of_vote: bool,
    ) -> Self:
        """In a vote, other models trained on this one's validation set. Its summary holds no single sample."""
        samples, codes, summary = dataset.samples, info.codes, cls()
        training, validation = (np.flatnonzero(parts == part) for part in (TRAIN, VAL))
        known = kept_rows(training, _MOST_SUMMARISED if of_vote else MOST_KNOWN)
        held_out = kept_rows(validation, _MOST_HELD_OUT)
        # The other training samples are as new to the region, unless they share a unit with a known one.
        lacking, others = max(0, _ENOUGH_HELD_OUT - len(held_out)), np.setdiff1d(training, known)
        if units is not None:
            others = others[~np.isin(units[others], units[known])]
        unknown = np.append(held_out, kept_rows(others, lacking))
        if not info.columns:
            summary.main = Region.fit(descriptors(known), descriptors(unknown), False, of_vote)
        if (table := samples.columns) is not None:
            numbers, scales = _numbers(table, codes), np.array([code.scale for code in _numeric(codes)])
            summary.bounds = Bounds.fit(numbers[training], scales, numbers[held_out])
            if of_vote:
                summary.bounds = summary.bounds.around(numbers[np.append(training, validation)])
            summary.is_closed = np.array([_is_closed(code, table, training, held_out) for code in codes])
            if (described := _described(table.iloc[known], codes)[0]).size:
                unseen = _described(table.iloc[unknown], codes)[0]
                summary.columns = Region.fit(described, unseen, True, of_vote)
        trains = parts == TRAIN
        summary.seen = Seen.fit(dataset.row_digests, trains | of_vote, parts == VAL, trains)
        return summary

    def stored(self) -> bytes:
        parts = {name: vars(part) for name in _PARTS if (part := getattr(self, name))}
        arrays = {f"{name}.{key}": array for name in parts for key, array in parts[name].items()}
        return array_bytes(arrays | {"is_closed": self.is_closed})

    @classmethod
    def read(cls, file: Path) -> Self:
        with reading(file, "delete that file and run cpl calibrate"):
            arrays, parts = load_file(file), dict[str, Any]()
            for name, part in _PARTS.items():
                if own := [key for key in arrays if key.startswith(f"{name}.")]:
                    parts[name] = part(**{key.partition(".")[2]: arrays[key] for key in own})
            return cls(is_closed=arrays["is_closed"], **parts)

    def mark(self, samples: Samples, codes: list[ColumnCode], descriptors: Descriptors) -> Marks:
        count, size = len(samples.ids), min(_BLOCK, _BLOCK_VALUES // max(1, len(codes)))
        marks = Marks(np.zeros(count, bool))
        for rows in np.split(np.arange(count), range(size, count, size)):
            if samples.columns is not None:
                self._mark_columns(samples.columns.iloc[rows[0] : rows[-1] + 1], codes, rows, marks)
            if self.main:
                noun = {"images": "image", "text": "text"}.get(samples.kind.name, "sample")
                far = marks.add(rows[self.main.nearest(descriptors(rows))[0] > self.main.limit])
                marks.reasons |= dict.fromkeys(far, f"no training {noun} is like it")
        return marks

    def _mark_columns(
        self, table: pd.DataFrame, codes: list[ColumnCode], rows: np.ndarray, marks: Marks
    ) -> None:
        if bounds := self.bounds:
            numbers, names = _numbers(table, codes), [code.name for code in _numeric(codes)]
            is_outside = (numbers < bounds.low) | (numbers > bounds.high)
            for row in marks.add(rows[is_outside.any(axis=1)]):
                marks.reasons[row] = "; ".join(
                    f"{names[place]!r} is {numbers[row - rows[0], place]:g}, and training had "
                    f"{bounds.least[place]:g} to {bounds.most[place]:g}"
                    for place in np.flatnonzero(is_outside[row - rows[0]])[:3]
                )
        for code in (code for code, is_closed in zip(codes, self.is_closed, strict=True) if is_closed):
            column = table[code.name]
            for row in marks.add(rows[(column.notna() & ~column.isin(code.categories or ())).to_numpy()]):
                marks.reasons[row] = (
                    f"{code.name!r} is {column.iloc[row - rows[0]]!r}, which training never saw"
                )
        if self.columns:
            described, owners = _described(table, codes)
            for row in marks.add(rows[self.columns.nearest(described)[0] > self.columns.limit]):
                blame = pd.Series(self.columns.blame(described[row - rows[0]])).groupby(owners).sum()
                blamed = listed(blame.nlargest(2).index)
                marks.reasons[row] = f"no training sample has such a combination, above all of {blamed}"
