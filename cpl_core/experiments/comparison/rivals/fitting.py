"""The models that a practitioner would use in place of a network, from scikit-learn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from cpl_core.analysis.metrics import median_class
from cpl_core.analysis.snapshots import Answers
from cpl_core.backbones.network import Standardise
from cpl_core.common.resources import require_memory
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import TEST, TRAIN, VAL
from cpl_core.devices import choose_device
from cpl_core.experiments.comparison.rivals.estimators import Estimator, can_weigh, weight_keyword
from cpl_core.experiments.comparison.spaces import Trial
from cpl_core.grading.classic import bell, cumulative_odds
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.feeds import VectorFeed
from cpl_core.training.plans import SeedPlan
from cpl_core.training.targets import MOST_DRAWS, loss_weights
from cpl_core.watching import SILENT

# (n, inputs) vectors to (n, K) probabilities.
Predictor = Callable[[np.ndarray], np.ndarray]
_MOST_ROUNDS = 300
# The thresholds' inputs are this large, so that the penalty all but spares them.
_THRESHOLD_SCALE = 10.0
# Log odds that leave no doubt in float64.
_CERTAIN = 40.0


class Part(NamedTuple):
    """(n, inputs) vectors, with their (n,) classes and weights. A sample has a row for each grade that it was given."""

    vectors: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    # Where samples have several ratings: each row's share of its sample, which is a factor of its weight.
    shares: np.ndarray | None = None

    @classmethod
    def of(
        cls, vectors: np.ndarray, ratings: Ratings, rows: np.ndarray, weights: np.ndarray | None
    ) -> "Part":
        """Of the samples `rows`. `weights` are those of the entries."""
        if not ratings.are_labels:
            weights = ratings.shares if weights is None else weights * ratings.shares
        entries = ratings.entries(rows)
        shares = None if ratings.are_labels else ratings.shares[entries]
        weights = None if weights is None else weights[entries]
        return cls(vectors[ratings.samples[entries]], ratings.grades[entries], weights, shares)

    def rows(self, chosen: np.ndarray) -> "Part":
        return Part(*(None if own is None else own[chosen] for own in self))  # type: ignore[arg-type]


@dataclass
class EstimatorPredictor:
    """An estimator as a `Predictor`. A regressor's P is a bell around its output, as wide as its validation error."""

    model: Any
    n_classes: int
    variance: float | None

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        model, certain = self.model, np.eye(self.n_classes)
        if self.variance is not None:
            return bell(model.predict(vectors), self.variance, self.n_classes)
        if hasattr(model, "predict_proba"):
            return model.predict_proba(vectors) @ certain[model.classes_]
        return certain[model.predict(vectors)]


@dataclass
class Odds:
    slope: np.ndarray
    offsets: np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return cumulative_odds(vectors, self.slope, self.offsets)


def _as_predictor(model: Any, val: Part, n_classes: int) -> Predictor:
    if hasattr(model, "classes_"):
        return EstimatorPredictor(model, n_classes, None)
    squares = np.square(model.predict(val.vectors).ravel() - val.labels)
    return EstimatorPredictor(model, n_classes, max(1e-2, np.average(squares, weights=val.shares)))


def gradient_boosting(
    train: Part, val: Part, n_classes: int, seed: int, target: str, **settings: Any
) -> Predictor:
    """It stops by the validation set, as a network chooses its epoch."""
    # A classifier cannot be scored on a class that it never saw.
    known = np.isin(val.labels, train.labels)
    if target == "classes" and known.any():
        kind, stop = ensemble.HistGradientBoostingClassifier, val.rows(known)
    else:
        kind, stop = ensemble.HistGradientBoostingRegressor, val
    model = kind(max_iter=_MOST_ROUNDS, early_stopping=True, random_state=seed, **settings)
    weights = stop.weights if stop.weights is not None and stop.weights.any() else None
    model.fit(*train[:3], X_val=stop.vectors, y_val=stop.labels, sample_weight_val=weights)
    return _as_predictor(model, val, n_classes)


def random_forest(
    train: Part, val: Part, n_classes: int, seed: int, target: str, **settings: Any
) -> Predictor:
    kind = ensemble.RandomForestClassifier if target == "classes" else ensemble.RandomForestRegressor
    return _as_predictor(kind(random_state=seed, **settings).fit(*train[:3]), val, n_classes)


