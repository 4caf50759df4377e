"""CORN (Shi et al. 2023): task k answers "is y above k, given that it is at least k?"."""

from torch import Tensor
from torch.nn.functional import logsigmoid

from cpl_core.methods.baselines.ranking import Ranking


class Corn(Ranking):
    def _above(self, features: Tensor) -> Tensor:
        # ONNX has no running product.
        return logsigmoid(self.logits(features)).cumsum(dim=1).exp()

    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        takes_part = labels[:, None] >= self.ranks[:-1]
        losses = (self._task_losses(features, labels) * takes_part).sum(dim=1)
        return {"binary_cross_entropy": losses * (len(labels) / takes_part.sum())}
