"""Makes your own training loop viewable in the app."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from cpl_core.analysis.confidence.calibration import calibrate_parts
from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.snapshots import Outputs, class_means, euclidean_shares, make_snapshot, measure_parts
from cpl_core.common.errors import UserError
from cpl_core.common.limits import MAX_CLASSES
from cpl_core.common.version import __version__
from cpl_core.data.images.arrays import ImageArray
from cpl_core.data.splits import PARTS, TRAIN, read_parts
from cpl_core.data.tensors import as_array
from cpl_core.data.tracking import choose_tracked
from cpl_core.integrations.kept_epoch import KeptEpoch
from cpl_core.methods.catalog import Similarity
from cpl_core.projections.writer import ProjectingWriter
from cpl_core.runs.calibration import Calibration, LabelledPredictions
from cpl_core.runs.manage import rename_run
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import Run, is_run
from cpl_core.runs.schema import CALIBRATION, DataInfo, Progress, RunInfo
from cpl_core.settings import USUAL_TRACKED, MethodOptions

if TYPE_CHECKING:
    from cpl_core.methods.base import Method


def _are_names(labels: np.ndarray, classes: Sequence[object] | None) -> bool:
    """Whether labels that cannot be indices of the classes are among their names."""
    return (
        classes is not None and labels.max() >= len(classes) and {*labels.astype(str)} <= {*map(str, classes)}
    )


def _numbers(named: Mapping[str, Any]) -> dict[str, float | None]:
    """None for one that is not finite, which JSON cannot hold."""
    try:
        values = {str(name): float(as_array(value).item()) for name, value in named.items()}
    except (TypeError, ValueError) as error:
        raise UserError(f"Each loss and measure must be one number: {error}.") from error
    return {name: value if np.isfinite(value) else None for name, value in values.items()}


def _stored_outputs(
    features: np.ndarray, p: np.ndarray | None, predicted: np.ndarray | None, count: int, n_classes: int
) -> tuple[Outputs, Sequence[str]]:
    """With placeholders for what the model did not say, and the metrics that cannot be known without it."""
    if predicted is None:
        return Outputs(np.full((count, n_classes), 1 / n_classes), np.zeros(count, np.int64), features), [
            *METRICS
        ]
    if p is None:
        return Outputs(np.eye(n_classes, dtype=np.float32)[predicted], predicted, features), [
            "rps",
            "unimodal",
        ]
    return Outputs(p, predicted, features), []


class Recorder:
    """Records the features of one fixed set of n samples, as often as you call `record`.

    labels: (n,) class indices from 0, or whole grades that start above 0 and so name their classes.
    parts: "train", "val" or "test" for each sample.
    method: a head from `create_method`, which then supplies whichever of proxies, P, Q and U you do not give.
    ids, and images, (n, H, W[, C]), cells, a table of n rows, or n texts, are what the player shows of a sample.
    tracked: how many samples the snapshots keep, or their sorted rows.
    resume: go on with the run that the folder holds, and with the samples that it tracked. A recorded epoch that
        comes again replaces it and all after it.

    As in training, the run keeps the last epoch whose validation MAE is within one standard error of the lowest.
    """

    def __init__(
        self,
        path: str | Path,
        labels: Any,
        *,
        classes: Sequence[object] | None = None,
        method: "Method | None" = None,
        parts: Sequence[str] | None = None,
        ids: Sequence[object] | None = None,
        images: Any = None,
        name: str | None = None,
        similarity: Similarity = "euclidean",
        seed: int = 0,
        tracked: int | np.ndarray = USUAL_TRACKED,
        cells: pd.DataFrame | None = None,
        texts: Sequence[str] | None = None,
        resume: bool = False,
    ) -> None:
        self._method, self._labels = method, as_array(labels)
        if self._labels.ndim != 1 or self._labels.dtype.kind not in "iu" or not len(self._labels):
            raise UserError("labels must be one class index, a whole number from 0, for each sample.")
        self._labels = self._labels.astype(np.int64)
        count = len(self._labels)
        # Until a `p` or `proxies` shows a class 0 that this set lacks.
        self._may_be_indices = classes is None and method is None and self._labels.min() > 0
        if self._may_be_indices or _are_names(self._labels, classes):
            classes = np.unique(self._labels).tolist() if classes is None else classes
            self._labels = pd.Index(map(str, classes)).get_indexer(self._labels.astype(str))
        n_classes = method.blueprint.n_classes if method else int(self._labels.max()) + 1
        n_classes = n_classes if classes is None else len(classes)
        if not 2 <= n_classes <= MAX_CLASSES or self._labels.min() < 0 or self._labels.max() >= n_classes:
            raise UserError(
                f"labels must run from 0 to K - 1 for 2 to {MAX_CLASSES} classes; K is {n_classes}."
            )
        each = {"parts": parts, "ids": ids, "images": images, "cells": cells, "texts": texts}
        for argument, values in each.items():
            if values is not None and len(values) != count:
                raise UserError(f"{argument} has {len(values):,} entries for {count:,} labels.")
        self._parts = np.full(count, TRAIN) if parts is None else read_parts(pd.Series(list(parts)))
        rows = (
            tracked
            if isinstance(tracked, np.ndarray)
            else choose_tracked(self._labels, self._parts, tracked, seed)
        )
        self.path = Path(path).expanduser()
        if resume and is_run(self.path) and (begun := Run(self.path).tracked.rows).max() < count:
            rows = tracked if isinstance(tracked, np.ndarray) else begun
        shown = cells if texts is None else pd.Series([str(text) for text in texts], name="text")
        shown = shown if images is None else ImageArray(as_array(images))
        names = pd.Series(list(range(count) if ids is None else ids))
        self._tracked = describe_samples(rows, self._labels, self._parts, names, shown)
        fingerprint = hashlib.sha256(self._labels.tobytes() + "\0".join(names.astype("str")).encode())
        self._info = RunInfo(
            method=method.blueprint.name if method else name or "Own loop",
            seed=seed,
            classes=[str(label) for label in (range(n_classes) if classes is None else classes)],
            similarity=(method.blueprint.similarity if method else None) or similarity,
            has_proxies=bool(method and method.blueprint.similarity),
            samples={part: int((self._parts == index).sum()) for index, part in enumerate(PARTS)},
            data=DataInfo(name="own data", fingerprint=fingerprint.hexdigest()[:16]),
            settings=method.blueprint.options.model_dump() if method else {},
            versions={"cpl-explorer": __version__},
        )
        self._title = name if method else None
        self._dim: int | None = None
        self._writer = ProjectingWriter(self.path)
        self._kept, self.keeps_last = KeptEpoch(self._tracked, self._info.samples["val"]), False
        self._best: LabelledPredictions | None = None
        self._earlier: Run | None = None
        try:
            self._earlier = self._run_to_resume(resume) if is_run(self.path) else None
        except UserError:
            self._writer.close()
            raise

    def _run_to_resume(self, resume: bool) -> Run:
        if not resume:
            raise UserError(
                f"{self.path} already holds a run. Record to another folder, delete that one, or pass resume=True."
            )
        run = Run(self.path)
        run.check()
        same = (
            run.info.data.fingerprint == self._info.data.fingerprint
            and run.info.samples == self._info.samples
        )
        if run.info.kind or not same or not np.array_equal(run.tracked.rows, self._tracked.rows):
            raise UserError(f"{self.path} was recorded on other samples, so it cannot go on with these.")
        if (run.info.method, run.info.similarity) != (self._info.method, self._info.similarity):
            raise UserError(
                f"{self.path} was recorded as {run.info.method!r}. Give the same name, method and similarity."
            )
        return run

    def record(
        self,
        epoch: float,
        features: Any,
        *,
        proxies: Any = None,
        p: Any = None,
        loss: float | Mapping[str, float] | None = None,
        measures: Mapping[str, float] | None = None,
    ) -> None:
        """features (n, D), proxies (K, D), p (n, K). `measures` are numbers of your own, which get curves.

        With no proxies the class means stand in for them. With no p it comes from the method or the proxies.
        With none of the three the model's predictions are unknown, and the run has no score.
        """
        features = as_array(features).astype(np.float32)
        self._check(epoch, features, len(self._labels))
        if self._dim is None and self._may_be_indices:
            self._take_as_indices_for(
                len(proxies) if proxies is not None else 0 if p is None else as_array(p).shape[-1]
            )
        layout, p, predicted = self._outputs(features, proxies, p)
        self._info.has_proxies |= proxies is not None
        terms = loss if isinstance(loss, Mapping) else {} if loss is None else {"loss": loss}
        self.add(epoch, features[self._tracked.rows], p, predicted, layout, terms, measures or {})

    def add(
        self,
        epoch: float,
        features: np.ndarray,
        p: np.ndarray | None,
        predicted: np.ndarray | None,
        layout: dict[str, np.ndarray],
        losses: Mapping[str, float],
        measures: Mapping[str, float],
    ) -> None:
        """Answers as the model gave them: p (n, K) and predicted (n,). The features are the tracked samples' alone."""
        rows, cosine = self._tracked.rows, self._info.similarity == "cosine"
        self._check(epoch, features, len(rows))
        outputs, unknown = _stored_outputs(features, p, predicted, len(self._labels), len(self._info.classes))
        scores = measure_parts(outputs, self._labels, self._parts)
        measured = {part: own | dict.fromkeys(unknown) for part, own in scores.items()}
        measured |= {"loss": _numbers(losses)} | ({"own": _numbers(measures)} if measures else {})
        followed = Outputs(outputs.p[rows], outputs.predicted[rows], features)
        snapshot = make_snapshot(float(epoch), followed, self._tracked, layout, cosine, measured)
        if self._dim is None:
            self._begin(epoch, features.shape[1])
            self._dim = features.shape[1]
            if self._title:
                rename_run(self.path, self._title)
        is_kept = self.keeps_last or self._kept.keeps(epoch, measured, followed.predicted)
        self._writer.add(snapshot, best=is_kept)
        if is_kept:
            self._best = LabelledPredictions(outputs.p.copy(), outputs.predicted, self._labels)
        self._writer.commit()

    def _begin(self, epoch: float, dim: int) -> None:
        if not (run := self._earlier) or not run.epochs or epoch <= run.epochs[0]:
            self._writer.start(self._info, self._tracked)
        elif (before := run.shapes(0)["features"][1]) != dim:
            raise UserError(f"{self.path} holds {before} features a sample, and these are {dim}.")
        else:
            progress = Progress(epochs=[at for at in run.epochs if at < epoch])
            for index, at in enumerate(progress.epochs):
                if self._kept.keeps(
                    at, measures := run.measures(index), run.arrays(index, ("predicted",))["predicted"]
                ):
                    progress.best, progress.measures = index, measures
            self._writer.rewind(progress)
        (self.path / CALIBRATION).unlink(missing_ok=True)

    def _take_as_indices_for(self, n_classes: int) -> None:
        """If the model has more classes than the labels name, they count from 0 after all."""
        grades = np.array(self._info.classes, np.int64)
        if n_classes > grades[-1]:
            self._labels, self._tracked.labels = grades[self._labels], grades[self._tracked.labels]
            self._info.classes = [str(index) for index in range(n_classes)]

    def _check(self, epoch: float, features: np.ndarray, count: int) -> None:
        epochs = self._writer.progress.epochs
        if not self._writer.is_open:
            raise UserError("This recorder is closed. Record inside its with block.")
        if not 0 <= epoch < np.inf or (epochs and epoch <= epochs[-1]):
            raise UserError(
                f"Epochs must rise from 0, but {epoch} follows {epochs[-1] if epochs else 'the start'}."
            )
        if features.ndim != 2 or len(features) != count or self._dim not in (None, features.shape[1]):
            raise UserError(f"features must be ({count}, {self._dim or 'D'}), not {features.shape}.")
        if not np.isfinite(features).all():
            raise UserError(
                f"The features at epoch {epoch} are not finite. The snapshots before it are kept."
            )

    def _outputs(
        self, features: np.ndarray, proxies: Any, p: Any
    ) -> tuple[dict[str, np.ndarray], np.ndarray | None, np.ndarray | None]:
        """The layout, P and the predicted classes."""
        n_classes = len(self._info.classes)
        layout, own = dict[str, np.ndarray](), None
        if self._method is not None:
            from cpl_core.training.model import apply_method, layout_arrays

            layout, own = layout_arrays(self._method), apply_method(self._method, features)
        if proxies is not None or own is None:
            points = class_means(features, self._labels, n_classes) if proxies is None else as_array(proxies)
            if points.shape != (n_classes, features.shape[1]) or not np.isfinite(points).all():
                raise UserError(
                    f"proxies must be finite and shaped {(n_classes, features.shape[1])}, not {points.shape}."
                )
            layout |= {"proxies": points, "q": self._shares(points, points)}
        if p is None and own is not None:
            return layout, own.p, own.predicted
        if p is None and proxies is None:
            return layout, None, None
        p = self._shares(features, layout["proxies"]) if p is None else as_array(p)
        if (
            p.shape != (len(features), n_classes)
            or p.min() < 0
            or not np.allclose(p.sum(axis=1), 1, atol=0.02)
        ):
            raise UserError(f"p must be {(len(features), n_classes)} probabilities. Apply softmax to logits.")
        return layout, p, p.argmax(axis=1)

    def _shares(self, points: np.ndarray, proxies: np.ndarray) -> np.ndarray:
        if self._info.similarity == "euclidean":
            return euclidean_shares(points, proxies)
        scale = (self._method.blueprint.options if self._method else MethodOptions()).scale
        weights = np.exp(scale * (unit_rows(points.astype(np.float64)) @ unit_rows(proxies).T - 1))
        return weights / weights.sum(axis=1, keepdims=True)

    def close(self, finished: bool = True) -> None:
        """Mark the run as finished, or else leave it as interrupted."""
        with self._writer:
            if finished and self._writer.is_open and self._dim:
                self._writer.finish(None, calibration=self._calibration())

    def _calibration(self) -> Calibration | None:
        if self._writer.progress.measures.get("val", {}).get("rps") is None:
            return None
        if self._best is not None:
            return calibrate_parts(self._best, self._parts)
        # It was recorded before a restart, so only its tracked samples are left.
        stored, tracked = (
            Run(self.path).arrays(self._writer.progress.best or 0, ("p", "predicted")),
            self._tracked,
        )
        return calibrate_parts(
            LabelledPredictions(stored["p"], stored["predicted"], tracked.labels), tracked.parts
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(finished=error is None)
