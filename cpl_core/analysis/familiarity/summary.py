"""A run's small summary of what it was trained on, and holding new samples against it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.familiarity.limits import MOST_KNOWN, Bounds, Region, Seen
from cpl_core.common.errors import listed
from cpl_core.data.dataset import Samples
from cpl_core.data.splits import TRAIN, VAL
from cpl_core.data.tables.encoding import ColumnCode
from cpl_core.runs.files import array_bytes
from cpl_core.runs.reader import reading

if TYPE_CHECKING:
    from cpl_core.training.inputs.feeds import Feed
    from cpl_core.training.plans import SeedPlan

_MOST_HELD_OUT, _ENOUGH_HELD_OUT = 2000, 200
_MOST_SUMMARISED = 2000
# With more, a rare category alone would lie far from everything.
_FEW_CATEGORIES = 12
_BLOCK, _BLOCK_VALUES = 2048, 2**22
_MOST_REASONS = 500
_FARTHEST = 1e4
_PARTS: dict[str, Any] = {"main": Region, "columns": Region, "bounds": Bounds, "seen": Seen}
# The runs of one feed share their summary, unless their splits differ.
_made: WeakKeyDictionary["Feed", dict[bytes, bytes]] = WeakKeyDictionary()


def _numbers(table: pd.DataFrame, codes: list[ColumnCode]) -> np.ndarray:
    """(n, columns of numbers)"""
    return table[[code.name for code in codes if code.categories is None]].to_numpy(np.float64)


def _described(table: pd.DataFrame, codes: list[ColumnCode]) -> tuple[np.ndarray, list[str]]:
    """(n, d): the standardised numbers, and the columns of a few categories. With the column of each of the d."""
    numeric = [code for code in codes if code.categories is None]
    few = [code for code in codes if 0 < len(code.categories or ()) <= _FEW_CATEGORIES]
    standard = (_numbers(table, codes) - [code.mean for code in numeric]) / [code.scale for code in numeric]
    parts = [
        np.nan_to_num(standard).clip(-_FARTHEST, _FARTHEST),
        *(code.encode(table[code.name]) for code in few),
    ]
    return np.hstack(parts), [code.name for code in numeric] + [
        code.name for code in few for _ in range(code.width)
    ]


def _is_new(column: pd.Series, code: ColumnCode) -> np.ndarray:
    return (column.notna() & ~column.isin(code.categories or ())).to_numpy()


@dataclass
class Marks:
    """(n,): which samples are unfamiliar; and for the first of those, by their places, why."""

    unfamiliar: np.ndarray
    reasons: dict[int, str] = field(default_factory=dict)

    def add(self, places: np.ndarray) -> list[int]:
        """Returns those that need a reason."""
        new = places[~self.unfamiliar[places]]
        self.unfamiliar[new] = True
        return [
            place
            for place in new[:_MOST_REASONS].tolist()
            if place < _MOST_REASONS or len(self.reasons) < _MOST_REASONS
        ]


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
    def fit(cls, plan: "SeedPlan", feed: "Feed", of_vote: bool = False) -> Self:
        """In a vote, other models trained on this one's validation set. Its summary holds no single sample."""
        samples, codes, summary = plan.dataset.samples, plan.shared_info.codes, cls()
        training, validation = (np.flatnonzero(plan.parts == part) for part in (TRAIN, VAL))
        known = kept_rows(training, _MOST_SUMMARISED if of_vote else MOST_KNOWN)
        held_out = kept_rows(validation, _MOST_HELD_OUT)
        # The other training samples are as new to the region, unless they share a unit with a known one.
        lacking, others = max(0, _ENOUGH_HELD_OUT - len(held_out)), np.setdiff1d(training, known)
        if (units := plan.units) is not None:
            others = others[~np.isin(units[others], units[known])]
        unknown = np.append(held_out, kept_rows(others, lacking))
        if not plan.shared_info.columns:
            summary.main = Region.fit(feed.descriptors(known), feed.descriptors(unknown), False, of_vote)
        if (table := samples.columns) is not None:
            numbers, apart = _numbers(table, codes)[training], table.iloc[held_out]
            scales = np.array([code.scale for code in codes if code.categories is None])
            summary.bounds = Bounds.fit(
                np.fmin.reduce(numbers), np.fmax.reduce(numbers), scales, _numbers(apart, codes)
            )
            if of_vote:
                summary.bounds = summary.bounds.around(
                    _numbers(table, codes)[np.append(training, validation)]
                )
            summary.is_closed = np.array(
                [
                    code.categories is not None
                    and apart[code.name].dropna().isin(table[code.name].iloc[training]).all()
                    for code in codes
                ]
            )
            if (described := _described(table.iloc[known], codes)[0]).size:
                summary.columns = Region.fit(
                    described, _described(table.iloc[unknown], codes)[0], True, of_vote
                )
        summary.seen = Seen.fit(
            plan.dataset.row_digests, (plan.parts == TRAIN) | of_vote, plan.parts == VAL, plan.parts == TRAIN
        )
        return summary

    def stored(self) -> bytes:
        parts = {name: vars(part) for name in _PARTS if (part := getattr(self, name))}
        return array_bytes(
            {f"{name}.{key}": array for name in parts for key, array in parts[name].items()}
            | {"is_closed": self.is_closed}
        )

    @classmethod
    def read(cls, file: Path) -> Self:
        with reading(file, "delete that file and run cpl calibrate"):
            arrays = load_file(file)
            parts = {
                name: {
                    key.partition(".")[2]: array
                    for key, array in arrays.items()
                    if key.startswith(f"{name}.")
                }
                for name in _PARTS
            }
            return cls(
                is_closed=arrays["is_closed"],
                **{name: _PARTS[name](**own) for name, own in parts.items() if own},
            )

    def mark(self, samples: Samples, codes: list[ColumnCode], feed: "Feed") -> Marks:
        marks, size = (
            Marks(np.zeros(count := len(samples.ids), bool)),
            min(_BLOCK, _BLOCK_VALUES // max(1, len(codes))),
        )
        for rows in np.split(np.arange(count), range(size, count, size)):
            if samples.columns is not None:
                self._mark_columns(samples.columns.iloc[rows[0] : rows[-1] + 1], codes, rows, marks)
            if self.main:
                noun = {"images": "image", "text": "text"}.get(samples.kind.name, "sample")
                far = marks.add(rows[self.main.nearest(feed.descriptors(rows))[0] > self.main.limit])
                marks.reasons |= dict.fromkeys(far, f"no training {noun} is like it")
        return marks

    def _mark_columns(
        self, table: pd.DataFrame, codes: list[ColumnCode], rows: np.ndarray, marks: Marks
    ) -> None:
        if bounds := self.bounds:
            numbers, names = _numbers(table, codes), [code.name for code in codes if code.categories is None]
            is_outside = (numbers < bounds.low) | (numbers > bounds.high)
            for row in marks.add(rows[is_outside.any(axis=1)]):
                marks.reasons[row] = "; ".join(
                    f"{names[place]!r} is {numbers[row - rows[0], place]:g}, and training had "
                    f"{bounds.least[place]:g} to {bounds.most[place]:g}"
                    for place in np.flatnonzero(is_outside[row - rows[0]])[:3]
                )
        for code in (code for code, is_closed in zip(codes, self.is_closed, strict=True) if is_closed):
            for row in marks.add(rows[_is_new(table[code.name], code)]):
                marks.reasons[row] = (
                    f"{code.name!r} is {table[code.name].iloc[row - rows[0]]!r}, which training never saw"
                )
        if self.columns:
            described, owners = _described(table, codes)
            for row in marks.add(rows[self.columns.nearest(described)[0] > self.columns.limit]):
                blame = pd.Series(self.columns.blame(described[row - rows[0]])).groupby(owners).sum()
                marks.reasons[row] = (
                    f"no training sample has such a combination, above all of {listed(blame.nlargest(2).index)}"
                )


def familiar_bytes(plan: "SeedPlan", feed: "Feed") -> bytes:
    made = _made.setdefault(feed, {})
    if (split := plan.parts.astype(np.int8).tobytes()) not in made:
        made[split] = Familiar.fit(plan, feed).stored()
    return made[split]
