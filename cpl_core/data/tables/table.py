"""A table while it is read. Each step narrows its cells, and notes what it left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cpl_core.data.codes import Codes
from cpl_core.data.images.files import IMAGE_SUFFIXES
from cpl_core.data.ledger import without_rows
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.markers import blank_markers, read_markers
from cpl_core.data.tables.spellings import both_ways
from cpl_core.data.tables.telling_names import LABEL_NAMES


def names_images(column: pd.Series) -> bool:
    return bool(column.str.lower().str.endswith(IMAGE_SUFFIXES).all())


@dataclass
class Table:
    """`cells` are trimmed text, or numbers where the file stores them as such. Empty rows are not among them."""

    # The file's name without its endings.
    name: str
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The filled rows, less the header. `notes` account for those that `cells` lack.
    found: int = 0
    notes: list[str] = field(default_factory=list)
    has_header: bool = True
    # By column: the order that the file gives its categories, and the bytes of its images.
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pictures: dict[str, pd.Series] = field(default_factory=dict)
    # The columns that a DataFrame holds as categories.
    categorical: set[str] = field(default_factory=set)
    # By column: the labels of its codes, and the names that Hugging Face gives them.
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    codes: dict[str, Codes] = field(default_factory=dict)
    # As `CellReader` takes them.
    decimal: str | None = None
    label: str | None = None
    separator: str = ""
    percent: float = 100
    # A second file, whose rows also stand below the others in `cells`.
    test: "Table | None" = None
    _reader: CellReader | None = field(default=None, init=False, repr=False)

    @property
    def reader(self) -> CellReader:
        """Of the present cells."""
        if self._reader is None or self._reader.table is not self.cells:
            self._reader = CellReader(self.cells, self.decimal, self.label, self.separator, self.percent)
        return self._reader

    @property
    def is_test(self) -> np.ndarray:
        return self.cells.index.isin(self.test.cells.index if self.test else ())

    @property
    def is_image_list(self) -> bool:
        """Lines of a path and a grade, with no header."""
        return not self.has_header and self.cells.shape[1] == 2 and names_images(self.cells["1"])

    @property
    def usual_label(self) -> str | None:
        """The column of the grades, where no option names one."""
        named = [name for name in self.cells.columns if name.casefold() in LABEL_NAMES]
        return "2" if self.is_image_list else named[0] if len(named) == 1 else None

    def drop(self, is_dropped: np.ndarray | pd.Series, reason: str) -> None:
        self.cells = without_rows(self.cells, self.cells.index[is_dropped], reason, self.notes)

    def name_grades(self, column: str, classes: Sequence[str] | None) -> Codes:
        """Puts names in the place of that column's codes, unless the `classes` are codes too."""
        if codes := self.codes.get(column, Codes()).unless_among(classes):
            self.cells = self.cells.assign(**{column: codes.named(self.cells[column])})
            self.orders[column], self.value_labels[column] = codes.order, codes.labels
        return codes

    def spellings(self, column: str | None, values: Sequence[str]) -> list[str]:
        """In a column with labels, a code and its label stand for each other."""
        return both_ways(values, self.value_labels.get(column or "", {}))

    def blank_markers(self, missing: Iterable[str]) -> list[str]:
        """Empties the cells that these entries of --missing name. Returns the values that mean "no grade"."""
        by_column, no_grade = read_markers(missing, self.cells.columns)
        no_grade += by_column.pop(self.label or "", [])
        spelled = {name: self.spellings(name, values) for name, values in by_column.items()}
        self.cells = blank_markers(self.cells, spelled, self.notes, self.decimal)
        return self.spellings(self.label, no_grade)
