"""An MLP of two residual blocks, each of which adds a correction to what it is given."""

from typing import TYPE_CHECKING

from cpl_core.backbones.dense import DenseBackbone, Layers

if TYPE_CHECKING:
    from torch import Tensor


class ResidualMlp(DenseBackbone):
    name = "residual-mlp"
    layers = ("stem", "block1_in", "block1_out", "block2_in", "block2_out")

    def forward(self, layers: Layers, units: "Tensor") -> "Tensor":
        units = layers.linear("stem", units)
        for block in ("block1", "block2"):
            units = units + layers.linear(f"{block}_out", layers.hidden(f"{block}_in", units))
        return units
