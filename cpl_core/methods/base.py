"""What every method offers. B is the batch, D the features and K the classes."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from cpl_core.errors import UserError
from cpl_core.methods.catalog import Similarity
from cpl_core.settings import MethodOptions


@dataclass(frozen=True)
class Blueprint:
    name: str
    dim: int
    n_classes: int
    n_train: int
    similarity: Similarity | None
    options: MethodOptions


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

    Subclasses write the underscored methods. The public ones run them in float32, also under
    autocast: half precision cannot tell neighbouring proxies apart.
    """

    ranks: Tensor
    # Whether vmap may compute many runs' losses in one call. It may not where the loss draws random numbers.
    stackable: ClassVar[bool] = True

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.register_buffer("ranks", torch.arange(blueprint.n_classes).float(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """P: (B, D) features to (B, K) probabilities."""
        with torch.autocast(features.device.type, enabled=False):
            return self._probabilities(features.to(self.ranks.dtype))

    def decode(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, D) features to P and the predicted classes, in one pass."""
        with torch.autocast(features.device.type, enabled=False):
            features = features.to(self.ranks.dtype)
            p = self._probabilities(features)
            if self.blueprint.options.decision == "median":
                return p, (p.cumsum(dim=1)[:, :-1] < 0.5).sum(dim=1)
            return p, self._predict(features, p)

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
            terms = self._loss_terms(features.to(self.ranks.dtype), labels.long())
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

    def _probabilities(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def _loss_terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Each term is (B,), one value a sample, or a scalar where it belongs to the whole batch."""
        raise NotImplementedError

    def _predict(self, features: Tensor, p: Tensor) -> Tensor:
        return p.argmax(dim=1)
