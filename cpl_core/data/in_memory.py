"""Data that Python hands over: a DataFrame, arrays, sentences or a torch Dataset."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.common.resources import require_memory, vector_bytes
from cpl_core.data.arrays import Arrays, as_grades
from cpl_core.data.codes import Codes, dataset_codes
from cpl_core.data.frames import CODES, as_pandas
from cpl_core.data.tables.formats.typed import own_order
from cpl_core.data.tensors import Tensors, as_array, same_draws
from cpl_core.own_code.reference import Reference

NAME = "data"
_KINDS = "a path, a DataFrame, (X, y) or a torch Dataset"


class DataReference(Reference):
    """`value` is a DataFrame or `Arrays`."""

    @cached_property
    def digest(self) -> str:
        import joblib

        held = self.value
        if isinstance(held, Arrays) and isinstance(held.inputs, Tensors):
            return joblib.hash((held.inputs.digest, held.grades, held.codes, held.order))
        return joblib.hash(held)


def _as_arrays(inputs: np.ndarray | Tensors, grades: pd.Series | None, codes: Codes) -> Arrays:
    if grades is None:
        return Arrays(inputs, None)
    if grades.isna().any():
        raise UserError(f"Sample {grades.isna().argmax()} has no label. Remove that sample.")
    labels = np.asarray(grades.infer_objects())
    return Arrays(
        inputs, as_grades(labels.astype(str) if labels.dtype == object else labels), codes, own_order(grades)
    )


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
    label = str(name or "label")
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
    grades = None if labels is None else _as_labels(labels, len(inputs))
    codes = Codes()
    if dataset is not None and grades is not None and grades.dtype.kind in "iuf":
        codes = dataset_codes(dataset, grades.to_numpy(), np.arange(len(grades)))
    if _is_sentences(inputs):
        return _with_label(pd.Series(inputs).to_frame("text"), grades, None, codes) | {"text_column": "text"}
    if isinstance(inputs, pd.DataFrame | pd.Series):
        frame = inputs.to_frame() if isinstance(inputs, pd.Series) else inputs
        return _with_label(frame, grades, getattr(labels, "name", None), codes)
    if not isinstance(inputs, Tensors):
        inputs = as_array(inputs)
        inputs = Tensors(inputs.__getitem__, len(inputs)) if as_tensors and inputs.ndim > 2 else inputs
    return {"source": _as_arrays(inputs, grades, codes)}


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
