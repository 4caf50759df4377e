"""How alike two sets of vectors are: (B, D) and (K, D) to (B, K)."""

from torch import Tensor
from torch.nn.functional import normalize

# Past this many elements the (B, K, D) differences cost more memory than their precision is worth.
_DIRECT_ELEMENTS = 2**25


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    if len(a) * b.numel() <= _DIRECT_ELEMENTS:
        return (a[:, None] - b).square().sum(dim=2)
    return (a.square().sum(dim=1, keepdim=True) - 2 * a @ b.T + b.square().sum(dim=1)).clamp_min(0)


def euclidean_similarity(a: Tensor, b: Tensor) -> Tensor:
    """-log(1 + ‖a - b‖²)"""
    return -squared_distances(a, b).log1p()


def cosine_similarity(a: Tensor, b: Tensor, scale: float) -> Tensor:
    """s · cos(a, b)"""
    return scale * normalize(a, dim=1) @ normalize(b, dim=1).T
