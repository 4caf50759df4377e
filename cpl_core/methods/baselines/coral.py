"""CORAL (Cao et al. 2020): the ranking tasks share one weight vector and differ in their biases."""

import torch
from torch import Tensor, nn

from cpl_core.methods.base import Blueprint
from cpl_core.methods.baselines.ranking import Ranking


class SharedScore(nn.Module):
    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        self.score = nn.Linear(dim, 1, bias=False)
        # Biases that start equal would predict only the two end classes for a long time.
        self.biases = nn.Parameter((n_classes - 2) / 2 - torch.arange(n_classes - 1).float())

    def forward(self, features: Tensor) -> Tensor:
        return self.score(features) + self.biases


class Coral(Ranking):
    logits: SharedScore

    def _head(self, blueprint: Blueprint) -> nn.Module:
        return SharedScore(blueprint.dim, blueprint.n_classes)

    def fast_parameters(self) -> list[nn.Parameter]:
        return [self.logits.biases]
