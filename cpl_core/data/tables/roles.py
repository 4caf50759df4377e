"""The part that each column of a table plays: label, id, group, split, image name or input."""

import re
from dataclasses import dataclass

import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.files import Table
from cpl_core.data.tables.grade_columns import find_label, guess_label
from cpl_core.data.tables.names import find_column
from cpl_core.data.tables.ratings.entries import RatingColumns
from cpl_core.settings import DataSpec

_ID_NAME = re.compile(r"(?i:(.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")


def find_id_column(table: pd.DataFrame, besides: set[str]) -> str | None:
    """The first column that is named like an id and hardly ever repeats."""
    named = (name for name in table.columns if name not in besides and _ID_NAME.fullmatch(name))
    return next((name for name in named if table[name].nunique() > 0.9 * len(table)), None)


def row_ids(cells: CellReader, id_column: str | None) -> pd.Series:
    """The user's own ids, or else each row's number in the file."""
    numbers = pd.Series(cells.table.index.astype("str"), index=cells.table.index)
    return numbers if id_column is None else cells.words(id_column).fillna("row " + numbers)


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

    # That of the label, or those of the ratings or counts.
    labels: list[str]
    rated: RatingColumns | None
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
    def of(cls, table: Table, spec: DataSpec) -> "Roles":
        rated = RatingColumns.of(table.cells, spec, guess_label(table.cells))
        labels = rated.grades if rated else [find_label(table, spec)]
        of_grades = rated.names if rated else labels
        asked = (spec.group, spec.split_column, spec.image_column, spec.id_column, spec.weight_column)
        group, split, image, id_column, weight = (name and find_column(table.cells, name) for name in asked)
        dropped = {find_column(table.cells, name) for name in spec.drop}
        shown = {find_column(table.cells, name) for name in spec.show_columns}
        texts = list(dict.fromkeys(find_column(table.cells, name) for name in spec.text_columns))
        if texts and (image or {*of_grades} & {*texts}):
            raise UserError(
                "--text-column must be another column than the grade, and excludes --image-column."
            )
        image = None if texts else image or _own_image_column(table, dropped, spec.with_columns)
        if spec.images and not image:
            raise UserError(
                f"Name the column of image names with --image-column. There are {listed(table.cells.columns)}."
            )
        main = [image] if image else texts
        if not id_column and (not image or spec.with_columns) and not (rated and rated.is_long):
            id_column = find_id_column(table.cells, {*of_grades, *main})
            id_column = None if id_column in dropped else id_column
            if id_column and id_column not in {group, split, weight}:
                table.notes.append(
                    f"Column {id_column!r} looks like a row id, so it names the samples and is no input."
                )
        taken = {*of_grades, group, split, id_column, weight, *main} | dropped | shown
        names, has_columns = (
            [name for name in table.cells if name not in taken],
            spec.with_columns or not main,
        )
        return cls(labels, rated, image, texts, id_column, group, split, weight, shown, names, has_columns)
