"""Samples in groups by one of their columns, and each group's error. The viewer's maths.js has the same interval."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.tables.cells import CellReader

EMPTY = "(empty)"
# A column with more distinct numbers is cut into ranges, with about as many samples in each.
_MOST_NUMBERS, _RANGES = 12, 5
# Whole numbers are often codes, such as a hospital's, for which ranges make no sense.
_MOST_CODES = 30
_Z = 1.959964


@dataclass(frozen=True)
class Groups:
    names: list[str]
    # (n,): each sample's place among the names.
    codes: np.ndarray
    # Whether they are numbers or ranges, which then rise.
    are_ordered: bool


def _numbers(reader: CellReader) -> pd.Series | None:
    # Cells that are ambiguous as numbers still group as words.
    with suppress(UserError):
        return reader.numbers("cells") if reader.number_share("cells") == 1 else None
    return None


def _ranges(numbers: pd.Series) -> tuple[list[str], pd.Series]:
    """Each is named by the lowest and the highest number in it."""
    edges = np.unique(np.nanquantile(numbers, np.arange(1, _RANGES) / _RANGES, method="lower"))
    codes = pd.Series(np.searchsorted(edges, numbers)).where(numbers.notna()).rank(method="dense") - 1
    bounds = numbers.groupby(codes).agg(["min", "max"]).to_numpy()
    for digits in range(4, 16):
        texts = [[f"{end:.{digits if end % 1 and abs(end) < 1e4 else 15}g}" for end in own] for own in bounds]
        if all(below[1] != above[0] for below, above in pairwise(texts)):
            break
    return [" to ".join(dict.fromkeys(ends)) for ends in texts], codes


def group_cells(cells: pd.Series) -> Groups:
    """From text, as the user wrote it. Letter case makes no group of its own, and empty cells make the last."""
    cells = cells.reset_index(drop=True).astype("str").fillna("").str.strip()
    numbers = _numbers(reader := CellReader(cells.mask(cells == "").to_frame("cells")))
    if numbers is not None and numbers.nunique() > (_MOST_NUMBERS if (numbers % 1).any() else _MOST_CODES):
        names, codes = _ranges(numbers)
    else:
        keys = reader.categories("cells") if numbers is None else numbers
        codes = keys.rank(method="dense") - 1
        names = cells.groupby(codes).first().tolist()
    empty = [EMPTY] * bool(codes.isna().any())
    return Groups(names + empty, codes.fillna(len(names)).to_numpy(int), numbers is not None)


def error_interval(errors: np.ndarray) -> tuple[float, float]:
    """The 95% interval of the mean of (n,) absolute errors.

    It is the score interval of a count, at the errors' own spread. Unlike a t-interval it stays above 0,
    and is no single point for a group that happens to have no error.
    """
    mean = errors.mean()
    reach = _Z**2 * (np.square(errors - mean).sum() + 2) / (errors.sum() + 2) / len(errors)
    half = np.sqrt(reach * mean + reach**2 / 4)
    return float(max(0, mean + reach / 2 - half)), float(mean + reach / 2 + half)


def group_errors(
    names: list[str], codes: np.ndarray, errors: np.ndarray, right: np.ndarray | None = None
) -> pd.DataFrame:
    """For each group that has samples: group, samples, accuracy, and mae with its low and high.

    `right` is the share of each sample's ratings that its prediction meets.
    """
    right = errors == 0 if right is None else right
    rows = [
        (names[code], len(own), right[own.index].mean(), own.mean(), *error_interval(own.to_numpy()))
        for code, own in pd.Series(errors).groupby(codes)
    ]
    return pd.DataFrame(rows, columns=["group", "samples", "accuracy", "mae", "low", "high"])
