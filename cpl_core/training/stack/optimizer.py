"""One step of descent for a whole stack, each run at its own rate. Nothing here waits for the device."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from cpl_core.training.learner import RateAndDecay
from cpl_core.training.stack.packs import ParameterPack

# The names that torch's own optimisers give their state. Stored runs use them.
_MOMENTS = {"adamw": ("exp_avg", "exp_avg_sq"), "sgd": ("momentum_buffer",)}
_STEPS_TO_DOUBLE = 2000


class LossScale:
    """Keeps float16 gradients in range by GradScaler's rule: halve on an overflow, and double after a calm."""

    def __init__(self, device: torch.device) -> None:
        self.factor, self.calm_steps = torch.full((), 2.0**16, device=device), torch.zeros((), device=device)

    def update(self, overflowed: Tensor) -> None:
        calm_steps = (self.calm_steps + 1) * ~overflowed
        doubles = calm_steps == _STEPS_TO_DOUBLE
        self.factor.mul_(1.0 + doubles - overflowed / 2)
        self.calm_steps.copy_(calm_steps * ~doubles)


class StackedOptimizer:
    """torch's fused optimisers, over the packs' rows: one call for each rate and decay in the stack."""

    def __init__(self, packs: Sequence[ParameterPack], optimizer: str, float16: bool) -> None:
        self._packs, self._optimizer = packs, optimizer
        self._leaves = [leaf for pack in packs for leaf in pack.leaves]
        self._slots = [slot for pack in packs for slot in pack.slots]
        self._scale = LossScale(packs[0].values.device) if float16 else None
        self._pieces: dict[RateAndDecay, dict[str, list[Tensor]]] = defaultdict(lambda: defaultdict(list))
        self._state: dict[Tensor, dict[str, Tensor]] = defaultdict(dict)
        # All that a step changes.
        self.tensors = [self._scale.factor, self._scale.calm_steps] if self._scale else []
        for pack in packs:
            self._take_in(pack)
        self.peak_rates = [rate for rate, _ in self._pieces]

    def _take_in(self, pack: ParameterPack) -> None:
        # Zeros from the start: fused SGD would leave its own buffers uninitialised if the first step overflowed.
        moments = {name: torch.zeros_like(pack.values) for name in _MOMENTS[self._optimizer]}
        self.tensors += [pack.values, *moments.values()]
        for moment, block in moments.items():
            for name, view in pack.views(block).items():
                for member, row in zip(pack.members, view, strict=True):
                    self._state[member[name]][moment] = row
        for rate_and_decay, neighbours in groupby(range(len(pack.rates)), pack.rates.__getitem__):
            rows, pieces = list(neighbours), self._pieces[rate_and_decay]
            for name, block in {"values": pack.values, "gradients": pack.gradients, **moments}.items():
                pieces[name].append(block[rows[0] : rows[-1] + 1])
            if self._optimizer == "adamw":
                pieces["step"].append(pack.values.new_zeros(()))
                self.tensors.append(pieces["step"][-1])
                for parameter in (weight for row in rows for weight in pack.members[row].values()):
                    self._state[parameter]["step"] = pieces["step"][-1]

    def state(self, parameters: Sequence[Tensor]) -> dict[str, Tensor]:
        """The live tensors of one run's state, by the number of each of its `parameters`."""
        state = {
            f"{index}.{name}": tensor
            for index, parameter in enumerate(parameters)
            for name, tensor in self._state[parameter].items()
        }
        if self._scale:
            state |= {"scale.factor": self._scale.factor, "scale.calm_steps": self._scale.calm_steps}
        return state

    def descend(self, loss: Tensor, rates: Tensor) -> None:
        """`rates` holds the present one for each of `peak_rates`."""
        scale, overflowed = self._scale, None
        found = torch.autograd.grad(loss * scale.factor if scale else loss, self._leaves, allow_unused=True)
        for slot, gradient in zip(self._slots, found, strict=True):
            slot.zero_() if gradient is None else slot.copy_(gradient)
        for pack in self._packs:
            pack.take_back()
        if scale:
            overflowed = ~torch.stack([pack.gradients.isfinite().all() for pack in self._packs]).all()
        for ((_, decay), pieces), rate in zip(self._pieces.items(), rates, strict=True):
            self._update(pieces, rate, decay, overflowed)
        if scale and overflowed is not None:
            scale.update(overflowed)

    def _update(
        self, pieces: dict[str, list[Tensor]], rate: Tensor, decay: float, skip: Tensor | None
    ) -> None:
        values, gradients = pieces["values"], pieces["gradients"]
        shared: dict[str, Any] = {"lr": rate, "weight_decay": decay, "maximize": False, "fused": True}
        if self._scale and skip is not None:
            shared |= {"grad_scale": self._scale.factor, "found_inf": skip.float()}
        if self._optimizer == "sgd":
            momenta: list[Any] = pieces["momentum_buffer"]
            sgd(values, gradients, momenta, momentum=0.9, dampening=0.0, nesterov=False, **shared)
        else:
            shared |= {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
            adamw(values, gradients, pieces["exp_avg"], pieces["exp_avg_sq"], [], pieces["step"], **shared)
