"""A cumulative link model (McCullagh 1980; on a network, Vargas et al. 2020): one score, cut at ordered thresholds."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad, softplus

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.losses import surprise


class CumulativeLink(Method):
    """With the logit link, trained by its likelihood."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.score = nn.Linear(blueprint.dim, 1, bias=False)
        self.lowest = nn.Parameter(torch.tensor(1 - blueprint.n_classes / 2))
        self.raw_gaps = nn.Parameter(torch.full((blueprint.n_classes - 2,), math.log(math.e - 1)))

    def thresholds(self) -> Tensor:
        """(K - 1,), rising."""
        return self.lowest + pad(softplus(self.raw_gaps).cumsum(dim=0), (1, 0))

    def fast_parameters(self) -> list[nn.Parameter]:
        return [self.lowest, self.raw_gaps]

    def _log_p(self, features: Tensor) -> Tensor:
        """(B, K). σ(b) - σ(a) is σ(b) · σ(-a) · (1 - exp(a - b)), which keeps its precision in the tails."""
        margins = self.thresholds() - self.score(features)
        widths = (1 - (-softplus(self.raw_gaps)).exp()).clamp_min(1e-7).log()
        return pad(logsigmoid(margins), (0, 1)) + pad(logsigmoid(-margins), (1, 0)) + pad(widths, (1, 1))

    def probabilities(self, features: Tensor) -> Tensor:
        return self._log_p(features).exp()

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"likelihood": surprise(self._log_p(features), labels)}
