"""Samples as a reader finds them."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cpl_core.data.codes import Codes
from cpl_core.data.images.levels import Levels
from cpl_core.data.images.sets import Images
from cpl_core.data.kinds import Kind, kind_of
from cpl_core.data.ratings import Ratings

# The `holder` of one of the `KINDS`.
Inputs: TypeAlias = Any


@dataclass
class WithColumns:
    """Texts or images, and a row of a table for each."""

    main: Inputs
    columns: pd.DataFrame

    def __len__(self) -> int:
        return len(self.columns)


@dataclass
class Samples:
    """What a reader returns. Every array has one entry a sample."""

    name: str
    inputs: Inputs
    ids: pd.Series
    # Text or numbers, not yet ordered. None where the samples are only to be predicted.
    grades: pd.Series | None
    # The source's own order, where it has one.
    classes: tuple[str, ...] | None = None
    # Where the source holds its grades as codes.
    codes: Codes = field(default_factory=Codes)
    groups: np.ndarray | None = None
    # Indices into PARTS, where the source brings its own split.
    parts: np.ndarray | None = None
    # The validation and test shares that a published protocol fixes.
    shares: tuple[float, float] | None = None
    # A table's cells as the user wrote them, to show beside a sample. Its text or images are not among them.
    cells: pd.DataFrame | None = None
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    # The rows or files that the reader met, where it can drop any. `notes` account for those that are not here.
    found: int | None = None
    # How much each counts in the loss.
    weights: np.ndarray | None = None
    # By column, how it was written, as fields of `ColumnCode`.
    notations: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The table's columns as floats and categories, where they are inputs beside its text or images.
    beside: pd.DataFrame | None = None
    # Where samples have several. `grades` then has an entry for each rating, and their own `grades` are places in it.
    ratings: Ratings | None = None
    # Whether columns that look like ratings were kept out of the inputs.
    has_lookalikes: bool = False

    @property
    def all_inputs(self) -> Inputs:
        """What `make_feed` takes."""
        return self.inputs if self.beside is None else WithColumns(self.inputs, self.beside)

    @property
    def columns(self) -> pd.DataFrame | None:
        """The inputs that are a table's columns."""
        return self.inputs if isinstance(self.inputs, pd.DataFrame) else self.beside

    @property
    def table(self) -> pd.DataFrame:
        """Every column that is known of the samples, input or not. There may be none."""
        tables = (self.cells, self.inputs)
        return next((table for table in tables if isinstance(table, pd.DataFrame)), pd.DataFrame())

    @property
    def kind(self) -> Kind:
        return kind_of(self.inputs)

    @property
    def shown(self) -> Inputs:
        """What a person sees of each sample."""
        return self.cells if self.cells is not None and self.inputs is self.columns else self.inputs

    def shown_with(self, levels: Levels | None) -> Inputs:
        """The same, with images at a run's scale."""
        return self.inputs.with_levels(levels) if isinstance(self.inputs, Images) else self.shown
