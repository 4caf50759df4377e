"""SLACE (Nachmani et al. 2025): SORD's soft labels, against the chance of a class at least that near the truth."""

from torch import Tensor

from cpl_core.methods.baselines.classification import Classification
from cpl_core.methods.losses import sums_by_distance
from cpl_core.methods.options import Option


class Slace(Classification):
    slace_sharpness = Option(1.0, tries=(0.5, 1.0, 2.0, 4.0), low=0)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        distances = (self.ranks - labels[:, None]).abs()
        within = sums_by_distance(self.probabilities(features), distances.long(), len(self.ranks)).cumsum(
            dim=1
        )
        soft_labels = (-self.slace_sharpness * distances).softmax(dim=1)
        return {
            "cross_entropy": -(soft_labels * (within.gather(1, distances.long()) + 1e-9).log()).sum(dim=1)
        }
