"""Vectors or images in arrays, which Python hands over or an .npz holds.

The file has `X` and `y`, or one such pair a part, as in `train_images` and `train_labels`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_COLUMNS
from cpl_core.common.resources import require_memory, vector_bytes
from cpl_core.data.codes import Codes
from cpl_core.data.images.arrays import ImageArray
from cpl_core.data.ledger import leave_out
from cpl_core.data.samples import Inputs, Samples
from cpl_core.data.splits import PART_NAMES
from cpl_core.data.tables.encoding import vector_frame
from cpl_core.data.tables.markers import blank_markers, is_marked, note_markers, read_markers
from cpl_core.data.tables.spellings import both_ways
from cpl_core.data.tensors import Tensors

_INPUT_KEYS = ("x", "features", "images", "inputs", "data")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")
_NAME_KEYS = ("classes", "class_names", "label_names", "target_names")


@dataclass
class Arrays:
    """Each has one entry a sample."""

    inputs: np.ndarray | Tensors
    grades: pd.Series | None
    codes: Codes = field(default_factory=Codes)
    # The one that the grades' own type declares.
    order: tuple[str, ...] = ()
    ids: np.ndarray | None = None
    groups: np.ndarray | None = None
    parts: np.ndarray | None = None
    weights: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def samples(
        self, name: str, missing: Sequence[str] = (), classes: Sequence[str] | None = None
    ) -> Samples:
        """The columns that `missing` can name are x0, x1, … `classes` are the user's, or a run's."""
        codes, notes = self.codes.unless_among(classes), list(self.notes)
        inputs: Inputs = self.inputs if isinstance(self.inputs, Tensors) else _as_inputs(self.inputs)
        ids = pd.Series(range(len(inputs)) if self.ids is None else self.ids).astype("str")
        by_column, no_grade = read_markers(missing, getattr(inputs, "columns", ()))
        grades, kept = self.grades, np.ones(len(ids), bool)
        if grades is not None:
            grades = codes.named(grades)
            kept = ~is_marked(grades, both_ways(no_grade, codes.labels)).to_numpy()
        if not kept.all():
            if isinstance(inputs, Tensors):
                raise UserError("Leave the samples with no grade out of the Dataset itself, with a Subset.")
            if not kept.any():
                raise UserError("Every sample's grade is --missing.")
            leave_out(notes, ids[~kept].tolist(), "sample", "whose grade is --missing")
            inputs = ImageArray(inputs.array[kept]) if isinstance(inputs, ImageArray) else inputs[kept]
        if isinstance(inputs, pd.DataFrame):
            inputs = blank_markers(inputs, by_column, notes)
            for column, values in () if grades is None else inputs.items():
                note_markers(values, str(column), notes)
        return Samples(
            name=name,
            inputs=inputs,
            ids=ids[kept],
            grades=None if grades is None else grades[kept],
            classes=tuple(grade for grade in codes.order or self.order if grade not in missing) or None,
            codes=codes,
            groups=None if self.groups is None else pd.factorize(self.groups[kept])[0],
            parts=None if self.parts is None else self.parts[kept],
            weights=None if self.weights is None else _as_weights(self.weights[kept]),
            notes=notes,
            found=len(ids),
        )


def _as_weights(weights: np.ndarray) -> np.ndarray:
    if weights.dtype.kind not in "biuf" or not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError("Every weight must be a number of 0 or more.")
    return weights.astype(np.float64)


def as_grades(labels: np.ndarray) -> pd.Series:
    if labels.dtype.kind in "SU":
        return pd.Series(labels.astype(str))
    if not np.isfinite(labels).all():
        raise UserError(f"Label {np.argmin(np.isfinite(labels))} is not a finite number. Remove that sample.")
    # By way of its shortest text, so that a float32 0.1 is still called 0.1.
    return pd.Series(labels.astype(str).astype(float) if labels.dtype.kind == "f" else labels.astype(float))


def _as_inputs(values: np.ndarray) -> pd.DataFrame | ImageArray:
    if values.dtype.kind not in "biuf" or values.ndim > 4 or values.size == 0 or np.isinf(values).any():
        raise UserError(
            "The inputs must be finite numbers, shaped (n, features) or (n, height, width[, channels]); "
            f"these are {values.dtype}, shaped {values.shape}."
        )
    if values.ndim > 2:
        return ImageArray(values)
    vectors = values.reshape(len(values), -1)
    if vectors.shape[1] > MAX_COLUMNS:
        raise UserError(f"The samples have {vectors.shape[1]:,} features; the limit is {MAX_COLUMNS:,}.")
    return vector_frame(vectors)


def _declared_bytes(archive: ZipFile) -> int:
    """The memory that its arrays will take, by their headers. They can be a thousand times their file's size."""
    needed = 0
    for member in archive.infolist():
        with archive.open(member) as file:
            is_old = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
            shape, _, kind = read(file)
        needed += math.prod(shape) * 2 * kind.itemsize + (
            vector_bytes(math.prod(shape)) if len(shape) == 2 else 0
        )
    return needed


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            require_memory(_declared_bytes(ZipFile(file)), f"Reading {path.name}", "Use a sample of it.")
            return {key.lower(): archive[key] for key in archive.files}
    except UserError:
        raise
    except (ValueError, EOFError, BadZipFile) as error:
        raise UserError(
            f"{path.name} is no .npz of plain arrays ({error}). Save it with numpy.savez."
        ) from error


