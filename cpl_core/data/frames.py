"""Frames and columns of polars, pyarrow and their kin as pandas', with what their own conversion loses."""

import json
from typing import Any

import narwhals
import pandas as pd
import pyarrow as pa

from cpl_core.data.codes import Codes

# In a frame's `attrs`, by column: the `Codes` that it holds, and the labels that Stata or SPSS give its codes.
CODES, VALUE_LABELS = "codes", "value labels"
# From here on, a float's usual digits no longer tell whole numbers apart.
LONG_INTEGER = 10**15


def as_pandas(data: Any) -> Any:
    """Anything but a frame or a column stays as it is."""
    if isinstance(data, pd.Series):
        return _with_categories(data)
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=False)
        for place in [place for place, kind in enumerate(data.dtypes) if _is_dictionary(kind)]:
            frame.isetitem(place, _with_categories(data.iloc[:, place]))
        return frame
    found = narwhals.from_native(data, pass_through=True, allow_series=True)
    found = found.collect() if isinstance(found, narwhals.LazyFrame) else found
    if isinstance(found, narwhals.Series):
        return _with_all_digits(found.to_pandas(), found)
    if not isinstance(found, narwhals.DataFrame):
        return data
    frame = _from_arrow(data) if isinstance(data, pa.Table) else found.to_pandas()
    for name, kind in found.schema.items():
        if kind.is_integer() and name in frame and frame[name].dtype.kind == "f":
            frame[name] = _with_all_digits(frame[name], found[name])
    return as_pandas(frame)


def _is_dictionary(kind: object) -> bool:
    return isinstance(kind, pd.ArrowDtype) and pa.types.is_dictionary(kind.pyarrow_dtype)


def _with_categories(column: pd.Series) -> pd.Series:
    if not _is_dictionary(column.dtype):
        return column
    return pa.array(column.array).to_pandas().set_axis(column.index).rename(column.name)


def _with_all_digits(column: pd.Series, source: narwhals.Series) -> pd.Series:
    """Integers with a null among them arrive as floats, in which long ids run together."""
    if source.dtype.is_integer() and column.dtype.kind == "f" and column.abs().max() >= LONG_INTEGER:
        return pd.Series(pd.array(source.to_list()), column.index, name=column.name)
    return column


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """With the class labels that Hugging Face's `datasets` describes. There, -1 stands for no label."""
    # Unless it is told, pandas fails on a dictionary type that it has stored itself.
    frame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_dictionary(kind) else None
    )
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features") or {}
    for name, feature in features.items():
        if name in frame and isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            frame[name] = frame[name].mask(frame[name] == -1)
            frame.attrs.setdefault(CODES, {})[name] = Codes.of(feature.get("names") or ())
    return frame
