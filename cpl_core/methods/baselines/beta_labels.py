"""Beta soft labels (Vargas et al. 2022): cross-entropy against a beta distribution over K equal intervals."""

import numpy as np
import torch
from scipy.special import betainc
from torch import Tensor

from cpl_core.methods.base import Blueprint
from cpl_core.methods.baselines.classification import Classification
from cpl_core.methods.options import Option


def beta_shapes(n_classes: int) -> np.ndarray:
    """(K, 2). The mean is the middle of the class's interval, and the deviation half its width.

    The authors give whole numbers near these, and only for some K. The two end classes peak at the very ends.
    """
    means = (np.arange(n_classes) + 0.5) / n_classes
    totals = means * (1 - means) * (2 * n_classes) ** 2 - 1
    shapes = np.stack([means * totals, (1 - means) * totals], axis=1)
    shapes[0], shapes[-1] = (1, 2 * n_classes - 2), (2 * n_classes - 2, 1)
    return shapes


class BetaLabels(Classification):
    # η: the soft label's share in the target. The rest is on the true class.
    beta_share = Option(1.0, tries=(0.5, 0.8, 1.0), low=0, high=1)
    soft_labels: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        a, b = beta_shapes(blueprint.n_classes).T[:, :, None]
        masses = np.diff(betainc(a, b, np.linspace(0, 1, blueprint.n_classes + 1)), axis=1)
        self.register_buffer("soft_labels", torch.tensor(masses).float(), persistent=False)

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        soft, hard = self.soft_labels.index_select(0, labels), self.ranks == labels[:, None]
        target = self.beta_share * soft + (1 - self.beta_share) * hard
        return {"cross_entropy": -(target * self.logits(features).log_softmax(dim=1)).sum(dim=1)}
