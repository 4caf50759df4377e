"""Data that Python hands over: a DataFrame, arrays, sentences or a torch Dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.common.resources import require_memory, vector_bytes
from cpl_core.data.arrays import as_grades, samples_of_arrays
from cpl_core.data.codes import Codes, dataset_codes
from cpl_core.data.dataset import Samples
from cpl_core.data.frames import CODES, as_pandas
from cpl_core.data.tables.formats.typed import own_order
from cpl_core.data.tables.markers import is_marked
from cpl_core.data.tensors import Tensors, as_array, same_draws
from cpl_core.own_code.reference import Reference

NAME = "data"
_KINDS = "a path, a DataFrame, (X, y) or a torch Dataset"


@dataclass
class HeldArrays:
    inputs: np.ndarray | Tensors
    grades: pd.Series | None
    codes: Codes = field(default_factory=Codes)

    def samples(
        self, name: str, missing: tuple[str, ...] = (), classes: Sequence[str] | None = None
    ) -> Samples:
        """`classes` are the user's, or a run's."""
        arrays = {} if self.grades is None else {"y": _label_array(self.grades)}
        codes = self.codes.unless_among(classes)
        if isinstance(self.inputs, np.ndarray):
            samples = samples_of_arrays(
                name, arrays | {"x": self.inputs}, None, bool(arrays), missing, codes=codes
            )
        else:
            grades = codes.named(as_grades(arrays["y"])) if arrays else None
            if grades is not None and is_marked(grades, missing).any():
                raise UserError("Leave the samples with no grade out of the Dataset itself, with a Subset.")
            ids = pd.Series(range(len(self.inputs))).astype("str")
            samples = Samples(name, self.inputs, ids, grades, codes=codes)
        order = codes.order or (() if self.grades is None else own_order(self.grades))
        return replace(samples, classes=tuple(grade for grade in order if grade not in missing) or None)


class DataReference(Reference):
    """`value` is a DataFrame or `HeldArrays`."""

    @cached_property
    def digest(self) -> str:
        import joblib

        if isinstance(self.value, HeldArrays) and isinstance(self.value.inputs, Tensors):
            return joblib.hash((self.value.inputs.digest, self.value.grades, self.value.codes))
        return joblib.hash(self.value)


def _label_array(grades: pd.Series) -> np.ndarray:
    if grades.isna().any():
        raise UserError(f"Sample {grades.isna().argmax()} has no label. Remove that sample.")
    labels = np.asarray(grades.infer_objects())
    return labels.astype(str) if labels.dtype == object else labels


def _as_labels(labels: Any, count: int) -> pd.Series:
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if not isinstance(labels, pd.Series | pd.Categorical):
        labels = as_array(labels)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.shape != (count,):
        ratings = " For ratings, pass one DataFrame with label=[…] or counts=[…]." * (len(labels.shape) == 2)
        raise UserError(
            f"{count:,} samples need one label each, not an array of shape {labels.shape}." + ratings
        )
    return pd.Series(labels).reset_index(drop=True)


def _split_dataset(dataset: Any) -> tuple[Any, list[Any] | None]:
    """A function from an index to its sample, and the labels if the items have any."""
    if not len(dataset):
        raise UserError("The Dataset is empty.")
    with same_draws():
        first = dataset[0]
        if isinstance(first, dict) or (isinstance(first, tuple | list) and len(first) > 2):
            raise UserError("Each item of a Dataset must be a pair: the input, and its label.")
        if not isinstance(first, tuple | list):
            return dataset.__getitem__, None
        labels = [as_array(dataset[row][1]) for row in range(len(dataset))] if len(first) == 2 else None
    return lambda row: dataset[row][0], labels


def _gathered(read: Any, count: int) -> Any:
    with same_draws():
        if isinstance(first := read(0), str):
            return [read(row) for row in range(count)]
    size = count * as_array(first).size
    advice = "With a backbone of your own, a Dataset is read batch by batch."
    require_memory(
        vector_bytes(size) if as_array(first).ndim < 2 else 12 * size, "Holding the Dataset", advice
    )
    tensors = Tensors(read, count)
    with same_draws():
        return tensors.batch(range(count))


def _is_sentences(inputs: Any) -> bool:
    is_flat = isinstance(inputs, list) or (isinstance(inputs, pd.Series | np.ndarray) and inputs.ndim == 1)
    return is_flat and any(isinstance(value, str) for value in inputs)


def _with_label(frame: pd.DataFrame, labels: pd.Series | None, name: object, codes: Codes) -> dict[str, Any]:
    if labels is None:
        return {"source": frame}
    label = str(name) if name is not None else "label"
    if label.casefold() in {str(column).casefold() for column in frame.columns}:
        raise UserError(
            f"X has a column {label!r}, as y is called. Drop it, or pass the whole frame with label=."
        )
    frame = frame.assign(**{label: labels.array})
    frame.attrs[CODES] = {label: codes}
    return {"source": frame, "label": label}


def _held(data: Any, as_tensors: bool) -> dict[str, Any]:
    inputs, labels = map(as_pandas, data if isinstance(data, tuple) and len(data) == 2 else (data, None))
    dataset = None
    is_dataset = not hasattr(inputs, "shape") and not isinstance(inputs, list | tuple | dict | str)
    if is_dataset and hasattr(inputs, "__len__") and hasattr(inputs, "__getitem__"):
        read, own_labels = _split_dataset(inputs)
        dataset = inputs if labels is None else None
        inputs = Tensors(read, len(inputs)) if as_tensors else _gathered(read, len(inputs))
        labels = own_labels if labels is None else labels
    elif is_dataset or isinstance(inputs, tuple | dict | str):
        raise UserError(f"The data must be {_KINDS}, and not a {type(inputs).__name__}.")
    inputs = inputs.toarray() if hasattr(inputs, "toarray") else inputs
    if not len(inputs):
        raise UserError("The data has no samples.")
    grades, name = (
        None if labels is None else _as_labels(labels, len(inputs)),
        getattr(labels, "name", None) or None,
    )
    codes = Codes()
    if dataset is not None and grades is not None and grades.dtype.kind in "iuf":
        codes = dataset_codes(dataset, grades.to_numpy(), np.arange(len(grades)))
    if _is_sentences(inputs):
        return _with_label(pd.Series(inputs).to_frame("text"), grades, None, codes) | {"text_column": "text"}
    if isinstance(inputs, pd.DataFrame | pd.Series):
        return _with_label(
            inputs.to_frame() if isinstance(inputs, pd.Series) else inputs, grades, name, codes
        )
    if not isinstance(inputs, Tensors):
        inputs = as_array(inputs)
        inputs = Tensors(inputs.__getitem__, len(inputs)) if as_tensors and inputs.ndim > 2 else inputs
    return {"source": HeldArrays(inputs, grades, codes)}


def spec_fields(
    data: Any, options: dict[str, Any], as_tensors: bool = False, name: str = NAME
) -> dict[str, Any]:
    """The fields of a `DataSpec`, for data and a `test` option that may each be a path or in memory.

    With `as_tensors`, a Dataset and arrays of more than two axes are kept as they are.
    """
    fields = {key: str(value) if isinstance(value, PathLike) else value for key, value in options.items()}
    if not isinstance(fields.get("test"), str | None):
        fields["test"] = DataReference(f"test {name}", _held(fields["test"], as_tensors)["source"])
    if isinstance(data, str | PathLike):
        return fields | {"source": str(data)}
    held = _held(data, as_tensors)
    return fields | held | {"source": DataReference(name, held["source"])}
