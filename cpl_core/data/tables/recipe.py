"""Reading a second table as the first was read: a test file, new samples, or those that calibrate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.encoding import CLIP, ColumnCode
from cpl_core.data.tables.markers import note_markers
from cpl_core.data.tables.spellings import ValueLabels, as_figures, as_known

# Numbers that are typically below the first are fractions, and above the second percentages.
_FRACTIONS, _PERCENTAGES = 1.5, 15


def notation_of(cells: CellReader, name: str, labels: Mapping[str, ValueLabels]) -> dict[str, Any]:
    """How a column that has been read was written, as fields of `ColumnCode`."""
    return {
        "unit": cells.unit(name) or None,
        "decimal": cells.mark(name),
        "percent": cells.percent if cells.has_percent(name) else None,
        "labels": dict(labels.get(name, {})) or None,
    }


def _percent_of(code: ColumnCode, otherwise: float) -> float:
    """Where training's column had no percent signs, its size tells which scale it had."""
    size = abs(code.mean) + code.scale * (not code.is_constant)
    return code.percent or (1 if size < _FRACTIONS else 100 if size > _PERCENTAGES else otherwise)


def _numbers_like(
    cells: CellReader, name: str, code: ColumnCode, labels: ValueLabels, notes: list[str]
) -> pd.Series:
    if not cells.holds_numbers(name) and cells.number_share(name) < 1:
        cells = cells.of(as_figures(cells.table[name], labels).to_frame(name))
    numbers = cells.numbers(name, code.decimal)
    if code.decimal and not cells.holds_numbers(name):
        # Training's mark is the likelier one, but not where it alone makes the numbers absurd.
        other = cells.numbers(name, ",."[code.decimal == ","])
        far, other_far = (((own - code.mean).abs() > CLIP * code.scale).sum() for own in (numbers, other))
        numbers = other if other_far < far else numbers
    if cells.has_percent(name):
        factor = _percent_of(code, cells.percent) / cells.percent
        numbers = numbers.mask(cells.table[name].str.contains("%", regex=False), numbers * factor)
    elif code.percent == 100 and code.mean > _PERCENTAGES and 0 < numbers.abs().max() <= 1:
        notes.append(
            f"Column {name!r} held percentages in training, such as {code.mean:.0f}%, but has only numbers up "
            "to 1 here. If they are fractions, multiply them by 100."
        )
    if cells.unit(name) and cells.unit(name) != (code.unit or cells.unit(name)):
        raise UserError(f"Column {name!r} is in {cells.unit(name)}, but the run was trained on {code.unit}.")
    note_markers(numbers, name, notes)
    if code.is_constant and not np.allclose(numbers.dropna(), code.mean):
        notes.append(f"Column {name!r} never varied in training, so its other values here play no part.")
    return numbers


def read_like(
    cells: CellReader,
    codes: Sequence[ColumnCode],
    notes: list[str],
    labels: Mapping[str, ValueLabels] | None = None,
) -> pd.DataFrame:
    """The columns that `codes` describe, as floats or as categories. `labels` are the second table's own."""
    present = {name.casefold(): name for name in cells.table.columns}
    if missing := [code.name for code in codes if code.name.casefold() not in present]:
        raise UserError(
            f"The table lacks {listed(missing)}, which the run was trained on. Add them; cells may be empty."
        )
    typed = {}
    for code in codes:
        name = present[code.name.casefold()]
        own_labels = (labels or {}).get(name) or code.labels or {}
        if code.categories is None:
            typed[code.name] = _numbers_like(cells, name, code, own_labels, notes)
            continue
        typed[code.name] = as_known(cells.categories(name), code.categories, own_labels)
        if new := set(typed[code.name].dropna().unique()) - set(code.categories):
            notes.append(f"Training never saw {listed(sorted(new))} in {name!r}. These count as missing.")
    return pd.DataFrame(typed, copy=False)
