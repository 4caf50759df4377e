"""Values that mean "no answer": taking those that the user names, and pointing out likely others."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, counted, unknown
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.names import name_key, number_name, plain

# Nines and their kin, as codebooks use them, and the ends of integer types.
_CODE = re.compile(r"-?(9+[6-9]|77+|88+)(\.9+)?|-[1-9]")
_TYPE_ENDS = {sign * 2.0**bits + step for bits in (15, 16, 31, 32) for sign in (1, -1) for step in (-1, 0, 1)}
_FEW_VALUES = 12


def read_markers(missing: Iterable[str], columns: Iterable[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The values by column, and those of the grade, from entries of the form [COLUMN=]VALUE."""
    by_key = {column.casefold(): column for column in columns}
    by_column: dict[str, list[str]] = {}
    no_grade = []
    for entry in missing:
        # A name can hold "=" itself.
        cuts = [place for place, letter in enumerate(entry) if letter == "="]
        cut = next((cut for cut in cuts if plain(entry[:cut]).casefold() in by_key), None)
        if cut is not None:
            by_column.setdefault(by_key[plain(entry[:cut]).casefold()], []).append(entry[cut + 1 :])
        elif cuts and entry[: cuts[0]].strip(" <>"):
            raise unknown("column", entry[: cuts[0]], by_key.values())
        else:
            no_grade.append(entry)
    return by_column, no_grade


def present_markers(missing: Iterable[str], columns: Collection[str]) -> list[str]:
    """Those entries that name the grade, or one of these columns."""
    present = []
    for entry in missing:
        with suppress(UserError):
            read_markers([entry], columns)
            present.append(entry)
    return present


def is_marked(column: pd.Series, markers: Sequence[str]) -> pd.Series:
    keys, values = set(map(name_key, markers)), column.dropna().unique()
    if not keys:
        return pd.Series(False, column.index)
    if not pd.api.types.is_numeric_dtype(column):
        return column.isin([value for value in values if name_key(value) in keys])
    numbers = pd.to_numeric(pd.Series(list(keys)), errors="coerce").dropna()
    # Stored as float32, -99.9 and the largest integers are a little off.
    return column.isin([*numbers, *numbers.astype(np.float32).astype(float)])


def blank_markers(
    table: pd.DataFrame, by_column: dict[str, list[str]], notes: list[str], decimal: str | None = None
) -> pd.DataFrame:
    """The table with the marked cells of the named columns emptied."""
    for name, values in by_column.items():
        marked = is_marked(table[name], values)
        # As a number too, since the file may write it as -9.99e2, -1,000 or -99 kg.
        with suppress(UserError):
            marked |= is_marked(CellReader(table, decimal).numbers(name), values)
        table = table.assign(**{name: table[name].mask(marked)})
        cells = counted(marked.sum(), "cell")
        notes.append(f"In column {name!r}, {cells} of {' or '.join(values)} count as missing.")
    return table


def likely_markers(numbers: pd.Series, is_grade: bool = False) -> dict[float, int]:
    """How often each occurs of the values that lie far from the rest, and look like a code or repeat."""
    cells = numbers.to_numpy(np.float64)
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if len(values) < 3:
        return {}
    coded, suspects = _coded_ends(values, is_grade), {}
    for places in (coded, [0], [len(values) - 1]) if coded or max(counts[0], counts[-1]) > 2 else ():
        rest = np.delete(values, places)
        for place in places if len(rest) > 1 else ():
            distance = max(rest[0] - values[place], values[place] - rest[-1]) / (rest[-1] - rest[0])
            if place in coded:
                is_apart = distance > 0.5 or values[place] < 0 <= rest[0]
                is_odd = distance > 5 or (is_apart and (is_grade or counts[place] > 1))
            else:
                is_odd = distance > 5 and counts[place] > 2 and len(rest) > _FEW_VALUES
            if is_odd:
                suspects[float(values[place])] = int(counts[place])
    return dict(sorted(suspects.items()))


def _coded_ends(values: np.ndarray, is_grade: bool) -> list[int]:
    """The places of the lowest and highest sorted values that look like codes, and do not continue the scale."""
    ends = {*range(len(values))[:4], *range(len(values))[-4:]}
    coded = [place for place in ends if _is_code(values[place], is_grade)]
    while coded and len(rest := np.delete(values, coded)) > 1:
        step = max(1, np.diff(rest).min())
        near = [place for place in coded if rest[0] - step <= values[place] <= rest[-1] + step]
        if not near:
            break
        coded = [place for place in coded if place not in near]
    return coded


def _is_code(value: float, is_grade: bool) -> bool:
    is_extreme = value in _TYPE_ENDS or abs(value) >= 1e20
    return is_extreme or (is_grade and value in (8, 9)) or bool(_CODE.fullmatch(number_name(value)))


def note_markers(numbers: pd.Series, column: str | None, notes: list[str]) -> None:
    """`column` is None for the grade."""
    for value, count in likely_markers(numbers, is_grade=column is None).items():
        name = number_name(value)
        where, entry = ("The grade", name) if column is None else (f"Column {column!r}", f"{column}={name}")
        option = entry if re.fullmatch(r"[\w.=+-]+", entry) else f'"{entry}"'
        notes.append(
            f"{where} is {name} in {counted(count, 'sample')}, far from its other values. "
            f'If that means "no answer", add --missing {option}'
        )
