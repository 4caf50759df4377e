"""An .npz of vectors or images: `X` and `y`, or one such pair a part, as in `train_images` and `train_labels`."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.encoding import vector_frame
from cpl_core.data.images import ImageArray
from cpl_core.data.splits import PART_NAMES
from cpl_core.errors import UserError, listed
from cpl_core.limits import MAX_COLUMNS

_INPUT_KEYS = ("x", "features", "images", "inputs", "data")
_LABEL_KEYS = ("y", "labels", "label", "targets", "target")


def read_arrays(path: Path, label: str | None = None, labelled: bool = True) -> Samples:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = {key.lower(): archive[key] for key in archive.files}
    except (ValueError, EOFError, BadZipFile) as error:
        raise UserError(
            f"{path.name} is no .npz of plain arrays ({error}). Save it with numpy.savez."
        ) from error

    def pick(keys: tuple[str, ...], part: str) -> np.ndarray | None:
        names = [name for key in keys for name in ((f"{part}_{key}", f"{key}_{part}") if part else (key,))]
        return next((np.atleast_1d(arrays[name]) for name in names if name in arrays), None)

    present = [part for part in PART_NAMES if pick(_INPUT_KEYS, part) is not None] or [""]
    inputs, grades, ids = [], [], []
    for part in present:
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
    if len({values.shape[1:] for values in inputs}) > 1:
        raise UserError(
            f"The parts of {path.name} differ in shape: {listed(values.shape for values in inputs)}."
        )
    for key in ("ids", "groups"):
        if key in arrays and arrays[key].shape != (len(ids),):
            raise UserError(f"{key!r} needs one entry for each of the {len(ids):,} samples.")
    return Samples(
        name=path.stem,
        inputs=_as_inputs(np.concatenate(inputs)),
        ids=pd.Series(arrays["ids"].astype(str) if "ids" in arrays else ids),
        grades=_as_grades(np.concatenate(grades)) if labelled else None,
        groups=pd.factorize(arrays["groups"])[0] if "groups" in arrays else None,
        parts=np.repeat([PART_NAMES[part] for part in present], list(map(len, inputs)))
        if present[0]
        else None,
    )


def _as_grades(labels: np.ndarray) -> pd.Series:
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
