"""Ranking (Niu et al. 2016): K - 1 independent "is y above k?" tasks."""

from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from cpl_core.methods.base import Blueprint, Method


def shares_from_exceedance(above: Tensor) -> Tensor:
    """(B, K - 1) chances of y > k to (B, K) probabilities.

    Independent tasks can contradict each other. Sorting mends that, and keeps the count above one half.
    """
    falling = above.sort(dim=1, descending=True).values
    return pad(falling, (1, 0), value=1.0) - pad(falling, (0, 1), value=0.0)


class Ranking(Method):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.logits = self._head(blueprint)

    def _head(self, blueprint: Blueprint) -> nn.Module:
        return nn.Linear(blueprint.dim, blueprint.n_classes - 1)

    def _above(self, features: Tensor) -> Tensor:
        """(B, K - 1): the chance that y > k."""
        return self.logits(features).sigmoid()

    def _task_losses(self, features: Tensor, labels: Tensor) -> Tensor:
        """(B, K - 1): binary cross-entropy on each task."""
        answers = (labels[:, None] > self.ranks[:-1]).to(features.dtype)
        return binary_cross_entropy_with_logits(self.logits(features), answers, reduction="none")

    def probabilities(self, features: Tensor) -> Tensor:
        return shares_from_exceedance(self._above(features))

    def decide(self, features: Tensor, p: Tensor) -> Tensor:
        return (self._above(features) > 0.5).sum(dim=1)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"binary_cross_entropy": self._task_losses(features, labels).sum(dim=1)}
