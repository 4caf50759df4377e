"""CNNPOR (Liu et al. 2018): cross-entropy, and a score that must rise from each class to the next."""

from torch import Tensor, nn

from cpl_core.methods.base import Blueprint
from cpl_core.methods.baselines.classification import Classification
from cpl_core.methods.options import Option


class Cnnpor(Classification):
    pair_weight = Option(1.0, tries=(0.1, 0.3, 1.0, 3.0))

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.score = nn.Linear(blueprint.dim, 1, bias=False)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        scores = self.score(features)
        is_next = labels[None] == labels[:, None] + 1
        hinges = (1 - (scores.T - scores)).relu() * is_next
        pairwise = hinges.sum() / is_next.sum().clamp_min(1)
        return super().losses(features, labels) | {"pairwise": self.pair_weight * pairwise}
