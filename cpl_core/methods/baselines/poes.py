"""POEs (Li et al. 2021): each sample is a Gaussian, and nearer labels have nearer Gaussians."""

import torch
from torch import Tensor, nn

from cpl_core.methods.base import Blueprint, Method
from cpl_core.methods.losses import surprise
from cpl_core.methods.options import Option

DRAWS = 50
MARGIN = 5.0


def symmetric_kl(mean: Tensor, log_variance: Tensor, others: Tensor) -> Tensor:
    """(B,): KL both ways between each of B diagonal Gaussians, (B, D), and the one that `others` picks."""
    other_mean, other_log_variance = mean.index_select(0, others), log_variance.index_select(0, others)
    precisions = (-log_variance).exp() + (-other_log_variance).exp()
    spread = (log_variance - other_log_variance).cosh() - 1
    return (spread + (mean - other_mean).square() * precisions / 2).sum(dim=1)


def triplet_loss(mean: Tensor, log_variance: Tensor, labels: Tensor) -> Tensor:
    """Each sample meets the next in the batch, and the one whose label gap is nearest to that, but unequal."""
    gaps = (labels[:, None] - labels).abs()
    anchors = torch.arange(len(labels), device=labels.device)
    second = anchors.roll(-1)
    differences = gaps - gaps.gather(1, second[:, None])
    unusable = (differences == 0) | (anchors[:, None] == anchors)
    third = differences.abs().masked_fill(unusable, 2**30).argmin(dim=1)
    third_is_farther = differences.masked_fill(unusable, 0).gather(1, third[:, None])[:, 0].sign()
    lead = symmetric_kl(mean, log_variance, third) - symmetric_kl(mean, log_variance, second)
    violations = (MARGIN - third_is_farther * lead).relu() * third_is_farther.abs()
    return violations.sum() / (violations > 0).sum().clamp_min(1)


class Poes(Method):
    """Predicts the expected class, rounded. P comes from the Gaussian's mean, so that a prediction repeats."""

    poes_prior_weight = Option(1e-4, tries=(1e-5, 1e-4, 1e-2))
    poes_triplet_weight = Option(1e-4, tries=(1e-5, 1e-4, 1e-2))

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.mean = nn.Linear(blueprint.dim, blueprint.dim)
        self.log_variance = nn.Linear(blueprint.dim, blueprint.dim)
        self.logits = nn.Linear(blueprint.dim, blueprint.n_classes)

    def probabilities(self, features: Tensor) -> Tensor:
        return self.logits(self.mean(features)).softmax(dim=1)

    def decide(self, features: Tensor, p: Tensor) -> Tensor:
        return (p @ self.ranks).round().long()

    def noise_shape(self, batch_size: int) -> tuple[int, ...]:
        return DRAWS, batch_size, self.blueprint.dim

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        mean, log_variance = self.mean(features), self.log_variance(features).clamp(-10, 10)
        noise = torch.randn_like(mean.expand(DRAWS, -1, -1)) if self.given_noise is None else self.given_noise
        draws = mean + (log_variance / 2).exp() * noise
        prior = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return {
            "cross_entropy": surprise(self.logits(draws).log_softmax(dim=2).mean(dim=0), labels),
            "prior": self.poes_prior_weight * prior,
            "triplet": self.poes_triplet_weight * triplet_loss(mean, log_variance, labels),
        }
