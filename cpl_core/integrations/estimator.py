"""The methods as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from cpl_core.analysis.confidence.calibration import calibrated_on, sharpened
from cpl_core.analysis.confidence.ranges import (
    USUAL_COVERAGE,
    RangeOptions,
    Ranges,
    fit_ranges,
    range_names,
    range_options,
)
from cpl_core.analysis.confidence.tables import coverage_by_grade, range_notes
from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.errors import UserError, listed
from cpl_core.data.class_order import order_by_numbers
from cpl_core.data.copies.rows import row_copies
from cpl_core.data.copies.sets import unless_alone
from cpl_core.data.dataset import Dataset
from cpl_core.data.frames import as_pandas
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TRAIN, split_samples
from cpl_core.data.tables.encoding import encode_columns, vector_frame
from cpl_core.data.tables.estimator_inputs import NUMBERS, is_categorical, mixed_table
from cpl_core.devices import choose_device
from cpl_core.integrations.estimator_training import free_folder, train_recorded, train_whole
from cpl_core.integrations.trained_rows import TrainedRows
from cpl_core.methods.own import method_names
from cpl_core.methods.spec import require_declared
from cpl_core.runs.calibration import Calibration, LabelledPredictions
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.defaults import resolve_settings
from cpl_core.training.fit import Fit
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import VectorFeed
from cpl_core.training.model import layout_arrays
from cpl_core.training.plans import SeedPlan
from cpl_core.training.runner import learning
from cpl_core.watching import SILENT


class CPLClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """An MLP with any of the methods, trained on X for `epochs`. It prepares X itself.

    X may have missing values, and a DataFrame may have columns of text or categories.
    `classes` lists the labels from lowest to highest; numbers, names that carry numbers and an ordered
    categorical need none. `options` are those of a method of your own. `calibration_share` of X is held
    back for calibrated probabilities and ranges. With `out`, each fit leaves a run to play there, `run_`.
    The other arguments are those of `Settings`.

    After `fit`, `classes_` is sorted, as scikit-learn requires, and orders the columns of `predict_proba`;
    `class_order_` is the ordinal order, and orders the rows of `proxies_`, (K, D), which is None for a baseline.
    """

    calibration_: Calibration | None

    def __init__(
        self,
        method: str | type = "hard-linear",
        *,
        classes: Sequence[Any] | None = None,
        dim: int = 64,
        width: int = 128,
        epochs: int = 40,
        lr: float | None = None,
        batch_size: int | None = None,
        dropout: float | None = None,
        weight_decay: float = 0.01,
        balance: bool = False,
        scale: float = 6.0,
        alpha: float = 6.0,
        tau_poisson: float = 0.11,
        tau_binomial: float = 0.13,
        soft_loss: str = "paper",
        calibration_share: float = 0.0,
        options: Mapping[str, Any] | None = None,
        out: str | Path | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, is_fitting: bool) -> pd.DataFrame:
        """The columns x0, x1, …, as floats or as text."""
        X = as_pandas(X)
        if is_fitting:
            columns = X.items() if isinstance(X, pd.DataFrame) else ()
            self._categorical = [place for place, (_, cells) in enumerate(columns) if is_categorical(cells)]
        if not self._categorical:
            return vector_frame(validate_data(self, X, reset=is_fitting, **NUMBERS))
        validate_data(self, X, reset=is_fitting, skip_check_array=True)
        return mixed_table(X, self._categorical)

    def _labels(self, X: ArrayLike, y: Any, given: Sequence[Any] | None) -> np.ndarray:
        """(n,) places in the ordinal order, which it sets."""
        if y is None:
            raise UserError("CPLClassifier requires y to be passed, but the target y is None.")
        y = as_pandas(y)
        if given is None and getattr(getattr(y, "dtype", None), "ordered", False):
            given = y.dtype.categories.tolist()
        grades = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, grades)
        # Half stars would pass for a continuous target.
        if given is None:
            check_classification_targets(grades)
        self.class_order_ = _class_order(np.unique(grades), given)
        self.classes_ = np.sort(self.class_order_)
        self._rank_of_class = np.argsort(self.class_order_)
        return self._rank_of_class[np.searchsorted(self.classes_, grades)]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """X is (n, features). y is (n,), and so is `sample_weight`, which says how much each counts in the loss."""
        table, chosen = self._table(X, is_fitting=True), self.get_params()
        labels, (method,) = self._labels(table, y, chosen["classes"]), method_names([chosen["method"]])
        fields = {name: value for name, value in chosen.items() if name in Settings.model_fields}
        settings = resolve_settings(Settings(**fields, set=chosen["options"] or ()), table)
        require_declared(dict(settings.set), [method])
        seed = int(check_random_state(chosen["random_state"]).randint(2**31 - 1))
        share, device = chosen["calibration_share"], choose_device(chosen["device"])
        if not 0 <= share < 1:
            raise UserError(f"calibration_share must be at least 0 and below 1, not {share!r}.")
        classes, self.calibration_ = [str(name) for name in self.class_order_], None
        dataset = Dataset(
            Samples(
                "X",
                table,
                pd.Series(range(len(table))),
                None,
                weights=_checked_weights(sample_weight, len(table)),
            ),
            classes,
            labels,
        )
        units = dataset.copies.units
        parts = split_samples(labels, seed, (share, 0), units)
        fit = Fit(SeedPlan(dataset, DataSpec(source="X"), settings, seed, given_parts=parts), method)
        self._trained = TrainedRows(table, parts == TRAIN, units)
        self._columns = fit.info.columns or []
        with learning([fit], [make_feed(table, fit.info, device, SILENT)]) as (learner,):
            if chosen["out"] is None:
                train_whole(learner)
            else:
                cells, path = pd.DataFrame(as_pandas(X)), free_folder(chosen["out"], fit.method.name)
                self.run_ = train_recorded(learner, path, list(self.class_order_), cells, parts)
        # On the CPU it unpickles anywhere, and in float64 a row's result does not depend on its batch.
        self._model = learner.judged.cpu().double()
        self._n_features_out = settings.dim
        self.proxies_ = layout_arrays(self._model.method).get("proxies")
        if share:
            held = parts != TRAIN
            self._calibrate(table[held], labels[held], None if units is None else units[held])
        return self

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """On samples that `fit` has not seen: copies of those are refused. `calibration_share` does it within `fit`."""
        check_is_fitted(self)
        table, labels = self._table(X, is_fitting=False), self._known(X, y)
        is_new = self._trained.are_new(table)
        table, labels = table[is_new], labels[is_new]
        self._calibrate(table, labels, unless_alone(row_copies(table, labels)))
        return self

    def _calibrate(self, table: pd.DataFrame, labels: np.ndarray, units: np.ndarray | None) -> None:
        outputs = self._outputs_of(table)
        graded = LabelledPredictions(outputs.p, outputs.predicted, labels, units)
        self.calibration_ = calibrated_on(graded, graded.rows(np.arange(0)))

    def _calibrated(self) -> Calibration:
        check_is_fitted(self)
        if self.calibration_ is None:
            raise UserError(
                "This needs samples that did not train the model. Fit with calibration_share=0.2, "
                "or call calibrate(X, y) with other samples."
            )
        return self.calibration_

    def predict_calibrated(self, X: ArrayLike) -> np.ndarray:
        """(n, K) calibrated probabilities, in the order of `classes_`."""
        sharpness = self._calibrated().sharpness
        return sharpened(self.predict_proba(X), sharpness)

    def predict_range(
        self,
        X: ArrayLike,
        coverage: float = USUAL_COVERAGE,
        *,
        by_grade: bool = False,
        allow_empty: bool = False,
    ) -> np.ndarray:
        """(n, 2): the lowest and the highest plausible label."""
        ranges, outputs = self._ranges(coverage, by_grade, allow_empty), self._outputs(X)
        return range_names(ranges, self.class_order_, outputs.p, outputs.predicted)

    def coverage_by_grade(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coverage: float = USUAL_COVERAGE,
        *,
        by_grade: bool = False,
        allow_empty: bool = False,
    ) -> pd.DataFrame:
        """For each label: its `samples` in y, and the `coverage` and mean `width` of their ranges."""
        ranges, outputs = self._ranges(coverage, by_grade, allow_empty), self._outputs(X)
        sums = coverage_by_grade(ranges, LabelledPredictions(outputs.p, outputs.predicted, self._known(X, y)))
        table = pd.DataFrame(sums, self.class_order_, ["samples", "coverage", "width"]).astype(
            {"samples": int}
        )
        return table.assign(**table[["coverage", "width"]].div(table["samples"], axis=0))

    def _ranges(self, coverage: float, by_grade: bool, allow_empty: bool) -> Ranges:
        ranges = fit_ranges(
            self._calibrated().fitted, range_options(coverage, by_grade, allow_empty) or RangeOptions()
        )
        for note in range_notes(self.class_order_.tolist(), ranges) if by_grade else ():
            warnings.warn(note, stacklevel=3)
        return ranges

    def _known(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        check_consistent_length(X, grades := column_or_1d(y))
        if ((labels := pd.Index(self.class_order_).get_indexer(grades)) < 0).any():
            raise UserError(f"y holds {listed(set(grades[labels < 0]))}, which fit did not know.")
        return labels

    def _outputs(self, X: ArrayLike) -> Outputs:
        check_is_fitted(self)
        return self._outputs_of(self._table(X, is_fitting=False))

    def _outputs_of(self, table: pd.DataFrame) -> Outputs:
        feed = VectorFeed(encode_columns(table, self._columns), choose_device("cpu"), np.float64)
        outputs = self._model.outputs(feed, np.arange(len(table)))
        outputs.features = outputs.features.astype(
            np.float32 if (table.dtypes == np.float32).all() else np.float64
        )
        return outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,) labels, by the method's own rule."""
        predicted = self._outputs(X).predicted
        return self.class_order_[predicted]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, K), in the order of `classes_`."""
        return self._outputs(X).p[:, self._rank_of_class]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(n, D) features."""
        return self._outputs(X).features


def _checked_weights(given: ArrayLike | None, count: int) -> np.ndarray | None:
    if given is None:
        return None
    weights = np.asarray(given, np.float64)
    weights = np.full(count, weights) if weights.ndim == 0 else weights
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise UserError(
            f"sample_weight needs a number of 0 or more for each of the {count:,} samples, and not every "
            "weight may be zero."
        )
    return weights


def _class_order(found: np.ndarray, given: Sequence[Any] | None) -> np.ndarray:
    if len(found) < 2:
        raise UserError("y holds only one class. At least two are needed.")
    if given is not None:
        if set(found) - set(given) or len(set(given)) < len(given):
            raise UserError(f"classes must name each of {listed(found)} once, from lowest to highest.")
        return np.array(given)
    if not isinstance(found[0], str) or len(found) == 2:
        return found
    ordered = order_by_numbers(found.tolist())
    if ordered is None:
        # scikit-learn's contract is that any strings fit, so this cannot be an error.
        warnings.warn(
            f"The order of {listed(found)} cannot be told from their names, so this fit's order is arbitrary. "
            "Pass classes=[lowest, …, highest].",
            stacklevel=3,
        )
    return np.array(ordered or found, dtype=found.dtype)
