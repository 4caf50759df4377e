"""The methods as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cpl_core.analysis.snapshots import Outputs
from cpl_core.data.classes import order_by_numbers
from cpl_core.data.encoding import vector_frame
from cpl_core.errors import UserError, listed
from cpl_core.settings import Settings
from cpl_core.training.defaults import resolve_settings
from cpl_core.training.devices import choose_device, isolated
from cpl_core.training.feeds import VectorFeed
from cpl_core.training.loop import Trainer
from cpl_core.training.model import layout_arrays


class CPLClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """An MLP with any of the methods, trained on all of X for `epochs`. It standardises X itself.

    `classes` lists the labels from lowest to highest; numbers and names that carry numbers need none.
    The other arguments are those of `Settings`. After `fit`, `classes_` is sorted, as scikit-learn
    requires, and orders the columns of `predict_proba`; `class_order_` is the ordinal order, and orders
    the rows of `proxies_`, (K, D), which is None for a baseline.
    """

    def __init__(
        self,
        method: str = "hard-linear",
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
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """X is (n, features), y is (n,)."""
        vectors, grades = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(grades)
        chosen = self.get_params()
        self.class_order_ = _class_order(np.unique(grades), chosen["classes"])
        self.classes_ = np.sort(self.class_order_)
        self._rank_of_class = np.argsort(self.class_order_)
        labels = self._rank_of_class[np.searchsorted(self.classes_, grades)]
        asked = Settings(**{name: value for name, value in chosen.items() if name in Settings.model_fields})
        settings, device = resolve_settings(asked, vector_frame(vectors)), choose_device(chosen["device"])
        self._scaler = StandardScaler().set_output(transform="default").fit(vectors)
        feed = VectorFeed(self._scaler.transform(vectors), device)
        seed = int(check_random_state(chosen["random_state"]).randint(2**31 - 1))
        with isolated(device, on_images=False):
            trainer = Trainer(
                chosen["method"], len(self.classes_), feed, labels, np.arange(len(labels)), settings, seed
            )
            losses = trainer.advance(trainer.total_steps)
        if not all(term.isfinite() for term in losses.values()):
            raise UserError(f"The loss stopped being finite. Try an lr below {settings.lr:g}.")
        # On the CPU it unpickles anywhere, and in float64 a row's result does not depend on its batch.
        self._model = trainer.model.cpu().double()
        self._n_features_out = settings.dim
        self.proxies_ = layout_arrays(self._model.method).get("proxies")
        return self

    def _outputs(self, X: ArrayLike) -> Outputs:
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        feed = VectorFeed(self._scaler.transform(vectors), choose_device("cpu"), np.float64)
        outputs = self._model.outputs(feed, np.arange(len(vectors)))
        outputs.features = outputs.features.astype(vectors.dtype)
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
