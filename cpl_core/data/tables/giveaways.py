"""What makes a score too good: a column that gives the grade away."""

import numpy as np
import pandas as pd

from cpl_core.common.errors import quoted

# Every such note has these words, by which reports find and repeat it.
FLATTER = "flatter the result"
_MOST_ROWS, _FEWEST_ROWS = 5000, 20
# A column is suspect if it alone makes under this share of a constant guess's mistakes.
_MISTAKES_LEFT = 0.06


def _share_told(values: np.ndarray, labels: np.ndarray) -> float:
    """The share of samples whose grade is that of their neighbour in a column, each left out in turn.

    `labels` are in a random order, so that equal values say nothing through the order of the file.
    """
    order = np.argsort(values, kind="stable")
    values, labels = values[order], labels[order]
    gaps, agrees = np.diff(values), labels[1:] == labels[:-1]
    takes_next = np.append(gaps, np.inf) < np.append(np.inf, gaps)
    return float(np.where(takes_next, np.append(agrees, False), np.append(False, agrees)).mean())


def _share_told_by_value(codes: np.ndarray, labels: np.ndarray) -> float:
    """The same by the commonest grade among the other samples with the same code."""
    counts = np.zeros((codes.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (codes, labels), 1)
    return float(np.where((most := counts.max(axis=1)) > 1, most, 0).sum() / len(labels))


def giveaway_notes(inputs: pd.DataFrame, labels: np.ndarray) -> list[str]:
    """For the (n,) classes of a table's rows."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    labels, named, measured = labels[rows], {}, {}
    least = 1 - _MISTAKES_LEFT * (1 - np.bincount(labels).max() / len(labels))
    for name, column in inputs.items() if len(labels) >= _FEWEST_ROWS else ():
        values = column.values[rows]
        if column.dtype.kind != "f" or len(np.unique(values)) <= 3 * (labels.max() + 1):
            codes, _ = pd.factorize(values, use_na_sentinel=False)
            if (share := _share_told_by_value(codes, labels)) >= least:
                named[name] = share, "If it is the grade under another name"
            continue
        share = _share_told(np.where(np.isnan(values), -1e300, values.astype(float)), labels)
        if share >= least:
            if column.is_monotonic_increasing or column.is_monotonic_decreasing:
                named[name] = share, "The file is sorted by it. If it is a running number"
            else:
                measured[name] = share, "If it is known only once the grade is"
    # Where most measurements tell the grade, or there is no other, the problem is just easy.
    if 2 * len(measured) <= inputs.shape[1]:
        named |= measured
    return [
        f"Column {name!r} alone gives the grade of {share:.0%} of the samples. {doubt}, it would {FLATTER}: "
        f"add --drop {quoted(name)}"
        for name, (share, doubt) in list(named.items())[:10]
    ]
