"""Validation passes, written as the snapshots of a run."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.metrics import score
from cpl_core.callbacks.labels import are_indices, class_values, known_grades, label_entry
from cpl_core.callbacks.outputs import SoftmaxLayers, probabilities
from cpl_core.callbacks.validation_pass import Columns, PassSamples, ValidationPass
from cpl_core.common.errors import UserError, listed
from cpl_core.data.tensors import as_array
from cpl_core.integrations.recorder import Recorder

_OF_EACH_SAMPLE = ("parts", "ids", "images", "cells", "texts")
_HOW_TO_SCORE = (
    "Pass predict=, a function from the model's outputs to class indices from 0, or to probabilities."
)


def _picked(name: str, values: Any, ids: np.ndarray, size: int) -> Any:
    if len(values) != size:
        raise UserError(f"{name} has {len(values):,} entries for {size:,} validation samples.")
    if len(ids) == size:
        return values
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.iloc[ids]
    return as_array(values)[ids] if name == "images" else [values[row] for row in ids.tolist()]


class WatchedRun:
    """Its classes, its samples and what the outputs mean are settled by one pass, and hold for all."""

    def __init__(
        self,
        path: str | Path,
        settling: ValidationPass,
        training_labels: Columns,
        softmax_layers: SoftmaxLayers,
        label: str | int | None,
        decode: Callable[..., list[str]] | None,
        shown: Mapping[str, Any],
    ) -> None:
        self._label = label_entry(settling.blocks[0].entries, label)
        self._most, self._seed = shown["tracked"], shown["seed"]
        self._first = samples = self._samples(settling)
        labels, outputs = samples.entries[self._label], samples.answers.get("outputs")
        is_alike = training_labels.keys() == samples.entries.keys()
        grades = known_grades(labels, training_labels[self._label] if is_alike else None)
        ran, names = settling.linear_shapes, shown.get("classes")
        self._are_logits = outputs is not None and softmax_layers.end_in_logits(ran, outputs.shape[1])
        p = (
            None
            if softmax_layers.have_other_head(ran, len(grades))
            else probabilities(outputs, self._are_logits)
        )
        values = None if p is None else class_values(grades, p.shape[1], names)
        self._has_p = values is not None and (names is None or len(names) == len(values))
        if not self._has_p:
            values = class_values(grades, None if names is None else len(names), names)
        if values is None or (shown["method"] and not self._has_p):
            raise UserError(f"The labels {listed(f'{grade:g}' for grade in grades)} do not fit the classes.")
        self._count = len(values)
        # What a step returns may count as its labels do, or from 0. Only where those agree is it clear.
        self._takes_returned = np.array_equal(values, np.arange(len(values))) and self._fit(
            samples, "returned"
        )
        indices = pd.Index(values.astype(float)).get_indexer(labels)
        if cause := self._why_no_score(settling, indices):
            self._has_p = False
            logging.getLogger(__name__).warning(f"{path} gets no score, since {cause}. {_HOW_TO_SCORE}")
        rows, size = (
            np.searchsorted(samples.ids, samples.details["ids"]),
            settling.dataset_size or len(labels),
        )
        each: dict[str, Any] = {"parts": ["val"] * len(labels), "ids": samples.ids}
        if decode and "tokens" in samples.details:
            each["texts"] = np.full(len(labels), "", object)
            each["texts"][rows] = decode(samples.details["tokens"].tolist(), skip_special_tokens=True)
        for name in _OF_EACH_SAMPLE:
            each |= {} if shown.get(name) is None else {name: _picked(name, shown[name], samples.ids, size)}
        settled = {
            "classes": [f"{value:g}" for value in values] if names is None else names,
            "method": None if settling.layout is None else shown["method"],
            "tracked": rows,
        }
        self.recorder = Recorder(path, indices, **{**shown, **each, **settled})

    def _why_no_score(self, seen: ValidationPass, labels: np.ndarray) -> str:
        p, predicted = self._answers(self._first)
        if predicted is None:
            return "the model's outputs are not known to be one score for each class"
        if p is None or self._takes_returned or "predicted" in self._first.answers or not seen.is_logged:
            return ""
        # The step may decide by another rule, such as the median, which only its own MAE can show.
        own = [
            value
            for name, value in seen.logged.items()
            if "mae" in name.lower() and "train" not in name.lower()
        ]
        scores = score(labels, predicted, p)
        ours = np.array([scores["mae"], scores["class_mae"]])
        if own and not np.isclose(np.c_[own], ours, rtol=0.01, atol=1e-3).any():
            return f"the most probable classes have an MAE of {scores['mae']:.3f}, and you log {own[0]:.3f}"
        return ""

    def _samples(self, seen: ValidationPass) -> PassSamples:
        return seen.blocks[0].thinned(self._most, self._seed, self._label).labelled(self._label)

    def _fit(self, samples: PassSamples, name: str) -> bool:
        return name in samples.answers and are_indices(samples.answers[name], self._count)

    def _answers(self, samples: PassSamples) -> tuple[np.ndarray | None, np.ndarray | None]:
        """P (n, K) and the predicted classes (n,), where the model gives them."""
        p = probabilities(samples.answers["outputs"], self._are_logits) if self._has_p else None
        if self._has_p and (p is None or not np.isfinite(p).all()):
            raise UserError("The model's outputs no longer give probabilities.")
        if "predicted" in samples.answers or self._takes_returned:
            name = "predicted" if "predicted" in samples.answers else "returned"
            if not self._fit(samples, name):
                raise UserError(
                    f"Some predictions are not class indices from 0 to {self._count - 1}. "
                    "If there are more classes, give classes=."
                )
            return p, samples.answers[name].astype(np.int64)
        return p, None if p is None else p.argmax(axis=1)

    def add(self, seen: ValidationPass) -> None:
        samples, first = self._samples(seen), self._first
        if not (
            np.array_equal(samples.ids, first.ids)
            and np.array_equal(samples.entries[self._label], first.entries[self._label])
        ):
            raise UserError(
                "The validation samples change from pass to pass, so none can be followed. "
                "Do not shuffle a stream, or a loader that leaves batches out."
            )
        losses = {name: value for name, value in seen.logged.items() if "loss" in name}
        others = {name: value for name, value in seen.logged.items() if name not in losses}
        features, layout = samples.details["features"], seen.layout or {}
        self.recorder.add(seen.epoch, features, *self._answers(samples), layout, losses, others)
