"""Knowing an estimator's training rows again, by their digests, so that they never calibrate it."""

import numpy as np
import pandas as pd

from cpl_core.analysis.familiarity.limits import Seen
from cpl_core.common.errors import UserError, counted
from cpl_core.data.copies.sets import UNMISTAKABLE
from cpl_core.data.kinds import kind_of
from cpl_core.watching import WARNING


def _twins_by_chance(table: pd.DataFrame) -> np.ndarray:
    """(n,): how many equal rows each would have if the columns were independent."""
    twins = np.full(len(table), float(len(table)))
    for _, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        twins *= np.bincount(codes)[codes] / len(table)
    return twins


class TrainedRows:
    def __init__(self, table: pd.DataFrame, has_trained: np.ndarray, units: np.ndarray | None) -> None:
        """`has_trained` and `units` are (n,). Equal rows of different units are no copies, and agree by chance."""
        digests = kind_of(table).row_digests(table)
        trained, units = digests[has_trained], np.arange(len(table)) if units is None else units
        by_chance = pd.Series(units[has_trained]).groupby(trained).transform("nunique") > 1
        marks = np.array([np.iinfo(np.uint64).max, digests.sum()], np.uint64)
        self._seen = Seen(np.unique(trained), marks, np.array([by_chance.sum(), len(trained)]))
        self._unmistakable = digests[has_trained & (_twins_by_chance(table) < UNMISTAKABLE)]

    def are_new(self, table: pd.DataFrame) -> np.ndarray:
        """(n,). As in `cpl calibrate`, many copies are refused, and a few are left out."""
        if self._seen.are_copied(digests := kind_of(table).row_digests(table)):
            raise UserError(
                "These samples trained the model, so its ranges would promise too much. "
                "Give other samples, or fit with calibration_share=0.2."
            )
        if (is_copy := np.isin(digests, self._unmistakable)).any():
            WARNING.note(f"Left out {counted(is_copy.sum(), 'sample')} with a copy that trained the model.")
        return ~is_copy
