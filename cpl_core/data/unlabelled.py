"""New samples, read the way a trained run needs them. Labels are not needed, and ignored."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from cpl_core.data.arrays import read_arrays
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.cells import CellReader
from cpl_core.data.dataset import Samples
from cpl_core.data.encoding import ColumnCode
from cpl_core.data.folders import read_loose_images
from cpl_core.data.images import Images
from cpl_core.data.sources import existing_path, read_samples
from cpl_core.data.table_files import TABLE_SUFFIXES, find_column, read_table
from cpl_core.data.tables import find_id_column, read_named_images, row_ids
from cpl_core.errors import UserError, listed
from cpl_core.settings import DataSpec


def read_new_samples(spec: DataSpec, columns: list[ColumnCode] | None, trained: Mapping[str, Any]) -> Samples:
    """`columns` are the run's, or None if it takes images. `trained` is the spec that it was trained with."""
    if spec.source in BUILTIN:
        samples = read_samples(spec)
    else:
        path = existing_path(spec.source)
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file():
            return _read_new_table(path, spec, columns, trained)
        samples = (
            read_arrays(path, labelled=False) if path.suffix.lower() == ".npz" else read_loose_images(path)
        )
    if isinstance(samples.inputs, Images) != (columns is None):
        needed = "images" if columns is None else f"a table with {listed(code.name for code in columns)}"
        raise UserError(f"This run takes {needed}, which {spec.source} is not.")
    if columns and isinstance(samples.inputs, pd.DataFrame):
        if samples.inputs.shape[1] != len(columns):
            raise UserError(
                f"This run takes {len(columns)} features, but {spec.source} has {samples.inputs.shape[1]}."
            )
        samples.inputs = _typed_columns(CellReader(samples.inputs), columns, samples.notes)
    return samples


def _read_new_table(
    path: Path, spec: DataSpec, columns: list[ColumnCode] | None, trained: Mapping[str, Any]
) -> Samples:
    table = read_table(path, spec.encoding, spec.sheet)
    cells = CellReader(table, spec.decimal)
    notes: list[str] = []
    if spec.id_column:
        id_column: str | None = find_column(table, spec.id_column)
    else:
        id_column = trained["id_column"] if trained.get("id_column") in table else None
    if columns:
        id_column = id_column or find_id_column(table, {code.name for code in columns})
        inputs = _typed_columns(cells, columns, notes)
        return Samples(path.stem, inputs, row_ids(cells, id_column), None, cells=table, notes=notes)
    named = spec.image_column or trained.get("image_column")
    if not named:
        raise UserError("This run takes images. Give a folder of them, or add --images and --image-column.")
    image_column = find_column(table, named)
    folder = Path(spec.images or trained.get("images") or path.parent)
    images, found = read_named_images(cells, image_column, folder, notes)
    return Samples(path.stem, images, row_ids(cells, id_column or image_column)[found], None, notes=notes)


def _typed_columns(cells: CellReader, columns: list[ColumnCode], notes: list[str]) -> pd.DataFrame:
    present = {name.casefold(): name for name in cells.table.columns}
    if missing := [code.name for code in columns if code.name.casefold() not in present]:
        raise UserError(
            f"The table lacks {listed(missing)}, which the run was trained on. Add them; cells may be empty."
        )
    typed = {}
    for code in columns:
        name = present[code.name.casefold()]
        typed[code.name] = cells.numbers(name) if code.categories is None else cells.categories(name)
        if code.categories is not None and (new := set(typed[code.name].dropna()) - set(code.categories)):
            notes.append(f"Training never saw {listed(sorted(new))} in {name!r}. These count as missing.")
    return pd.DataFrame(typed)