def ordinal_logistic(train: Part, val: Part, n_classes: int, seed: int, **settings: Any) -> Predictor:
    """Proportional odds: the K - 1 questions "is y above k?" share one slope, and each has its threshold.

    Asking each of every sample makes that one penalised logistic regression (Rennie and Srebro 2005).
    """
    questions, count = n_classes - 1, len(train.labels)
    require_memory(32 * questions * train.vectors.size, "Ordinal logistic regression", "Lower --train-size.")
    thresholds = sparse.kron(_THRESHOLD_SCALE * sparse.eye(questions), np.ones((count, 1)))
    repeated = np.tile(train.vectors.astype(np.float64), (questions, 1))
    inputs = sparse.hstack([repeated, thresholds], format="csr")
    # Sparse products are far slower where the samples' own inputs fill most of a row.
    if train.vectors.shape[1] >= questions:
        inputs = inputs.toarray()
    above = (train.labels > np.arange(questions)[:, None]).ravel()
    weights = None if train.weights is None else np.tile(train.weights, questions)
    model = LogisticRegression(solver="newton-cholesky", fit_intercept=False, **settings)
    slope, offsets = np.split(model.fit(inputs, above, weights).coef_[0], [-questions])
    return Odds(slope, _THRESHOLD_SCALE * np.sort(offsets)[::-1])


def _users_estimator(estimator: Estimator, train: Part, val: Part, n_classes: int, seed: int) -> Predictor:
    """It learns the class indices. Wherever its random_state is open, it gets the seed."""
    model = clone(estimator.value)
    unset = [name for name, value in model.get_params().items() if value is None]
    model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    if train.shares is not None and (train.shares == train.weights).all() and not can_weigh(model):
        # Its rows are repeated in their proportions instead.
        times = np.rint(train.shares / max(train.shares.min(), 1 / MOST_DRAWS)).astype(int)
        train = Part(train.vectors, train.labels).rows(np.repeat(np.arange(len(times)), times))
    weights = {} if train.weights is None else {weight_keyword(model): train.weights}
    return _as_predictor(model.fit(train.vectors, train.labels, **weights), val, n_classes)


def _always(label: int, inputs: int, n_classes: int) -> Predictor:
    """All that can be learned from one class. As odds, so that a winner can keep it."""
    return Odds(np.zeros(inputs), np.where(np.arange(n_classes - 1) < label, _CERTAIN, -_CERTAIN))


_FITTERS: dict[str, Callable[..., Predictor]] = {
    "gradient-boosting": gradient_boosting,
    "random-forest": random_forest,
    "ordinal-logistic": ordinal_logistic,
}


def scaled_vectors(plan: SeedPlan, device: str) -> tuple[np.ndarray, Standardise]:
    """(n, inputs): what a network on the same plan gets. Frozen features are standardised, as it does itself."""
    feed = make_feed(plan.dataset.samples.all_inputs, plan.shared_info, choose_device(device), SILENT)
    assert isinstance(feed, VectorFeed)
    count, scaling = len(plan.parts), Standardise(feed.sample_shape[0])
    require_memory(
        16 * count * feed.sample_shape[0],
        "Trees and logistic regression",
        "Use a sample of the rows, or --drop columns with many categories.",
    )
    vectors = feed.take(torch.arange(count, device=feed.device)).cpu()
    if plan.cut.frozen:
        scaling.fit(vectors[plan.parts == TRAIN], feed.beside_width)
    return scaling(vectors).numpy(), scaling


def fit_rival(method: str | Estimator, trial: Trial, plan: SeedPlan, vectors: np.ndarray) -> Predictor:
    train, val = (np.flatnonzero(plan.parts == part) for part in (TRAIN, VAL))
    given = plan.dataset.samples.weights
    balanced = plan.settings.balance or plan.settings.class_weights == "balanced"
    parts = []
    for truth, rows in ((plan.taught, train), (plan.truth, val)):
        ratings = Ratings.of(truth).pooled
        weights = loss_weights(ratings, train, given, balanced) if balanced or given is not None else None
        parts.append(Part.of(vectors, ratings, rows, weights))
    _, labels, weights, _ = parts[0]
    if len(learned := np.unique(labels if weights is None else labels[weights > 0])) == 1:
        return _always(learned[0], vectors.shape[1], len(plan.dataset.classes))
    with warnings.catch_warnings():
        # A fit that is not quite converged is judged by its validation MAE like any other.
        warnings.simplefilter("ignore")
        fitter = _FITTERS[method] if isinstance(method, str) else partial(_users_estimator, method)
        return fitter(*parts, len(plan.dataset.classes), plan.seed, **trial)


def try_rival(method: str | Estimator, trial: Trial, plan: SeedPlan, vectors: np.ndarray) -> Answers:
    predict = fit_rival(method, trial, plan, vectors)
    val_p, test_p = (predict(vectors[plan.parts == part]) for part in (VAL, TEST))
    decide = median_class if plan.settings.decision == "median" else lambda p: p.argmax(axis=1)
    return Answers(val_p, decide(val_p), test_p, decide(test_p))
