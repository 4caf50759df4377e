"""COPOC (Dey, Merugu and Kaveri 2023): logits that rise and then fall by construction, so P has one peak."""

import torch
from torch import Tensor, nn

from cpl_core.methods.base import Blueprint
from cpl_core.methods.baselines.classification import Classification


class UnimodalLogits(nn.Linear):
    def forward(self, features: Tensor) -> Tensor:
        """The first output is a start and the others are steps up. A class is likelier the nearer its sum is to 0."""
        outputs = super().forward(features)
        return -torch.cat([outputs[:, :1], outputs[:, 1:].abs()], dim=1).cumsum(dim=1).abs()


class Copoc(Classification):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.logits = UnimodalLogits(blueprint.dim, blueprint.n_classes)
