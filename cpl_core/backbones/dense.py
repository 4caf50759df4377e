"""Backbones of fully connected layers. Each is written once, and runs alone or as a stack of many."""

from typing import TYPE_CHECKING, Protocol, cast

from cpl_core.backbones.base import Backbone, Space, small_network_defaults
from cpl_core.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cpl_core.backbones.network import DenseBody


class Layers(Protocol):
    """A backbone's named layers. Units are (B, width) for one run, and (R, B, width) in a stack."""

    def linear(self, name: str, units: "Tensor") -> "Tensor": ...

    def hidden(self, name: str, units: "Tensor") -> "Tensor":
        """The linear layer, a ReLU and dropout."""


class DenseBackbone(Backbone):
    """A subclass names its layers in order, and writes `forward`. Each layer gives `--width` units."""

    takes = ("vectors", "images")

    def forward(self, layers: Layers, units: "Tensor") -> "Tensor":
        """It calls each layer once."""
        raise NotImplementedError

    def body(self, settings: Settings, example: "Tensor", fetch_weights: bool) -> tuple["nn.Module", int]:
        from cpl_core.backbones.network import DenseBody

        return DenseBody(self.layers, self.forward, example.shape[1:].numel(), settings), settings.width

    def activations(self, body: "nn.Module", inputs: "Tensor") -> tuple["Tensor", dict[str, "Tensor"]]:
        return cast("DenseBody", body).activations(inputs)

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return ("width", "dropout")

    def defaults(self, settings: Settings, samples: float, on_vectors: bool) -> dict[str, object]:
        return small_network_defaults(settings, samples)

    def tries(self, defaults: Settings) -> Space:
        space = dict(super().tries(defaults))
        if defaults.image_size is None:
            space |= {"lr": (0.003, 0.01, 0.02), "pieces": (0, 8)}
            # Longer training gained nothing on validation data where a table is too small for batches of 64.
            space |= {"epochs": (40, 40, 120)} if (defaults.batch_size or 0) >= 64 else {}
        return space

    def image_size(self, native: int) -> int:
        return min(native, 32)
