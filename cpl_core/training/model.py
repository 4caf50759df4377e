"""A network and its method as one module."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.analysis.snapshots import Outputs
from cpl_core.backbones import backbone_of
from cpl_core.devices import image_memory_format
from cpl_core.methods.base import Method
from cpl_core.methods.building import create_method, options_for
from cpl_core.methods.spec import AskedMethod
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed

REGION_CELLS = 128


class Classifier(nn.Module):
    """What grades batches of inputs: one model, or a vote of several."""

    def grade(self, inputs: Tensor, precision: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """P (B, K), the predicted classes (B,) and the features (B, D)."""
        raise NotImplementedError

    def prepare_for_export(self) -> None:
        raise NotImplementedError

    @torch.no_grad()
    def outputs(self, feed: Feed, rows: np.ndarray, with_features: np.ndarray | None = None) -> Outputs:
        """Of these rows. `with_features` masks those whose features are kept; by default all are."""
        if self.training or any(part.training for part in self.children()):
            self.eval()
        kept = np.ones(len(rows), bool) if with_features is None else with_features
        whole, filled, start = list[np.ndarray](), [0, 0, 0], 0
        for inputs in feed.in_order(rows):
            p, predicted, features = (own.cpu().numpy() for own in self.grade(inputs, feed.precision))
            block = (p, predicted, features[kept[start : start + len(p)]])
            # Made once. A small array kept from each batch would pin that batch's memory in the heap.
            whole = whole or [
                np.empty((count, *array.shape[1:]), array.dtype)
                for count, array in zip((len(rows), len(rows), kept.sum()), block, strict=True)
            ]
            for place, array in enumerate(block):
                whole[place][filled[place] : filled[place] + len(array)] = array
                filled[place] += len(array)
            start += len(p)
        return Outputs(*whole)


class Model(Classifier):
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

    def grade(self, inputs: Tensor, precision: torch.dtype | None = None) -> tuple[Tensor, Tensor, Tensor]:
        features = self.network(inputs, precision)
        return *self.method.decode(features), features

    def prepare_for_export(self) -> None:
        self.method.prepare_for_export()

    def weights(self) -> dict[str, np.ndarray]:
        return as_arrays(self.state_dict())

    def copied_state(self) -> dict[str, Tensor]:
        """The same on the device, with no wait for it."""
        return {name: tensor.clone() for name, tensor in self.state_dict().items()}

    def load_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}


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
