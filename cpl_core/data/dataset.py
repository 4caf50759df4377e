"""Samples as a reader finds them, and as training takes them."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from cpl_core.data.images import Images
from cpl_core.data.levels import Levels

# A frame's columns are floats, or text categories in lower case. Missing cells are NaN.
Inputs: TypeAlias = pd.DataFrame | Images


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
    groups: np.ndarray | None = None
    # Indices into PARTS, where the source brings its own split.
    parts: np.ndarray | None = None
    # The validation and test shares that a published protocol fixes.
    shares: tuple[float, float] | None = None
    # A table's cells as the user wrote them, to show beside a sample.
    cells: pd.DataFrame | None = None
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    # The rows or files that the reader met, where it can drop any. `notes` account for those that are not here.
    found: int | None = None
    # How much each counts in the loss.
    weights: np.ndarray | None = None
    # By column, where its numbers were written with a unit.
    units: dict[str, str] = field(default_factory=dict)

    @property
    def shown(self) -> Inputs:
        """What a person sees of each sample."""
        return self.inputs if self.cells is None else self.cells

    def shown_with(self, levels: Levels | None) -> Inputs:
        """The same, with images at a run's scale."""
        return self.shown.with_levels(levels) if isinstance(self.shown, Images) else self.shown


@dataclass
class Dataset:
    samples: Samples
    classes: list[str]
    labels: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """(K,): samples in each class."""
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that training sees, and not with how the file was saved."""
        digest = hashlib.sha256(self.labels.astype("<i8").tobytes())
        digest.update("\0".join(self.classes).casefold().encode())
        inputs = self.samples.inputs
        if isinstance(inputs, Images):
            digest.update(inputs.digest.encode())
        else:
            digest.update("\0".join(inputs.columns).casefold().encode())
            for _, column in inputs.items():
                if pd.api.types.is_float_dtype(column):
                    digest.update(np.nan_to_num(column.to_numpy("<f4"), nan=-np.inf).tobytes())
                else:
                    digest.update("\0".join(column.fillna("").tolist()).encode())
        for extra in (self.samples.groups, self.samples.parts):
            digest.update(b"-" if extra is None else extra.astype("<i8").tobytes())
        if self.samples.weights is not None:
            digest.update(self.samples.weights.astype("<f4").tobytes())
        return digest.hexdigest()[:16]
