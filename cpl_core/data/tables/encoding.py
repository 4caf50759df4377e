"""A table's columns to network inputs, by figures taken from the training set alone."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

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
    # Whether it never varied in training. Its weights have then learned nothing, so any value counts as that one.
    is_constant: bool = False
    # How it was written: its decimal mark, the number that 100% was read as, and the labels of its codes.
    decimal: str | None = None
    percent: float | None = None
    labels: dict[str, str] | None = None

    @classmethod
    def fit(cls, name: str, column: pd.Series, pieces: int = 0) -> Self:
        if not pd.api.types.is_float_dtype(column):
            is_constant = column.nunique() == 1 and not column.hasnans
            return cls(name=name, categories=sorted(column.dropna().unique()), is_constant=is_constant)
        values = column.to_numpy(np.float64)
        if not len(known := values[~np.isnan(values)]):
            return cls(name=name, flags_missing=True, is_constant=True)
        is_constant = known.max() == known.min()
        mean, scale, knots = float(known.mean()), 1.0 if is_constant else float(known.std()), []
        if pieces > 1 and len(np.unique(known)) > 2:
            knots = ((np.quantile(known, np.linspace(0, 1, pieces + 1)) - mean) / scale).tolist()
        return cls(
            name=name,
            mean=mean,
            scale=scale,
            flags_missing=len(known) < len(values),
            knots=knots,
            is_constant=is_constant,
        )

    @property
    def width(self) -> int:
        """The inputs that it becomes."""
        if self.categories is not None:
            return len(self.categories)
        return max(1, len(self.knots)) + self.flags_missing

    def places(self, column: pd.Series) -> np.ndarray:
        """(rows,): each cell's place among the categories, or -1."""
        places = pd.Index(self.categories, dtype="str").get_indexer(pd.Index(column))
        return np.zeros_like(places) if self.is_constant else places

    def encode(self, column: pd.Series) -> np.ndarray:
        """(rows, width). A category that training never saw is all zeros."""
        if self.categories is not None:
            return (self.places(column)[:, None] == np.arange(len(self.categories))).astype(np.float32)
        deviations = (column.to_numpy(np.float64) - self.mean) / self.scale
        values = deviations.clip(-CLIP, CLIP) * (not self.is_constant)
        parts = [np.where(np.isnan(values), 0, values), *([np.isnan(values)] if self.flags_missing else [])]
        for low, high in pairwise(self.knots):
            parts.append(((parts[0] - low) / max(high - low, 1e-6)).clip(0, 1))
        return np.stack(parts, axis=1).astype(np.float32)


def fit_columns(
    training_rows: pd.DataFrame, notations: Mapping[str, Mapping[str, Any]] | None = None, pieces: int = 0
) -> list[ColumnCode]:
    """`notations` hold further fields of each column's code."""
    codes = (ColumnCode.fit(str(name), column, pieces) for name, column in training_rows.items())
    return [code.model_copy(update=(notations or {}).get(code.name)) for code in codes]


def encode_columns(table: pd.DataFrame, codes: list[ColumnCode]) -> np.ndarray:
    """(rows, inputs), float32."""
    edges = np.cumsum([0, *(code.width for code in codes)])
    inputs = np.empty((len(table), edges[-1]), np.float32)
    for code, (start, end) in zip(codes, pairwise(edges), strict=True):
        inputs[:, start:end] = code.encode(table[code.name])
    return inputs


def vector_frame(vectors: np.ndarray) -> pd.DataFrame:
    """A (rows, inputs) array as a table with the columns x0, x1, … Embeddings stay float32."""
    return pd.DataFrame(
        vectors if vectors.dtype == np.float32 else vectors.astype(np.float64),
        columns=[f"x{place}" for place in range(vectors.shape[1])],
    )
