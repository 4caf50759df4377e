"""The peer of the training benchmark: a float32 loop with a DataLoader, which neither evaluates nor records.

python -m benchmarks.plain_loop STUDY.toml DEVICE
"""

import sys
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from cpl_core import Settings, create_method
from cpl_core.backbones import backbone_of


def plain_loop(path: Path, name: str, settings: Settings, device: torch.device) -> None:
    with np.load(path) as file:
        count = int(len(file["y"]) * (1 - settings.val_share - settings.test_share))
        inputs, labels = torch.tensor(file["X"][:count]).float(), torch.tensor(file["y"][:count])
    inputs = (inputs / 255).permute(0, 3, 1, 2).contiguous() if inputs.ndim == 4 else inputs
    network = backbone_of(settings).network(settings, inputs[:2].cpu()).to(device)
    method = create_method(name, settings.dim, int(labels.max()) + 1).to(device)
    optimizer = torch.optim.AdamW([*network.parameters(), *method.parameters()], settings.lr or 0)
    loader = DataLoader(TensorDataset(inputs, labels), settings.batch_size, shuffle=True, drop_last=True)
    for _ in range(settings.epochs):
        for batch, batch_labels in loader:
            loss = method.loss(network(batch.to(device)), batch_labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    loss.item()


if __name__ == "__main__":
    study = tomllib.loads(Path(sys.argv[1]).read_text())
    if study["settings"]["backbone"] == "mlp":
        # A second thread makes so small a network no faster.
        torch.set_num_threads(1)
    for _, method_name in product(study["seeds"], study["methods"]):
        plain_loop(
            Path(study["data"]["source"]),
            method_name,
            Settings(**study["settings"]),
            torch.device(sys.argv[2]),
        )
