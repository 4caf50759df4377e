"""GP-DNNOR (Liu et al. 2019): a sparse variational Gaussian process on the features, with ordered thresholds.

The process is written out, in its whitened form, because gpytorch's Cholesky step reads a flag back
from the GPU at every call. The tests hold these numbers to gpytorch's.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.baselines.ranking import shares_from_exceedance
from cpl_core.methods.options import Option
from cpl_core.methods.similarities import squared_distances

INDUCING_POINTS = 32
QUADRATURE_POINTS = 20
JITTER = 1e-3
# Stands in for the infinite outer thresholds, whose gradients would be undefined.
_FAR = 1e3
_TAIL = -10.0


class SparseProcess(nn.Module):
    """An RBF process whose whitened inducing values have the posterior N(mean, root · rootᵀ)."""

    def __init__(self, dim: int, amplitude: float) -> None:
        super().__init__()
        self.inducing = nn.Parameter(torch.randn(INDUCING_POINTS, dim) / 2)
        self.log_length = nn.Parameter(torch.tensor(math.log(dim) / 2))
        self.log_amplitude = nn.Parameter(torch.tensor(math.log(amplitude)))
        self.mean = nn.Parameter(torch.randn(INDUCING_POINTS) / 10)
        self.root = nn.Parameter(torch.eye(INDUCING_POINTS))
        self.inverse_factor: Tensor | None = None

    def _correlation(self, points: Tensor) -> Tensor:
        # With whole numbers here, torch 2.11 cannot export this to ONNX.
        return (-squared_distances(self.inducing, points) / (2.0 * (2.0 * self.log_length).exp())).exp()

    def factor(self) -> Tensor:
        jitter = JITTER * torch.eye(INDUCING_POINTS, device=self.inducing.device)
        return torch.linalg.cholesky_ex(self._correlation(self.inducing) + jitter).L

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The latent score's mean and variance, each (B,), at (B, D) features."""
        if self.inverse_factor is None:
            weights = torch.linalg.solve_triangular(self.factor(), self._correlation(features), upper=False)
        else:
            weights = self.inverse_factor @ self._correlation(features)
        variance = (
            1 + JITTER - weights.square().sum(dim=0) + (self.root.tril().T @ weights).square().sum(dim=0)
        )
        amplitude = self.log_amplitude.exp()
        return amplitude * (self.mean @ weights), amplitude.square() * variance.clamp_min(1e-6)

    def kl_to_prior(self) -> Tensor:
        spread = self.root.tril().square().sum() - self.root.diagonal().square().log().sum()
        return (spread + self.mean.square().sum() - INDUCING_POINTS) / 2


def log_normal_cdf(x: Tensor) -> Tensor:
    """log Φ(x). Apple's MPS lacks torch's log_ndtr. Where erfc would underflow, its asymptotic series serves."""
    is_far = x < _TAIL
    near, far = x.masked_fill(is_far, _TAIL), x.masked_fill(~is_far, _TAIL)
    small = 1 / far.square()
    series = 1 - small * (1 - small * (3 - 15 * small))
    in_tail = -far.square() / 2 + (series / (-far * math.sqrt(2 * math.pi))).log()
    return torch.where(is_far, in_tail, ((-near / math.sqrt(2)).erfc() / 2).log())


def _log_normal_mass(low: Tensor, high: Tensor) -> Tensor:
    """log(Φ(high) - Φ(low)), mirrored into the lower tail, where it keeps its precision."""
    mirror = low + high > 0
    log_low = log_normal_cdf(torch.where(mirror, -high, low).clamp_min(-40))
    log_high = log_normal_cdf(torch.where(mirror, -low, high).clamp_min(-39))
    return log_high + (-(log_low - log_high).clamp_max(-1e-6).expm1()).log()


class GpDnnor(Method):
    nodes: Tensor
    node_weights: Tensor
    gp_prior_weight = Option(1.0, tries=(0.1, 1.0, 3.0))

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.process = SparseProcess(blueprint.dim, amplitude=blueprint.n_classes / 3)
        self.lowest = nn.Parameter(torch.tensor(1 - blueprint.n_classes / 2))
        self.raw_gaps = nn.Parameter(torch.full((blueprint.n_classes - 2,), math.log(math.e - 1)))
        nodes, weights = np.polynomial.hermite_e.hermegauss(QUADRATURE_POINTS)
        self.register_buffer("nodes", torch.tensor(nodes).float(), persistent=False)
        self.register_buffer("node_weights", torch.tensor(weights / weights.sum()).float(), persistent=False)

    def thresholds(self) -> Tensor:
        """(K - 1,), rising."""
        return self.lowest + pad(softplus(self.raw_gaps).cumsum(dim=0), (1, 0))

    def fast_parameters(self) -> list[nn.Parameter]:
        return [self.process.mean, self.process.log_amplitude, self.lowest, self.raw_gaps]

    def prepare_for_export(self) -> None:
        self.process.inverse_factor = self.process.factor().detach().double().inverse().float()

    def probabilities(self, features: Tensor) -> Tensor:
        mean, variance = self.process(features)
        margins = (mean[:, None] - self.thresholds()) / (1 + variance[:, None]).sqrt()
        return shares_from_exceedance(torch.special.ndtr(margins))

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        mean, variance = self.process(features)
        scores = mean[:, None] + variance.sqrt()[:, None] * self.nodes
        edges = pad(pad(self.thresholds(), (1, 0), value=-_FAR), (0, 1), value=_FAR)[:, None]
        low, high = edges.index_select(0, labels), edges.index_select(0, labels + 1)
        return {
            "likelihood": -(_log_normal_mass(low - scores, high - scores) * self.node_weights).sum(dim=1),
            "prior": self.gp_prior_weight * self.process.kl_to_prior() / self.blueprint.n_train,
        }
