"""This project's own two lines. Like Hard-Linear, each gives every sample a P with one peak."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cpl_core.methods.layouts import LineLayout
from cpl_core.methods.losses import surprise
from cpl_core.methods.proxy import HardLinear, ProxyMethod
from cpl_core.methods.similarities import squared_distances

# The gaps learn at the network's rate, though they are among the proxies' parameters.
_GAP_DAMPING = 10.0


class CentredLineLayout(LineLayout):
    """p_k = (k - (K - 1) / 2) · v. An untrained network's features lie near 0, and so beside the middle class."""

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__(dim, n_classes)
        self.steps -= (n_classes - 1) / 2


class SpacedLineLayout(LineLayout):
    """A centred line on which each gap is learned."""

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__(dim, n_classes)
        self.log_gaps = nn.Parameter(torch.zeros(n_classes - 1))

    def forward(self) -> Tensor:
        places = pad((self.log_gaps / _GAP_DAMPING).exp().cumsum(dim=0), (1, 0))
        return (places - places.mean())[:, None] * self.direction


class CentredLinear(HardLinear):
    layout_class = CentredLineLayout


class SpacedLinear(ProxyMethod):
    """Cross-entropy, with a bell around each proxy. The basic loss would have no reason to move a gap."""

    layout_class = SpacedLineLayout

    def log_shares(self, points: Tensor, proxies: Tensor) -> Tensor:
        return (-squared_distances(points, proxies) / 4).log_softmax(dim=1)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"cross_entropy": surprise(self.log_shares(features, self.proxies()), labels)}
