"""A layout of one's own: cpl train spiral --method examples/zigzag.py:Zigzag --out runs/zigzag"""

import torch

from cpl_core import Layout, Option


class Zigzag(Layout):
    similarity = "euclidean"
    height = Option(1.0, tries=(0.3, 1.0, 2.0), low=0)

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        steps = torch.arange(n_classes)
        self.corners = torch.stack([steps, self.height * (steps % 2)], dim=1) @ torch.eye(2, dim)
        self.size = torch.nn.Parameter(torch.tensor(1.0))

    def forward(self) -> torch.Tensor:
        return self.size * self.corners
