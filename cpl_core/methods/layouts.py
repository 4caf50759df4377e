"""The ways to hold K proxies. Calling a layout gives them, as (K, D)."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cpl_core.common.errors import UserError
from cpl_core.methods.catalog import Similarity


class Layout(nn.Module):
    """K proxies from a few learned numbers. A subclass writes `__init__(dim, n_classes)` and `forward`."""

    similarity: ClassVar[Similarity] = "euclidean"

    def __init__(self, dim: int = 0, n_classes: int = 0) -> None:
        super().__init__()

    def forward(self) -> Tensor:
        """(K, D)"""
        raise UserError(f"{type(self).__name__} needs forward(self), which gives the (K, D) proxies.")


def _xavier(rows: int, dim: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, dim)))


class FreeLayout(Layout):
    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        self.vectors = _xavier(n_classes, dim)

    def forward(self) -> Tensor:
        return self.vectors


class LineLayout(Layout):
    """p_k = k · v"""

    steps: Tensor

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        self.direction = _xavier(1, dim)
        self.register_buffer("steps", torch.arange(n_classes).float()[:, None], persistent=False)

    def forward(self) -> Tensor:
        return self.steps * self.direction


class SemicircleLayout(Layout):
    """p_k = cos(kθ) e0 + sin(kθ) e1, with θ = π / (K - 1) and e0, e1 orthonormal."""

    similarity = "cosine"
    unit_arc: Tensor

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        if dim < 2:
            raise UserError("hard-semicircular needs a plane: use --dim 2 or more, or another method.")
        self.plane = _xavier(2, dim)
        angles = torch.linspace(0, math.pi, n_classes, dtype=torch.float64)
        self.register_buffer(
            "unit_arc", torch.stack([angles.cos(), angles.sin()], 1).float(), persistent=False
        )

    def forward(self) -> Tensor:
        first = normalize(self.plane[0], dim=0)
        second = normalize(self.plane[1] - (self.plane[1] @ first) * first, dim=0)
        return self.unit_arc @ torch.stack([first, second])
