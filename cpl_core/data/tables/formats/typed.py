"""Formats that store their columns' names and types: Parquet, JSON, Stata, SPSS and ARFF."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import IO

import numpy as np
import pandas as pd

from cpl_core.common.resources import require_memory, vector_bytes
from cpl_core.data.class_order import stored_order
from cpl_core.data.frames import VALUE_LABELS, as_pandas
from cpl_core.data.tables.names import check_width, number_name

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
    table = as_pandas(pyarrow.parquet.read_table(file))
    return table.reset_index(drop=table.index.names == [None])


def _read_json(text: str) -> pd.DataFrame:
    """A list of objects, or one a line. Long integers stay text, since beside a null they would be rounded."""
    parse = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 16 else digits).decode
    rows = parse(text) if text.lstrip().startswith("[") else []
    for number, line in enumerate(() if rows else re.split("\r\n?|\n", text), start=1):
        try:
            rows += [parse(line)] if line.strip() else []
        except ValueError:
            raise ValueError(f"line {number} is not one JSON object") from None
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("each row must be a JSON object")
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
        codes = set(table[name].dropna().unique())
        if codes <= labels.keys() and len({labels[code] for code in codes}) == len(codes):
            numbers = pd.to_numeric(pd.Series(list(labels), list(labels)), errors="coerce").sort_values()
            # Stata's encode and SPSS's AUTORECODE number words by the alphabet.
            is_ordered = not numbers[list(codes)].hasnans and bool(
                stored_order(list(numbers.index.map(labels)))
            )
            names = [labels[code] for code in numbers.index if code in codes]
            table[name] = pd.Categorical(table[name].map(labels), names, is_ordered)
    table.attrs[VALUE_LABELS] = {
        name: {code if isinstance(code, str) else number_name(code): label for code, label in labels.items()}
        for name, labels in described.variable_value_labels.items()
    }
    return table


def _read_arff(text: str) -> pd.DataFrame:
    import arff

    try:
        # The library knows no dates, and as text they are left out like any others.
        stored = arff.loads(_ARFF_DATE.sub(r"\1string", text))
    except arff.ArffException as error:
        raise ValueError(error) from error
    return pd.DataFrame(stored["data"], columns=[name for name, _ in stored["attributes"]])


TEXT_READERS = {".arff": _read_arff} | dict.fromkeys((".json", ".jsonl", ".ndjson"), _read_json)
READERS: dict[str, Callable[[IO[bytes]], pd.DataFrame]] = {
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".dta": partial(_read_labelled, reader="read_dta"),
    ".sav": partial(_read_labelled, reader="read_sav"),
}


def own_order(column: pd.Series) -> tuple[str, ...]:
    if not isinstance(column.dtype, pd.CategoricalDtype) or not column.cat.ordered:
        return ()
    names = [number_name(name) if isinstance(name, float) else str(name) for name in column.cat.categories]
    return stored_order(names, is_declared=True)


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
