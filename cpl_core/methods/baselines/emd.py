"""The squared earth mover's distance (Hou, Yu and Samaras 2016) between P and the label."""

from torch import Tensor

from cpl_core.methods.baselines.classification import Classification


class Emd(Classification):
    def losses(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        at_most = (self.ranks >= labels[:, None]).to(features.dtype)
        return {"earth_movers": (self.probabilities(features).cumsum(dim=1) - at_most).square().sum(dim=1)}
