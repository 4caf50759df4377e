"""K logits and cross-entropy: the baseline that ignores order."""

from torch import Tensor, nn

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.losses import surprise


class Classification(Method):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.logits = nn.Linear(blueprint.dim, blueprint.n_classes)

    def probabilities(self, features: Tensor) -> Tensor:
        return self.logits(features).softmax(dim=1)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"cross_entropy": surprise(self.logits(features).log_softmax(dim=1), labels)}
