"""Formats that store their columns' names and types: Parquet, JSON lines, Stata, SPSS and ARFF."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import IO

import numpy as np
import pandas as pd

from cpl_core.data.tables.names import check_width, number_name
from cpl_core.data.tables.text_grids import decoded
from cpl_core.resources import require_memory, vector_bytes

VALUE_LABELS = "value labels"
_ARFF_DATE = re.compile(
    r"""^(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE | re.MULTILINE
)


def _read_parquet(file: IO[bytes]) -> pd.DataFrame:
    import pyarrow.parquet

    stored = pyarrow.parquet.read_metadata(file)
    check_width(stored.num_columns)
    groups = map(stored.row_group, range(stored.num_row_groups))
    values = sum(group.column(place).num_values for group in groups for place in range(group.num_columns))
    require_memory(vector_bytes(values), f"Reading {values:,} values", "Use a sample of the rows.")
    table = pd.read_parquet(file)
    return table.reset_index(drop=table.index.names == [None])


def _read_json_lines(file: IO[bytes]) -> pd.DataFrame:
    rows = []
    for number, line in enumerate(file.read().splitlines(), start=1):
        if line.strip():
            try:
                rows.append(dict(json.loads(line).items()))
            except (ValueError, AttributeError):
                raise ValueError(f"line {number} is not one JSON object") from None
    return pd.DataFrame(rows)


def _read_labelled(file: IO[bytes], reader: str) -> pd.DataFrame:
    """A column whose every code has a label becomes those labels, in the order of the codes if they are numbers.

    The frame's `attrs` keep all the labels, by column.
    """
    import pyreadstat

    try:
        table, described = getattr(pyreadstat, reader)(file)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from error
    for name, labels in described.variable_value_labels.items():
        codes = sorted(table[name].dropna().unique())
        if set(codes) <= labels.keys() and len({labels[code] for code in codes}) == len(codes):
            numbers = pd.to_numeric(pd.Series(codes), errors="coerce")
            names = [labels[codes[place]] for place in np.argsort(numbers.to_numpy(), kind="stable")]
            table[name] = pd.Categorical(table[name].map(labels), names, ordered=not numbers.hasnans)
    table.attrs[VALUE_LABELS] = {
        name: {code if isinstance(code, str) else number_name(code): label for code, label in labels.items()}
        for name, labels in described.variable_value_labels.items()
    }
    return table


def _read_arff(file: IO[bytes]) -> pd.DataFrame:
    import arff

    # The library knows no dates, and as text they are left out like any others.
    text = _ARFF_DATE.sub(r"\1string", decoded(file.read(), None))
    try:
        stored = arff.loads(text)
    except arff.ArffException as error:
        raise ValueError(error) from error
    return pd.DataFrame(stored["data"], columns=[name for name, _ in stored["attributes"]])


READERS: dict[str, Callable[[IO[bytes]], pd.DataFrame]] = {
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".dta": partial(_read_labelled, reader="read_dta"),
    ".sav": partial(_read_labelled, reader="read_sav"),
    ".arff": _read_arff,
}


def own_order(column: pd.Series) -> tuple[str, ...] | None:
    if not isinstance(column.dtype, pd.CategoricalDtype) or not column.cat.ordered:
        return None
    return tuple(
        number_name(category) if isinstance(category, float) else str(category)
        for category in column.cat.categories
    )


def as_vectors(column: pd.Series) -> pd.DataFrame | None:
    """Lists of numbers, all of one length, as the columns name[0], name[1], …"""
    cells = column.dropna()
    if not all(isinstance(cell, list | np.ndarray) for cell in cells) or len(set(map(len, cells))) != 1:
        return None
    try:
        is_single = all(getattr(cell, "dtype", None) == np.float32 for cell in cells)
        vectors = np.array(cells.tolist(), np.float32 if is_single else np.float64)
    except (ValueError, TypeError):
        return None
    if vectors.ndim != 2:
        return None
    check_width(vectors.shape[1])
    names = [f"{column.name}[{place}]" for place in range(vectors.shape[1])]
    return pd.DataFrame(vectors, cells.index, names).reindex(column.index)


def as_bytes(column: pd.Series) -> pd.Series | None:
    """Plain, or under "bytes" as Hugging Face stores images."""
    cells = column.map(lambda cell: cell.get("bytes") if isinstance(cell, dict) else cell).dropna()
    return cells if len(cells) and all(isinstance(cell, bytes) for cell in cells) else None
