"""One output, trained by squared error on the class index."""

import torch
from torch import Tensor, nn

from cpl_core.methods.base import Blueprint, Method


class Regression(Method):
    """Its probabilities are a bell around the output, as wide as the recent training error."""

    variance: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.output = nn.Linear(blueprint.dim, 1)
        nn.init.constant_(self.output.bias, (blueprint.n_classes - 1) / 2)
        self.register_buffer("variance", torch.ones(()))

    def probabilities(self, features: Tensor) -> Tensor:
        gaps = self.output(features) - self.ranks
        return (-gaps.square() / (2 * self.variance.clamp_min(1e-2))).softmax(dim=1)

    def decide(self, features: Tensor, p: Tensor) -> Tensor:
        return self.output(features)[:, 0].round().clamp(0, len(self.ranks) - 1).long()

    def errors(self, features: Tensor, labels: Tensor) -> Tensor:
        """(B,). In training they also set the bell's width."""
        errors = self.output(features)[:, 0] - labels
        if self.training:
            self.variance.add_(0.05 * (errors.detach().square().mean() - self.variance))
        return errors

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"squared_error": self.errors(features, labels).square()}
