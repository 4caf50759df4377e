"""The weighted-kappa loss (de la Torre et al. 2018, as Vargas et al. 2020 write it): 1 - κ on a batch's P."""

from torch import Tensor

from cpl_core.methods.baselines.classification import Classification


class WeightedKappa(Classification):
    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        p, costs = self.probabilities(features), (self.ranks - labels[:, None]).square()
        # What the batch's answers would cost if they were shuffled among its samples.
        by_chance = (p.mean(dim=0) * costs.mean(dim=0)).sum()
        return {"kappa": (p * costs).sum(dim=1) / by_chance.clamp_min(1e-6)}
