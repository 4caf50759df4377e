"""The like tensors of R runs, side by side in one block of memory."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cpl_core.training.learner import RateAndDecay

# Vector instructions round differently from the loop over a remainder. With none, a run's place cannot matter.
_ALIGNMENT = 16


def _point(tensor: Tensor, at: Tensor) -> Tensor:
    """Shares memory without being a view, for which autograd would take a change to a neighbour as its own."""
    return tensor.set_(at)  # type: ignore[call-overload]


class Pack:
    """`values` is (R, P), one row a run.

    Each run's own tensors come to lie in its row, so its model stays whole, to be evaluated and stored alone.
    """

    @torch.no_grad()
    def __init__(self, members: Sequence[Mapping[str, Tensor]]) -> None:
        self.members, self._places, width = members, {}, 0
        for name, tensor in members[0].items():
            self._places[name] = tensor.shape, tensor.stride(), width
            width += _ALIGNMENT * math.ceil(tensor.numel() / _ALIGNMENT)
        self.values = next(iter(members[0].values())).new_zeros(len(members), width)
        self.stacked = {
            name: _point(view.new_empty(0), view) for name, view in self.views(self.values).items()
        }
        for name, view in self.stacked.items():
            for member, row in zip(members, view, strict=True):
                _point(member[name], row.copy_(member[name]))

    def views(self, block: Tensor) -> dict[str, Tensor]:
        """A block like `values`, cut into an (R, …) tensor for each name."""
        return {
            name: block.as_strided((len(block), *shape), (block.stride(0), *strides), offset)
            for name, (shape, strides, offset) in self._places.items()
        }


class ParameterPack(Pack):
    """`leaves` are what a loss is computed from, and `slots` the places of their gradients."""

    def __init__(
        self, members: Sequence[Mapping[str, Tensor]], rates: Sequence[RateAndDecay], together: bool
    ) -> None:
        """If `together`, the loss comes from `stacked`, and else from each run's own parameters."""
        super().__init__(members)
        self.rates, self.gradients = rates, torch.zeros_like(self.values)
        gradients = self.views(self.gradients)
        if together:
            self.leaves = [view.requires_grad_() for view in self.stacked.values()]
            self.slots = list(gradients.values())
        else:
            self.leaves = [member[name] for name in gradients for member in members]
            self.slots = [row for view in gradients.values() for row in view]
        self._rows = [] if together else [leaf.detach() for leaf in self.leaves]

    @torch.no_grad()
    def take_back(self) -> None:
        """A network that rebinds a weight, as a max-norm or an RNN's flattening does, takes it out of the pack."""
        for leaf, row in zip(self.leaves, self._rows, strict=False):
            if leaf.untyped_storage() is not row.untyped_storage():
                _point(leaf, row.copy_(leaf))
