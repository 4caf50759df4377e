"""How a table's columns go with its grades, which tells ratings and their summaries from inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cpl_core.data.class_order import order_by_numbers
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.names import name_key

FEWEST_ROWS = 20
# Of the rows, where a rule is to hold for all but a few corrections.
_NEARLY_ALL = 0.97


def _correlation(one: pd.Series, other: pd.Series) -> float:
    both = one.notna() & other.notna()
    return float(one[both].corr(other[both])) if min(one[both].nunique(), other[both].nunique()) > 1 else 0.0


def _central(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (rows, grades) counts, two such masks: of each row's commonest grades, and of its medians."""
    sums = counts.sum(axis=1, keepdims=True)
    return counts == counts.max(axis=1, keepdims=True), abs(
        2 * counts.cumsum(axis=1) - counts - sums
    ) <= counts


@dataclass
class Evidence:
    """Some rows of a table, and the entries of their grades."""

    cells: CellReader
    entries: pd.DataFrame

    def __post_init__(self) -> None:
        self._keys: dict[str, pd.Series] = {}

    def keys(self, name: str) -> pd.Series:
        """A column's cells, each in one spelling."""
        if name not in self._keys:
            words = self.cells.words(name)
            self._keys[name] = words.map({word: name_key(word) for word in words.dropna().unique()})
        return self._keys[name]

    def numbers(self, name: str) -> pd.Series:
        if self.cells.holds_numbers(name):
            return self.cells.numbers(name)
        words = self.cells.words(name).str.lower().str.replace(",", ".").replace({"true": "1", "false": "0"})
        return pd.to_numeric(words, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)

    @cached_property
    def votes(self) -> pd.DataFrame:
        """(rows, grades)"""
        keys = self.entries["grade"].astype("str").map(name_key).to_numpy()
        rows = self.cells.table.index.get_indexer(self.entries.index)
        counts = self.entries["count"].groupby([rows, keys]).sum()
        return counts.unstack(fill_value=0).set_axis(self.cells.table.index)

    @cached_property
    def values(self) -> pd.Series:
        """(grades,): as numbers, or NaN."""
        return pd.to_numeric(self.votes.columns.to_series(), errors="coerce")

    @cached_property
    def mean(self) -> pd.Series:
        """NaN where the grades are words."""
        return self.votes @ self.values / self.votes.sum(axis=1)

    def agreement(self, name: str) -> float:
        """Cohen's kappa between a column and a rating."""
        filled = self.keys(name).dropna()
        said = filled.to_numpy(object)[:, None] == self.votes.columns.to_numpy(object)
        shares = self.votes.div(self.votes.sum(axis=1), axis=0).loc[filled.index].to_numpy()
        by_chance = said.mean(axis=0) @ shares.mean(axis=0)
        return float(((said * shares).sum(axis=1).mean() - by_chance) / max(1 - by_chance, 1e-9))

    def holds_grades(self, name: str) -> bool:
        """Whether a column is on the grades' scale, and goes with them."""
        if self.cells.table[name].count() < FEWEST_ROWS / 2:
            return False
        if self.values.isna().any():
            is_known = self.keys(name).dropna().isin(self.votes.columns)
            return is_known.mean() > 0.8 and self.agreement(name) > 0.1
        numbers, low, high = self.numbers(name).dropna().to_numpy(), self.values.min(), self.values.max()
        inside = numbers[(low - 1 <= numbers) & (numbers <= high + 1) & (numbers % 0.5 == 0)]
        is_on_scale = len(inside) > 0.8 * len(numbers) and np.ptp(inside) >= (high - low) / 2
        return bool(is_on_scale) and _correlation(self.numbers(name), self.mean) > 0.2

    def give_the_label(self, names: list[str]) -> bool:
        """Whether it is the commonest, the median or the mean of these columns, and no copy of one."""
        if len(names) < 2:
            return False
        cells, label = pd.concat(map(self.keys, names), axis=1), self.votes.idxmax(axis=1)
        if (is_label := cells.eq(label, axis=0)).mean().max() >= _NEARLY_ALL:
            return False
        most = np.max([cells.eq(column, axis=0).sum(axis=1) for _, column in cells.items()], axis=0)
        numbers = pd.concat(map(self.numbers, names), axis=1)
        below, above = (side(self.mean, axis=0).sum(axis=1) for side in (numbers.lt, numbers.gt))
        rules = (
            is_label.sum(axis=1) == most,
            self.mean.notna() & (2 * np.maximum(below, above) <= numbers.count(axis=1)),
            (numbers.mean(axis=1) - self.mean).abs() <= 0.5,
        )
        return max(rule.mean() for rule in rules) >= _NEARLY_ALL

    def count_the_label(self, names: list[str]) -> bool:
        """Whether these columns are one for each grade, and the label is the one with the most, or their median."""
        if len(names) != self.votes.shape[1]:
            return False
        counts = pd.concat(map(self.numbers, names), axis=1).fillna(0).to_numpy()
        sums = counts.sum(axis=1, keepdims=True)
        if (counts < 0).any() or ((counts % 1).any() and np.ptp(sums) > 0.05 * sums.max()):
            return False
        for is_chosen in _central(counts):
            fits = self.votes.to_numpy().T @ (is_chosen & (counts > 0))
            is_one_each = len(set(fits.argmax(axis=1))) == len(names)
            if is_one_each and fits.max(axis=1).sum() >= _NEARLY_ALL * len(counts):
                return True
        return False

    def sums_up_ratings(self, name: str, order: Sequence[str], is_named: bool) -> bool:
        """Whether a column was made from them, as their mean, their median or their commonest grade is.

        Less evidence is needed where it `is_named` like such a column.
        """
        keys = list(dict.fromkeys(map(name_key, order or order_by_numbers(list(self.votes.columns)) or ())))
        rising = keys if set(keys) >= set(self.votes.columns) else self.values.sort_values().index
        votes = self.votes.reindex(columns=rising, fill_value=0)
        mean = self.mean.fillna(votes @ np.arange(votes.shape[1]) / votes.sum(axis=1))
        cells = self.cells.categories(name)
        if abs(_correlation(self.numbers(name), mean)) > (0.5 if is_named else 0.995):
            return True
        is_central = np.logical_or(*_central(votes.to_numpy()))
        told = pd.DataFrame(is_central, cells.index).groupby(cells).sum().max(axis=1).sum() / len(cells)
        by_chance = is_central.mean(axis=0).max()
        is_coarse = cells.nunique() <= min(2 * votes.shape[1], len(cells) / 5)
        return is_coarse and 1 - told < (0.5 if is_named else 0.05) * (1 - by_chance)
