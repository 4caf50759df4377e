"""One run's model, and the samples that it learns from."""

import copy

import numpy as np
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from cpl_core.backbones import backbone_of
from cpl_core.backbones.network import Standardise
from cpl_core.data.splits import TRAIN
from cpl_core.devices import reseed
from cpl_core.errors import UserError
from cpl_core.methods.spec import AskedMethod
from cpl_core.settings import Settings
from cpl_core.training.fit import Fit
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.model import Model
from cpl_core.training.order import batch_shape, epoch_batches

# A learning rate at its peak, and a weight decay.
RateAndDecay = tuple[float, float]


def loss_weights(
    labels: np.ndarray, rows: np.ndarray, given: np.ndarray | None, balanced: bool
) -> np.ndarray:
    """(n,), with a mean of 1 over the `rows` that train. If `balanced`, each class's sum there is the same."""
    weights = np.ones(len(labels)) if given is None else given
    if not weights[rows].any():
        raise UserError("Every weight in the training set is 0. Check --weight-column.")
    if balanced:
        totals = np.bincount(labels[rows], weights[rows], minlength=labels.max() + 1)
        weights = weights / np.where(totals > 0, totals, np.inf)[labels]
    return (weights / weights[rows].mean()).astype(np.float32)


class Learner:
    """`model` takes the steps. `judged` is validated, recorded and kept: the same, or its running average."""

    def __init__(
        self,
        method: AskedMethod,
        n_classes: int,
        feed: Feed,
        labels: np.ndarray,
        rows: np.ndarray,
        settings: Settings,
        seed: int,
        weights: np.ndarray | None = None,
    ) -> None:
        """Learns from `rows` of the feed. `labels` and `weights` cover the whole feed, and `settings` are resolved."""
        assert settings.batch_size and settings.lr
        self.feed, self.labels, self.rows, self.settings, self.seed = feed, labels, rows, settings, seed
        self.weights = loss_weights(labels, rows, weights, settings.class_weights == "balanced")
        self._batch_size = settings.batch_size
        self.steps_per_epoch, _ = batch_shape(len(rows), settings.batch_size)
        self.network_rate: RateAndDecay = settings.lr, settings.weight_decay
        self.proxy_rate: RateAndDecay = settings.lr * settings.proxy_lr_factor, 0.0
        reseed(feed.device, seed)
        self.model = Model(method, n_classes, len(rows), settings, feed)
        # None for a network that trains alone.
        self.stacked = backbone_of(settings).stacked(settings) if isinstance(feed, VectorFeed) else None
        if self.stacked and isinstance(feed, VectorFeed):
            for layer in self.model.network.modules():
                if isinstance(layer, Standardise):
                    layer.fit(feed.vectors[rows], feed.beside_width)
                elif isinstance(layer, nn.Linear):
                    # Stored by columns, a weight lies as a stack multiplies it and as its gradient arrives.
                    layer.weight = nn.Parameter(layer.weight.detach().T.contiguous().T)
        self.judged = copy.deepcopy(self.model) if settings.average else self.model
        self._averages, self._latest = _learned(self.judged), _learned(self.model)

    def batches(self, epoch: int) -> np.ndarray:
        """(steps, B) rows of the feed."""
        labels = self.labels[self.rows]
        return self.rows[epoch_batches(labels, self._batch_size, self.settings.balance, self.seed, epoch)]

    def parameters(self) -> list[nn.Parameter]:
        """In the order by which stored optimiser state numbers them: the fast ones last."""
        fast = self.model.method.fast_parameters()
        return [
            weight for weight in self.model.parameters() if not any(weight is other for other in fast)
        ] + fast

    def update_average(self, step: int) -> None:
        # Early on the average spans about a tenth of the steps so far, so that it forgets the untrained model.
        weight = max(1 / (self.settings.average * self.steps_per_epoch), 9 / (step + 9))
        get_ema_multi_avg_fn(1 - min(1.0, weight))(self._averages, self._latest, None)


def _learned(model: Model) -> list[Tensor]:
    """The weights, and running figures such as batch norm's."""
    return [tensor for tensor in model.state_dict(keep_vars=True).values() if tensor.is_floating_point()]


def learner_of(run: Fit, feed: Feed) -> Learner:
    plan, rows = run.plan, np.flatnonzero(run.plan.parts == TRAIN)
    classes, labels, weights = plan.dataset.classes, plan.labels, plan.dataset.samples.weights
    return Learner(run.method, len(classes), feed, labels, rows, plan.settings, plan.seed, weights)
