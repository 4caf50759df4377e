"""Rank-N-Contrast (Zha et al. 2023): it orders the features among themselves, with no proxies."""

import torch
from torch import Tensor, nn

from cpl_core.methods.baselines.regression import Regression
from cpl_core.methods.losses import sums_by_distance
from cpl_core.methods.options import Option
from cpl_core.methods.similarities import squared_distances


def ranking_contrast(features: Tensor, labels: Tensor, n_classes: int, temperature: float) -> Tensor:
    """(B,). For each anchor, every other sample should be the nearest of those whose grade is as far off or further."""
    is_self = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    similarities = -squared_distances(features, features).clamp_min(1e-12).sqrt() / temperature
    gaps = (labels[:, None] - labels).abs()
    at_each_gap = sums_by_distance(similarities.exp().masked_fill(is_self, 0), gaps, n_classes)
    rivals = at_each_gap.flip(1).cumsum(dim=1).flip(1).clamp_min(1e-30).log().gather(1, gaps)
    return (rivals - similarities).masked_fill(is_self, 0).sum(dim=1) / max(1, len(labels) - 1)


class RankNContrast(Regression):
    """The authors fit a linear readout afterwards. Here it learns alongside, and passes no gradient to the features."""

    rnc_temperature = Option(2.0, tries=(0.5, 1.0, 2.0), low=1e-3)

    def fast_parameters(self) -> list[nn.Parameter]:
        return list(self.output.parameters())

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {
            "contrast": ranking_contrast(features, labels, len(self.ranks), self.rnc_temperature),
            "readout": self.errors(features.detach(), labels).abs(),
        }
