"""Soft-CPL's unimodal targets, as (K, K) logarithms where row y is log U(y).

They stay in log space because k! overflows float32 at K = 36.
"""

import torch
from torch import Tensor


def log_poisson_target(n_classes: int, tau: float) -> Tensor:
    """
    >>> [round(share, 4) for share in log_poisson_target(5, 0.11)[2].exp().tolist()]
    [0.0, 0.0993, 0.7548, 0.1439, 0.002]
    """
    k = torch.arange(n_classes, dtype=torch.float64)
    log_pmf = torch.distributions.Poisson(k[:, None] + 0.5).log_prob(k)
    return (log_pmf / tau).log_softmax(dim=1).float()


def log_binomial_target(n_classes: int, tau: float) -> Tensor:
    """
    >>> [round(share, 4) for share in log_binomial_target(5, 0.13)[2].exp().tolist()]
    [0.0, 0.0406, 0.9188, 0.0406, 0.0]
    """
    k = torch.arange(n_classes, dtype=torch.float64)
    chance = (2 * k[:, None] + 1) / (2 * n_classes)
    log_pmf = torch.distributions.Binomial(n_classes - 1, chance).log_prob(k)
    return (log_pmf / tau).log_softmax(dim=1).float()
