"""A network and its method as one module."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from cpl_core.analysis.snapshots import Outputs
from cpl_core.backbones import backbone_of
from cpl_core.methods import create_method, options_for
from cpl_core.methods.base import Method
from cpl_core.methods.spec import AskedMethod
from cpl_core.settings import Settings
from cpl_core.training.devices import half_precision, image_memory_format
from cpl_core.training.inputs.feeds import Feed

REGION_CELLS = 128


class Model(nn.Module):
    def __init__(
        self,
        method: AskedMethod,
        n_classes: int,
        n_train: int,
        settings: Settings,
        feed: Feed,
        fetch_weights: bool = True,
    ) -> None:
        super().__init__()
        # The network is drawn first, so that all methods of one seed start from the same one.
        self.network = feed.network(settings, fetch_weights)
        options = options_for(method, settings)
        self.method = create_method(method, settings.dim, n_classes, n_train=n_train, **options)
        self.to(feed.device)
        if feed.on_images and backbone_of(settings, feed.kind).takes_channels_last:
            self.network.to(memory_format=image_memory_format(feed.device))

    @torch.no_grad()
    def outputs(self, feed: Feed, rows: np.ndarray, with_features: np.ndarray | None = None) -> Outputs:
        """Of these rows. `with_features` masks those whose features are kept; by default all are."""
        if self.training or self.method.training:
            self.eval()
        precision = half_precision(feed.device, feed.takes_half)
        kept = np.ones(len(rows), bool) if with_features is None else with_features
        blocks, start = [], 0
        for inputs in feed.in_order(rows):
            features = self.network(inputs, precision)
            p, predicted = self.method.decode(features)
            wanted = kept[start : start + len(inputs)]
            blocks.append((p.cpu().numpy(), predicted.cpu().numpy(), features.cpu().numpy()[wanted]))
            start += len(inputs)
        return Outputs(*(np.concatenate(arrays) for arrays in zip(*blocks, strict=True)))

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


@torch.no_grad()
def layout_arrays(method: Method) -> dict[str, np.ndarray]:
    """Whichever of proxies (K, D), q (K, K) and u (K, K) the method has."""
    tensors = {"proxies": method.proxies(), "q": method.q(), "u": method.u()}
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items() if tensor is not None}


@torch.no_grad()
def apply_method(method: Method, features: np.ndarray) -> Outputs:
    """For (n, D) features that are already computed."""
    p, predicted = method.decode(torch.tensor(features, device=method.ranks.device))
    return Outputs(p.cpu().numpy(), predicted.cpu().numpy(), features)


def region_arrays(method: Method, features: np.ndarray) -> dict[str, np.ndarray]:
    """Where no proxies define them, the decision regions on a square around (N, 2) features."""
    low, high = features.min(axis=0), features.max(axis=0)
    corner, side = (low + high) / 2 - (high - low).max(), 2 * (high - low).max()
    centres = (np.arange(REGION_CELLS) + 0.5) / REGION_CELLS * side
    grid = np.stack(np.meshgrid(centres, centres), axis=2).reshape(-1, 2) + corner
    regions = apply_method(method, grid.astype(np.float32)).predicted.reshape(REGION_CELLS, -1)
    return {"regions": regions.astype(np.uint8), "region_box": np.array([*corner, side], np.float32)}
