"""What every method offers. B is the batch, D the features and K the classes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from cpl_core.common.errors import UserError
from cpl_core.methods.catalog import Similarity
from cpl_core.methods.options import Value, declared_options
from cpl_core.settings import MethodOptions


@dataclass(frozen=True)
class Blueprint:
    """What a method is built for."""

    name: str
    dim: int
    n_classes: int
    n_train: int
    similarity: Similarity | None
    options: MethodOptions
    # The values of the declared options that have no flag.
    own: tuple[tuple[str, Value], ...] = ()

    @property
    def values(self) -> dict[str, Value]:
        """Of every option, with a flag or without."""
        return dict(self.options) | dict(self.own)


def _check_labels(labels: Tensor, count: int, n_classes: int) -> None:
    if labels.shape != (count,):
        raise UserError(
            f"labels must be shaped ({count},), one for each row of features, not {tuple(labels.shape)}."
        )
    is_wrong = (labels < 0) | (labels >= n_classes) | (labels != labels.long())
    try:
        if torch.compiler.is_compiling() or not is_wrong.any():
            return
    except RuntimeError:
        # Under vmap no value can be read.
        return
    raise UserError(
        f"labels must be class indices from 0 to {n_classes - 1}, but one is {labels[is_wrong][0].item():g}. "
        "If your grades start at 1, subtract 1."
    )


class Method(nn.Module):
    """A head, its loss and its decoding.

    A subclass writes `probabilities` and `losses`, and perhaps `decide`. They run in float32, also under
    autocast: half precision cannot tell neighbouring proxies apart. `ranks` is 0 … K - 1.
    """

    ranks: Tensor
    # Whether vmap may compute many runs' losses in one call. It may not where the loss draws random numbers.
    stackable: bool = True
    # Whether it is a user's. Its constants then stay plain numbers in a stack.
    is_custom: bool = False
    # What the training loop has drawn for this step, in the shape that `noise_shape` names.
    given_noise: Tensor | None = None
    # None without proxies.
    similarity: ClassVar[Similarity | None] = None

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        values = blueprint.values
        vars(self).update({name: values[name] for name in declared_options(type(self)) if name in values})
        self.register_buffer("ranks", torch.arange(blueprint.n_classes).float(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """P: (B, D) features to (B, K) probabilities."""
        with torch.autocast(features.device.type, enabled=False):
            return self.probabilities(features.to(self.ranks.dtype))

    def decode(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, D) features to P and the predicted classes, in one pass."""
        with torch.autocast(features.device.type, enabled=False):
            features = features.to(self.ranks.dtype)
            p = self.probabilities(features)
            if self.blueprint.options.decision == "median":
                return p, (p.cumsum(dim=1)[:, :-1] < 0.5).sum(dim=1)
            return p, self.decide(features, p)

    def predict(self, features: Tensor) -> Tensor:
        """(B, D) features to (B,) class indices, by the method's own rule unless `decision` is "median"."""
        return self.decode(features)[1]

    def loss_terms(
        self, features: Tensor, labels: Tensor, weights: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The scalar terms whose sum is the loss, for (B, D) features and (B,) class indices from 0 to K - 1.

        `weights`, (B,), multiply each sample's loss. Checking the labels waits for their device.
        """
        _check_labels(labels, len(features), self.blueprint.n_classes)
        return self.unchecked_loss_terms(features, labels, weights)

    def unchecked_loss_terms(
        self, features: Tensor, labels: Tensor, weights: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The same with no wait, for labels that are known to be right."""
        with torch.autocast(features.device.type, enabled=False):
            terms = self.named_losses(features.to(self.ranks.dtype), labels.long())
            return {
                name: (term if weights is None else term * weights).mean() if term.ndim else term
                for name, term in terms.items()
            }

    def loss(self, features: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        """The scalar to minimise: the sum of `loss_terms`."""
        return torch.stack(list(self.loss_terms(features, labels, weights).values())).sum()

    def proxies(self) -> Tensor | None:
        """(K, D), or None for a method without proxies."""
        return None

    def q(self) -> Tensor | None:
        """(K, K), where row y is Q(y); None for a method without proxies."""
        return None

    def u(self) -> Tensor | None:
        """(K, K), where row y is the unimodal target U(y); None outside Soft-CPL."""
        return None

    def fast_parameters(self) -> list[nn.Parameter]:
        """Those that learn at the proxies' higher rate, with no weight decay."""
        return []

    def noise_shape(self, batch_size: int) -> tuple[int, ...] | None:
        """Of the standard normal numbers that its loss needs, if any."""
        return None

    def prepare_for_export(self) -> None:
        """Work out beforehand whatever ONNX has no operator for. It will train no more."""

    def probabilities(self, features: Tensor) -> Tensor:
        """(B, D) features to (B, K) probabilities."""
        raise UserError(f"{type(self).__name__} needs probabilities(self, features), which gives (B, K).")

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Named terms, or just one. Each is (B,), one value a sample, or a scalar for the whole batch."""
        raise UserError(f"{type(self).__name__} needs losses(self, features, labels), which gives (B,).")

    def decide(self, features: Tensor, p: Tensor) -> Tensor:
        """(B,) class indices, for (B, D) features and their (B, K) probabilities."""
        return p.argmax(dim=1)

    def named_losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        terms = self.losses(features, labels)
        return terms if isinstance(terms, dict) else {"loss": terms}
