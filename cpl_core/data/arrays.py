"""An .npz of vectors or images: `X` and `y`, or one such pair a part, as in `train_images` and `train_labels`."""

import math
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.common.limits import MAX_COLUMNS
from cpl_core.common.resources import require_memory, vector_bytes
from cpl_core.data.codes import Codes
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.images.files import ImageArray
from cpl_core.data.ledger import leave_out
from cpl_core.data.splits import PART_NAMES
from cpl_core.data.tables.encoding import vector_frame
from cpl_core.data.tables.markers import blank_markers, is_marked, markers_by_column, note_markers
from cpl_core.data.tables.spellings import both_ways

_INPUT_KEYS = ("x", "features", "images", "inputs", "data")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")
_NAME_KEYS = ("classes", "class_names", "label_names", "target_names")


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


def read_arrays(
    path: Path,
    label: str | None = None,
    labelled: bool = True,
    missing: Sequence[str] = (),
    weights: str | None = None,
    classes: Sequence[str] | None = None,
    codes: Codes | None = None,
) -> Samples:
    """`label` and `weights` name arrays. The columns that `missing` can name are x0, x1, …

    `classes` are the user's, and `codes` hold where the file does not name its own.
    """
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            require_memory(_declared_bytes(ZipFile(file)), f"Reading {path.name}", "Use a sample of it.")
            arrays = {key.lower(): archive[key] for key in archive.files}
    except UserError:
        raise
    except (ValueError, EOFError, BadZipFile) as error:
        raise UserError(
            f"{path.name} is no .npz of plain arrays ({error}). Save it with numpy.savez."
        ) from error
    return samples_of_arrays(path.name, arrays, label, labelled, missing, weights, classes, codes)


def samples_of_arrays(
    file: str,
    arrays: dict[str, np.ndarray],
    label: str | None = None,
    labelled: bool = True,
    missing: Sequence[str] = (),
    weights: str | None = None,
    classes: Sequence[str] | None = None,
    codes: Codes | None = None,
) -> Samples:
    """The arrays' names are in lower case."""
    used = {"ids", "groups", (weights or "").lower()}

    def pick(keys: tuple[str, ...], part: str) -> np.ndarray | None:
        names = [name for key in keys for name in ((f"{part}_{key}", f"{key}_{part}") if part else (key,))]
        name = next((name for name in names if name in arrays), "")
        used.add(name)
        return np.atleast_1d(arrays[name]) if name else None

    present = [part for part in PART_NAMES if pick(_INPUT_KEYS, part) is not None] or [""]
    inputs, grades, ids = [], [], []
    for part in present:
        values, labels = pick(_INPUT_KEYS, part), pick((label.lower(),) if label else _LABEL_KEYS, part)
        if values is None or (labelled and labels is None):
            raise UserError(
                f"{file} holds {listed(arrays)}. It needs X and y, or train_images, train_labels and so on."
            )
        if labelled and labels is not None:
            if labels.size != len(values) or len(labels) != len(values):
                raise UserError(
                    f"{len(values):,} samples need one label each, not an array of shape {labels.shape}."
                )
            grades.append(labels.ravel())
        inputs.append(values)
        ids += [f"{part}/{index}" if part else str(index) for index in range(len(values))]
    if len({values.shape[1:] for values in inputs}) > 1:
        raise UserError(f"The parts of {file} differ in shape: {listed(values.shape for values in inputs)}.")
    for key in filter(None, ("ids", "groups", weights and weights.lower())):
        if (key in arrays or key not in ("ids", "groups")) and np.shape(arrays.get(key, 0)) != (len(ids),):
            raise UserError(f"{key!r} needs one entry for each of the {len(ids):,} samples.")
    all_grades = as_grades(np.concatenate(grades)) if labelled else None
    if all_grades is not None and (own := Codes.fitting(pick(_NAME_KEYS, ""), all_grades)):
        codes = own
    codes = (codes or Codes()).unless_among(classes)
    notes = [f"Left out the arrays {listed(unused)}."] if (unused := sorted(arrays.keys() - used)) else []
    names = pd.Series(arrays["ids"].astype(str) if "ids" in arrays else ids)
    values, all_grades = np.concatenate(inputs), None if all_grades is None else codes.named(all_grades)
    found: Inputs = _as_inputs(values)
    markers = markers_by_column(missing, found.columns if values.ndim <= 2 else ())
    kept = (
        np.ones(len(ids), bool)
        if all_grades is None
        else ~is_marked(all_grades, both_ways(markers.get(None, []), codes.labels)).to_numpy()
    )
    if not kept.any():
        raise UserError("Every sample's grade is --missing.")
    leave_out(notes, names[~kept].tolist(), "sample", "whose grade is --missing")
    if values.ndim <= 2:
        found = blank_markers(found if kept.all() else found[kept], markers, notes)
        for name, column in found.items() if labelled else ():
            note_markers(column, str(name), notes)
    elif not kept.all():
        found = ImageArray(found.array[kept])
    parts = (
        np.repeat([PART_NAMES[part] for part in present], list(map(len, inputs)))[kept]
        if present[0]
        else None
    )
    return Samples(
        name=Path(file).stem,
        inputs=found,
        ids=names[kept],
        grades=None if all_grades is None else all_grades[kept],
        classes=codes.order or None,
        codes=codes,
        groups=pd.factorize(arrays["groups"][kept])[0] if "groups" in arrays else None,
        parts=parts,
        notes=notes,
        found=len(ids),
        weights=_as_weights(arrays[weights.lower()][kept]) if weights else None,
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