def read_npz(
    path: Path, label: str | None = None, weights: str | None = None, labelled: bool = True
) -> Arrays:
    """`label` and `weights` name arrays."""
    arrays, weights = _load(path), weights and weights.lower()
    used = {"ids", "groups", weights}

    def pick(keys: tuple[str, ...], part: str) -> np.ndarray | None:
        names = [name for key in keys for name in ((f"{part}_{key}", f"{key}_{part}") if part else (key,))]
        name = next((name for name in names if name in arrays), "")
        used.add(name)
        return np.atleast_1d(arrays[name]) if name else None

    present = [part for part in PART_NAMES if pick(_INPUT_KEYS, part) is not None]
    inputs, grades, ids, parts = [], [], [], []
    for part in present or [""]:
        values, labels = pick(_INPUT_KEYS, part), pick((label.lower(),) if label else _LABEL_KEYS, part)
        if values is None or (labelled and labels is None):
            raise UserError(
                f"{path.name} holds {listed(arrays)}. It needs X and y, or train_images, train_labels and so on."
            )
        if labelled and labels is not None:
            if labels.size != len(values) or len(labels) != len(values):
                raise UserError(
                    f"{len(values):,} samples need one label each, not an array of shape {labels.shape}."
                )
            grades.append(labels.ravel())
        inputs.append(values)
        ids += [f"{part}/{index}" if part else str(index) for index in range(len(values))]
        parts += [PART_NAMES.get(part)] * len(values)
    if len({values.shape[1:] for values in inputs}) > 1:
        raise UserError(
            f"The parts of {path.name} differ in shape: {listed(values.shape for values in inputs)}."
        )
    for key in filter(None, ("ids", "groups", weights)):
        if (key in arrays or key == weights) and np.shape(arrays.get(key, 0)) != (len(ids),):
            raise UserError(f"{key!r} needs one entry for each of the {len(ids):,} samples.")
    all_grades = as_grades(np.concatenate(grades)) if labelled else None
    codes = Codes() if all_grades is None else Codes.fitting(pick(_NAME_KEYS, ""), all_grades)
    unused = sorted(arrays.keys() - used)
    return Arrays(
        np.concatenate(inputs),
        all_grades,
        codes,
        ids=np.asarray(arrays.get("ids", ids)).astype(str),
        groups=arrays.get("groups"),
        parts=np.array(parts) if present else None,
        weights=arrays[weights] if weights else None,
        notes=(f"Left out the arrays {listed(unused)}.",) if unused else (),
    )
