"""The part that each column of a table plays: grade, id, group, split, image name or input."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.tables.formats.headers import NoHeader, is_number
from cpl_core.data.tables.markers import is_marked
from cpl_core.data.tables.names import find_column
from cpl_core.data.tables.table import Table
from cpl_core.data.tables.telling_names import ROW_ID, as_labels, named_like_raters
from cpl_core.settings import DataSpec


@dataclass(frozen=True)
class GradeColumns:
    """`grades` hold a label, ratings or counts. `raters`, if any, say who gave the ratings in each of them."""

    grades: list[str]
    raters: list[str]
    are_counts: bool

    @classmethod
    def of(cls, cells: pd.DataFrame, spec: DataSpec, usual_label: str | None) -> Self:
        labels, raters, counts = (
            [find_column(cells, name) for name in names] for names in (spec.labels, spec.raters, spec.counts)
        )
        grades = counts or list(dict.fromkeys(labels or filter(None, [usual_label])))
        if raters and not grades:
            raise UserError(f"Name the column of the ratings with --label. There are {listed(cells, 30)}.")
        if len({*grades, *raters}) < len(grades) + len(raters):
            raise UserError("A column is named twice among --label, --rater and --counts. Name each once.")
        return cls(grades, raters, bool(counts))

    @property
    def names(self) -> list[str]:
        return [*self.grades, *self.raters]

    @property
    def label(self) -> str | None:
        """None where the grades are ratings, or where there are none."""
        return self.grades[0] if len(self.names) == 1 else None

    @property
    def is_long(self) -> bool:
        """Whether a sample has a row for each rating."""
        return len(self.raters) == 1


def _require_grades(table: Table, graded: GradeColumns, spec: DataSpec) -> None:
    names, label = list(table.cells.columns), graded.label
    if not graded.grades:
        raters = named_like_raters(names)
        raise UserError(
            f"Name the column that holds the grade with --label. There are {listed(names, 30)}."
            + f" For a column of each rater's grades, use {as_labels(raters)}." * bool(raters)
        )
    is_a_grade = label and is_number(label) and is_marked(table.cells[label], [label]).any()
    # pandas numbers the columns that have no names.
    numbers = [int(name) for name in names if name.isdecimal()]
    counts_up = len(numbers) > 2 and (np.diff(numbers) == 1).all()
    if is_a_grade and table.has_header and spec.header is None and table.separator and not counts_up:
        raise NoHeader(table.cells.index[0] - 1, names)


def find_id_column(table: pd.DataFrame, besides: set[str]) -> str | None:
    """The first column that is named like an id and hardly ever repeats."""
    named = (name for name in table.columns if name not in besides and ROW_ID.fullmatch(name))
    return next((name for name in named if table[name].nunique() > 0.9 * len(table)), None)


def row_ids(table: Table, id_column: str | None) -> pd.Series:
    """The user's own ids, or else each row's number in the file. Images within the table name nothing."""
    numbers = pd.Series(table.cells.index.astype("str"), index=table.cells.index)
    if id_column is None or id_column in table.pictures:
        return numbers
    return table.reader.words(id_column).fillna("row " + numbers)


def _own_image_column(table: Table, dropped: set[str], with_columns: bool) -> str | None:
    """That of a list of images, or the one that holds the images themselves."""
    pictures = [name for name in table.pictures if name not in dropped]
    if len(pictures) > 1:
        raise UserError(f"The columns {listed(pictures)} all hold images. Choose one with --image-column.")
    if pictures and table.cells.shape[1] > 2 and not with_columns:
        table.notes.append(
            f"The images in {pictures[0]!r} are the only input. To use the other columns too, add --with-columns."
        )
    return pictures[0] if pictures else "1" if table.is_image_list else None


@dataclass
class Roles:
    """`names` are the columns that play no other part. They are inputs unless text or images are the only ones."""

    graded: GradeColumns
    image: str | None
    texts: list[str]
    id_column: str | None
    group: str | None
    split: str | None
    weight: str | None
    shown: set[str]
    names: list[str]
    has_columns: bool

    @property
    def main(self) -> list[str]:
        return [self.image] if self.image else self.texts

    @classmethod
    def of(cls, table: Table, spec: DataSpec) -> Self:
        cells, graded = table.cells, GradeColumns.of(table.cells, spec, table.usual_label)
        _require_grades(table, graded, spec)
        asked = (spec.group, spec.split_column, spec.image_column, spec.id_column, spec.weight_column)
        group, split, image, id_column, weight = (name and find_column(cells, name) for name in asked)
        dropped = {find_column(cells, name) for name in spec.drop}
        shown = {find_column(cells, name) for name in spec.show_columns}
        texts = list(dict.fromkeys(find_column(cells, name) for name in spec.text_columns))
        if texts and (image or {*graded.names} & {*texts}):
            raise UserError(
                "--text-column must be another column than the grade, and excludes --image-column."
            )
        image = None if texts else image or _own_image_column(table, dropped, spec.with_columns)
        if spec.images and not image:
            raise UserError(f"Name the column of image names with --image-column. There are {listed(cells)}.")
        main = [image] if image else texts
        has_columns = spec.with_columns or not main
        if not id_column and (not image or spec.with_columns) and not graded.is_long:
            id_column = find_id_column(cells, {*graded.names, *main})
            id_column = None if id_column in dropped else id_column
            if id_column and id_column not in {group, split, weight}:
                table.notes.append(
                    f"Column {id_column!r} looks like a row id, so it names the samples and is no input."
                )
        taken = {*graded.names, group, split, id_column, weight, *main} | dropped | shown
        names = [name for name in cells if name not in taken]
        return cls(graded, image, texts, id_column, group, split, weight, shown, names, has_columns)
