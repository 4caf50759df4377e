"""SORD (Diaz and Marathe 2019): cross-entropy against labels softened by class distance."""

from torch import Tensor

from cpl_core.methods.baselines.classification import Classification
from cpl_core.methods.options import Option


class Sord(Classification):
    sord_sharpness = Option(1.0, tries=(0.5, 1.0, 2.0, 4.0))

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        distances = (self.ranks - labels[:, None]).abs()
        soft_labels = (-self.sord_sharpness * distances).softmax(dim=1)
        return {"cross_entropy": -(soft_labels * self.logits(features).log_softmax(dim=1)).sum(dim=1)}
