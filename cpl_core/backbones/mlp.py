"""A multilayer perceptron with two hidden layers. It is also what trains on a frozen model's features."""

from typing import TYPE_CHECKING

from cpl_core.backbones.dense import DenseBackbone, Layers

if TYPE_CHECKING:
    from torch import Tensor


class Mlp(DenseBackbone):
    name = "mlp"
    # Stored weights go by these names.
    layers = ("1", "4")

    def forward(self, layers: Layers, units: "Tensor") -> "Tensor":
        for name in self.layers:
            units = layers.hidden(name, units)
        return units
