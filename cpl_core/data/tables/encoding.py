"""A table's columns to network inputs, by figures taken from the training set alone."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

# A cell this many deviations from the mean is a typo or a sentinel more often than a measurement.
CLIP = 20


class ColumnCode(BaseModel):
    """One column: one-hot where it has categories, else standardised, with missing cells at the mean."""

    name: str
    categories: list[str] | None = None
    mean: float = 0.0
    scale: float = 1.0
    flags_missing: bool = False
    unit: str | None = None
    # In deviations. Each stretch between two is one more input, which rises from 0 to 1 along it.
    knots: list[float] = []

    @classmethod
    def fit(cls, name: str, column: pd.Series, pieces: int = 0) -> Self:
        if not pd.api.types.is_float_dtype(column):
            return cls(name=name, categories=sorted(column.dropna().unique()))
        column = column.astype(np.float64)
        if column.isna().all():
            return cls(name=name, flags_missing=True)
        scale = float(column.std(ddof=0)) if column.max() > column.min() else 1.0
        mean, knots = float(column.mean()), []
        if pieces > 1 and column.nunique() > 2:
            knots = ((np.nanquantile(column, np.linspace(0, 1, pieces + 1)) - mean) / scale).tolist()
        return cls(name=name, mean=mean, scale=scale, flags_missing=bool(column.isna().any()), knots=knots)

    @property
    def width(self) -> int:
        """The inputs that it becomes."""
        return (
            max(1, len(self.knots)) + self.flags_missing if self.categories is None else len(self.categories)
        )

    def encode(self, column: pd.Series) -> np.ndarray:
        """(rows, width). A category that training never saw is all zeros."""
        if self.categories is not None:
            places = pd.Index(self.categories, dtype="str").get_indexer(pd.Index(column))
            return (places[:, None] == np.arange(len(self.categories))).astype(np.float32)
        values = ((column.to_numpy(np.float64) - self.mean) / self.scale).clip(-CLIP, CLIP)
        parts = [np.nan_to_num(values), *([np.isnan(values)] if self.flags_missing else [])]
        for low, high in pairwise(self.knots):
            parts.append(((parts[0] - low) / max(high - low, 1e-6)).clip(0, 1))
        return np.stack(parts, axis=1).astype(np.float32)


def fit_columns(
    training_rows: pd.DataFrame, units: Mapping[str, str] | None = None, pieces: int = 0
) -> list[ColumnCode]:
    codes = [ColumnCode.fit(str(name), column, pieces) for name, column in training_rows.items()]
    return [code.model_copy(update={"unit": units.get(code.name)}) for code in codes] if units else codes


def encode_columns(table: pd.DataFrame, codes: list[ColumnCode]) -> np.ndarray:
    """(rows, inputs), float32."""
    return np.concatenate([code.encode(table[code.name]) for code in codes], axis=1)


def vector_frame(vectors: np.ndarray) -> pd.DataFrame:
    """A (rows, inputs) array as a table with the columns x0, x1, … Embeddings stay float32."""
    return pd.DataFrame(
        vectors if vectors.dtype == np.float32 else vectors.astype(np.float64),
        columns=[f"x{place}" for place in range(vectors.shape[1])],
    )
