"""How alike two sets of vectors are: (B, D) and (K, D) to (B, K)."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Past this many elements the (B, K, D) differences cost more memory than their precision is worth.
_DIRECT_ELEMENTS = 2**25
# From this many, a CPU is faster with products, and in float64 they are as precise.
_DIRECT_ON_CPU = 2**13


def _by_products(a: Tensor, b: Tensor) -> Tensor:
    return ((a * a).sum(dim=1, keepdim=True) + (b * b).sum(dim=1) - a @ (2 * b).T).clamp_min(0)


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    if torch.compiler.is_exporting():
        # An exported model takes batches of any size, so nothing may depend on that.
        return (a[:, None] - b).square().sum(dim=2)
    elements = len(a) * b.numel()
    if a.device.type == "cpu" and elements > _DIRECT_ON_CPU:
        return _by_products(a.double(), b.double()).to(a.dtype)
    return (a[:, None] - b).square().sum(dim=2) if elements <= _DIRECT_ELEMENTS else _by_products(a, b)


def euclidean_similarity(a: Tensor, b: Tensor) -> Tensor:
    """-log(1 + ‖a - b‖²)"""
    return -squared_distances(a, b).log1p()


def cosine_similarity(a: Tensor, b: Tensor, scale: float) -> Tensor:
    """s · cos(a, b)"""
    # Dividing the (B, K) products is less work than dividing the (B, D) vectors.
    lengths = (a * a).sum(dim=1, keepdim=True).clamp_min(1e-24).sqrt()
    return a @ (scale * normalize(b, dim=1)).T / lengths
