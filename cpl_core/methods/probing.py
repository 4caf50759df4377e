"""Trying a method on a made-up batch."""

import copy
import warnings

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

from cpl_core.methods.base import Method


class _Loss(nn.Module):
    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return sum(self.method.unchecked_loss_terms(features, labels).values(), torch.zeros(()))


def sample_batch(method: Method) -> tuple[Tensor, Tensor]:
    """Every class twice, and one sample more, so that B is neither K nor D."""
    dim, n_classes = method.blueprint.dim, method.blueprint.n_classes
    count = 2 * n_classes + 1 + (2 * n_classes + 1 == dim)
    features = torch.randn(count, dim, generator=torch.Generator().manual_seed(0))
    return features, torch.arange(count) % n_classes


def why_not_stackable(method: Method) -> str:
    """Empty if vmap can compute its loss for several runs at once."""
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        try:
            losses = [_Loss(copy.deepcopy(method)).train() for _ in range(2)]
            parameters, buffers = stack_module_state(list[nn.Module](losses))
            features, labels = (torch.stack([tensor, tensor]) for tensor in sample_batch(method))
            each = vmap(lambda tensors, *batch: functional_call(losses[0], tensors, batch, tie_weights=False))
            each(parameters | buffers, features.requires_grad_(), labels).sum().backward()
        except Exception as error:
            return str(error).partition(". ")[0].removeprefix("vmap: ")
    return ""
