"""A data set's copies, the units that a split deals out, and what to tell the user of them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cpl_core.common.errors import counted, listed
from cpl_core.data.copies.names import named_copies
from cpl_core.data.copies.rows import row_copies
from cpl_core.data.copies.sets import each_in_a_group, firsts, is_large, merged, numbered, only
from cpl_core.data.copies.texts import text_copies
from cpl_core.data.samples import Samples
from cpl_core.data.splits import PARTS, SET_TITLES, TEST, TRAIN, UNUSED, VAL
from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.data.tensors import Tensors, same_draws

# Fewer cannot be dealt into folds, with some left to validate on.
_FEWEST_UNITS = 10
# A tensor with so few values may be a table's row, and so equal another by chance.
_MOST_ROW_VALUES = 64
_TOGETHER = "Copies stay together when the data is split."


@dataclass
class Copies:
    """`sets` and `units` are (n,), and None where each sample stands alone."""

    # Equal for a sample and its copies.
    sets: np.ndarray | None = None
    # What a split keeps whole: the user's groups, merged with the copies.
    units: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        """Of the samples that repeat another."""
        return 0 if self.sets is None else len(self.sets) - int(self.sets.max()) - 1

    @cached_property
    def digest(self) -> str | None:
        return None if self.sets is None else hashlib.sha256(self.sets.astype("<i8").data).hexdigest()[:16]

    def without_leaks(self, parts: np.ndarray, order: Sequence[int] = (TRAIN, VAL, TEST)) -> np.ndarray:
        """Copies that lie in several parts stay only in the first of those in `order`. The others become UNUSED."""
        if self.sets is None:
            return parts
        homes = np.full(len(parts), UNUSED)
        for part in reversed(order):
            homes[self.sets[parts == part]] = part
        return np.where(parts == homes[self.sets], parts, UNUSED)


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table.set_axis(tables[0].columns, axis=1) for table in tables], ignore_index=True)


def _equal_inputs(sources: Sequence[Samples], labels: np.ndarray) -> np.ndarray:
    inputs = [samples.inputs for samples in sources]
    if isinstance(first := inputs[0], pd.DataFrame):
        return row_copies(_stacked(inputs), labels)
    if isinstance(first, pd.Series):
        beside = [samples.beside for samples in sources if samples.beside is not None]
        return text_copies(pd.concat(inputs), labels, _stacked(beside) if beside else None)
    if isinstance(first, Tensors) and math.prod(first.shape) <= _MOST_ROW_VALUES:
        with same_draws():
            rows = np.concatenate([own.batch(range(len(own))) for own in inputs])
        return row_copies(pd.DataFrame(rows.reshape(len(rows), -1), dtype=float), labels)
    return numbered(np.concatenate([sources[0].kind.row_digests(own) for own in inputs]))


def copy_sets(sources: Sequence[Samples], labels: np.ndarray) -> np.ndarray:
    """(n,) for the samples of these sources, one after the other: equal for a sample and its copies."""
    sets = _equal_inputs(sources, labels)
    ids = pd.concat([f"{place}/" + samples.ids.astype("str") for place, samples in enumerate(sources)])
    # What stands for a good part of the data, with any grade, is a placeholder: a blank picture, or "No comment given".
    is_placeholder = is_large(sets)
    for large in np.flatnonzero(is_placeholder):
        is_placeholder[large] = np.bincount(own := labels[sets == large]).max() < 0.9 * len(own)
    return merged(only(sets, ~is_placeholder[sets]), named_copies(ids, labels))


def _leak_notes(samples: Samples, copies: Copies) -> list[str]:
    """Of a split of the user's own."""
    if samples.parts is None:
        return []
    kept = copies.without_leaks(samples.parts)
    fates = {VAL: "trains", TEST: "trains or validates"}
    return [
        f"Not scored in the {SET_TITLES[PARTS[part]]}: {counted(len(ids), 'sample')} with a copy that {fate}: "
        f"{listed(ids)}." + " None is left, so that set is cut from the training set." * (part not in kept)
        for part, fate in fates.items()
        if len(ids := samples.ids[(kept == UNUSED) & (samples.parts == part)])
    ]


def _among_groups(sets: np.ndarray, groups: np.ndarray, noun: str) -> Copies:
    units, count = merged(sets, own := each_in_a_group(groups)), len(sets)
    sizes = np.bincount(units)
    if len(sizes) > own.max() or (len(sizes) >= _FEWEST_UNITS and 2 * sizes.max() <= count):
        return Copies(sets, units, [_counted_copies(sets, noun, _TOGETHER)])
    is_shared = np.bincount(sets[firsts(numbered(sets, own))]) > 1
    if is_shared[sets].mean() > 0.5:
        fate = (
            f"Most lie in several groups, so they lie across the split too, and {FLATTER}. "
            "Without --group they stay together."
        )
        return Copies(None, groups, [_counted_copies(sets, noun, fate)])
    fate = "They link too many groups to stay together, so the copies of a held-out sample do not train."
    return Copies(sets, groups, [_counted_copies(sets, noun, fate)])


def _counted_copies(sets: np.ndarray, noun: str, fate: str) -> str:
    repeats = Copies(sets).count
    said = f"is a copy of another {noun}" if repeats == 1 else f"are copies of other {noun}s"
    return f"{counted(repeats, noun)} {said}. {fate}"


def find_copies(samples: Samples, labels: np.ndarray) -> Copies:
    sets, groups, noun = copy_sets([samples], labels), samples.groups, samples.kind.noun
    if (different := int(sets.max()) + 1) == len(sets):
        return Copies(units=groups)
    if different < _FEWEST_UNITS and 2 * different <= len(sets):
        few = f"The data has only {counted(different, f'different {noun}')}, which is too few to split."
        return Copies(units=groups, notes=[f"{few} Their copies lie across the split, and {FLATTER}."])
    if groups is None:
        copies = Copies(sets, sets, [_counted_copies(sets, noun, _TOGETHER)])
    else:
        copies = _among_groups(sets, groups, noun)
    copies.notes += _leak_notes(samples, copies)
    return copies
