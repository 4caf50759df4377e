"""One run's model, and the samples that it learns from."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.snapshots import Outputs
from cpl_core.backbones import backbone_of
from cpl_core.backbones.custom import is_custom
from cpl_core.backbones.dense import DenseBackbone
from cpl_core.backbones.network import ScaledConvolution, Standardise
from cpl_core.data.ratings import Ratings, Truth, labels_of
from cpl_core.data.splits import TRAIN
from cpl_core.devices import reseed
from cpl_core.methods.spec import AskedMethod
from cpl_core.settings import Settings
from cpl_core.training.fit import Fit
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.model import Model
from cpl_core.training.schedule import DRAWS, batch_shape, epoch_batches
from cpl_core.training.targets import Targets

# A learning rate at its peak, and a weight decay.
RateAndDecay = tuple[float, float]
_SCALING_MAPS = 64


class Learner:
    """`model` takes the steps. `judged` is validated, recorded and kept: the same, or its running average."""

    def __init__(
        self,
        method: AskedMethod,
        n_classes: int,
        feed: Feed,
        truth: Truth,
        rows: np.ndarray,
        settings: Settings,
        seed: int,
        weights: np.ndarray | None = None,
    ) -> None:
        """Learns from `rows` of the feed. `truth` and `weights` cover the whole feed, and `settings` are resolved."""
        assert settings.batch_size and settings.lr
        self.feed, self.rows, self.settings, self.seed = feed, rows, settings, seed
        self.truth, self.labels = truth, labels_of(truth)
        taught = Ratings.of(self.labels if settings.ratings == "median" else truth)
        self.targets = Targets(taught, rows, weights, settings.class_weights == "balanced")
        self._batch_size = settings.batch_size
        self.steps_per_epoch, _ = batch_shape(len(rows), settings.batch_size)
        self.total_steps, self.steps_done = settings.epochs * self.steps_per_epoch, 0
        self.optimizer_state: dict[str, Tensor] = {}
        # A sentence, once something has stopped being finite.
        self.divergence = ""
        self.network_rate: RateAndDecay = settings.lr, settings.weight_decay or 0.0
        self.proxy_rate: RateAndDecay = settings.lr * settings.proxy_lr_factor, 0.0
        reseed(feed.device, seed)
        self.model = Model(method, n_classes, len(rows), settings, feed)
        learning = backbone_of(settings, feed.kind).cut(settings).learning
        # None for a network that is computed by itself.
        self.dense = (
            learning if isinstance(learning, DenseBackbone) and isinstance(feed, VectorFeed) else None
        )
        for layer in self.model.network.modules():
            if isinstance(layer, Standardise) and isinstance(feed, VectorFeed):
                layer.fit(feed.vectors[rows], feed.beside_width)
            elif isinstance(layer, ScaledConvolution):
                layer.fit(feed.main.read(kept_rows(rows, _SCALING_MAPS), training=False))
            elif isinstance(layer, nn.Linear) and self.dense:
                # Stored by columns, a weight lies as a stack multiplies it and as its gradient arrives.
                layer.weight = nn.Parameter(layer.weight.detach().T.contiguous().T)
        self.judged = copy.deepcopy(self.model) if settings.average else self.model
        self.averages, self._latest = _learned(self.judged), _learned(self.model)

    def batches(self, epoch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(steps, B) rows of the feed, and their (steps, draws, B) labels and weights."""
        labels = self.labels[self.rows]
        rows = self.rows[epoch_batches(labels, self._batch_size, self.settings.balance, self.seed, epoch)]
        return rows, *self.targets.drawn(rows, np.random.default_rng([self.seed, DRAWS, epoch]))

    def parameters(self) -> list[nn.Parameter]:
        """In the order by which stored optimiser state numbers them: the fast ones last."""
        fast = self.model.method.fast_parameters()
        return [
            weight for weight in self.model.parameters() if not any(weight is other for other in fast)
        ] + fast

    @property
    def why_plain(self) -> str:
        """Why its step cannot be replayed, or "". A replay would skip whatever a user's code does in Python."""
        if self.model.method.is_custom or is_custom(self.settings.backbone):
            return "it runs code of your own."
        return "batches of text differ in length." if self.feed.kind == "text" else ""

    def take_optimizer(self, live: dict[str, Tensor]) -> None:
        """It goes on from the state that it had. What that lacks is left: it may resume with another precision."""
        for name in live.keys() & self.optimizer_state.keys():
            live[name].copy_(self.optimizer_state[name])
        self.optimizer_state = live

    @torch.no_grad()
    def update_average(self, share: Tensor) -> None:
        for average, latest in zip(self.averages, self._latest, strict=True):
            average.lerp_(latest, share)

    def diverge(self, epoch: float, cause: str) -> None:
        self.divergence = self.divergence or f"By epoch {epoch:g} {cause} had stopped being finite."

    def outputs(self, rows: np.ndarray, with_features: np.ndarray | None = None) -> Outputs:
        """Of the judged model. They are finite, or it raises."""
        outputs = self.judged.outputs(self.feed, rows, with_features)
        if not np.isfinite(outputs.p).all():
            raise FloatingPointError("the model's outputs")
        return outputs


def _learned(model: Model) -> list[Tensor]:
    """The weights, and running figures such as batch norm's."""
    return [tensor for tensor in model.state_dict(keep_vars=True).values() if tensor.is_floating_point()]


def learner_of(run: Fit, feed: Feed) -> Learner:
    plan, rows = run.plan, np.flatnonzero(run.plan.parts == TRAIN)
    classes, truth, weights = plan.dataset.classes, plan.truth, plan.dataset.samples.weights
    return Learner(run.method, len(classes), feed, truth, rows, plan.settings, plan.seed, weights)
