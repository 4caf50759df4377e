"""X as scikit-learn hands it over, to a table of floats and text. No row or column is ever left out."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from cpl_core.common.errors import UserError
from cpl_core.common.limits import MAX_CATEGORIES
from cpl_core.data.tables.names import number_name

NUMBERS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


def is_categorical(column: pd.Series) -> bool:
    if column.dtype != "category" and pd.to_numeric(column, errors="coerce").count() == column.count():
        return False
    if column.nunique() > MAX_CATEGORIES:
        raise UserError(
            f"Column {column.name!r} has {column.nunique():,} different values, and the limit for categories is "
            f"{MAX_CATEGORIES}. Drop it. For sentences, use train(…, text_column=)."
        )
    return True


def _as_text(column: pd.Series) -> pd.Series:
    cells = column.astype(object)
    return cells.map(lambda cell: number_name(cell) if isinstance(cell, float) else cell, "ignore").astype(
        "str"
    )


def _as_numbers(column: pd.Series) -> np.ndarray:
    return check_array(pd.to_numeric(column).astype("float64"), ensure_2d=False, **NUMBERS)


def mixed_table(X: Any, categorical: Collection[int]) -> pd.DataFrame:
    """The columns x0, x1, … Those at the `categorical` places become text."""
    return pd.DataFrame(
        {
            f"x{place}": _as_text(column) if place in categorical else _as_numbers(column)
            for place, (_, column) in enumerate(pd.DataFrame(X).reset_index(drop=True).items())
        }
    )
