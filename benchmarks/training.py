"""Training with recording on, beside a plain float32 loop with a DataLoader that records nothing.

python -m benchmarks.training [--device cuda] [table] [study] [resnet]

Both sides train the same network and method on the same samples, with the same batch size and optimiser.
The product's time also holds reading the data, evaluating, and writing every snapshot.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from cpl_core import create_method, train
from cpl_core.methods.catalog import PROXY_METHODS
from cpl_core.settings import DataSpec, Settings
from cpl_core.studies.command import run_study
from cpl_core.studies.plan import StudyFile
from cpl_core.training.backbones import build_network
from cpl_core.training.devices import choose_device, device_name, half_precision

CLASSES = 6
TABLE: dict[str, Any] = {"backbone": "mlp", "epochs": 40, "batch_size": 64, "lr": 3e-3, "dropout": 0.1}
RESNET: dict[str, Any] = {
    "backbone": "resnet18",
    "pretrained": False,
    "image_size": 128,
    "batch_size": 32,
    "lr": 1e-3,
}


def plain_loop(path: Path, name: str, settings: Settings, device: torch.device) -> None:
    with np.load(path) as file:
        count = int(len(file["y"]) * (1 - settings.val_share - settings.test_share))
        inputs, labels = torch.tensor(file["X"][:count]).float(), torch.tensor(file["y"][:count])
    inputs = (inputs / 255).permute(0, 3, 1, 2).contiguous() if inputs.ndim == 4 else inputs
    network = build_network(settings, tuple(inputs.shape[1:])).to(device)
    method = create_method(name, settings.dim, CLASSES).to(device)
    optimizer = torch.optim.AdamW([*network.parameters(), *method.parameters()], settings.lr or 0)
    loader = DataLoader(TensorDataset(inputs, labels), settings.batch_size, shuffle=True, drop_last=True)
    for _ in range(settings.epochs):
        for batch, batch_labels in loader:
            loss = method.loss(network(batch.to(device)), batch_labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    loss.item()


def compare(title: str, ours: Callable[[Path], object], plain: Callable[[], object], rounds: int) -> None:
    """The two take turns, and each side's median counts."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            for times, work in zip(seconds, (lambda: ours(Path(folder)), plain), strict=True):
                start = time.perf_counter()
                work()
                times.append(time.perf_counter() - start)
    own, peer = map(statistics.median, seconds)
    print(f"{title}: {own:.1f} s against {peer:.1f} s, {peer / own:.2f}× as fast", flush=True)


def main(folder: Path, cases: list[str], device: torch.device) -> None:
    rng, table, images = np.random.default_rng(0), folder / "table.npz", folder / "images.npz"
    labels, count = np.arange(1600) % CLASSES, 1600 if device.type == "cuda" else 400
    np.savez(table, X=labels[:, None] / 4 + rng.normal(size=(1600, 11)), y=labels)
    np.savez(images, X=rng.integers(0, 256, (count, 128, 128, 3), np.uint8), y=labels[:count])
    print(
        f"{device_name(device)}, {os.cpu_count()} cores, half precision for images: {half_precision(device, True)}"
    )

    def one_run(title: str, path: Path, options: dict[str, Any], rounds: int) -> None:
        def ours(out: Path) -> None:
            train(path, out, methods=["hard-linear"], device=device.type, umap=False, **options)

        compare(title, ours, lambda: plain_loop(path, "hard-linear", Settings(**options), device), rounds)

    one_run("warm-up, not counted", table, TABLE | {"epochs": 1}, 1)
    if "table" in cases:
        one_run("One run on a table", table, TABLE, 5)
    if "study" in cases:
        study = StudyFile(data=DataSpec(source=str(table)), seeds=(0, 1, 2, 3, 4), settings=TABLE)

        def one_after_another() -> None:
            for _, name in product(study.seeds, PROXY_METHODS):
                plain_loop(table, name, Settings(**TABLE), device)

        compare("A study of 40 runs", lambda out: run_study(study, out, device.type), one_after_another, 1)  # type: ignore[arg-type]
    if "resnet" in cases:
        one_run("warm-up, not counted", images, RESNET | {"epochs": 1}, 1)
        one_run(
            "ResNet-18 at 128 px, 12 epochs",
            images,
            RESNET | {"epochs": 12},
            3 if device.type == "cuda" else 1,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["table", "study", "resnet"])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CPL_CACHE_DIR"] = scratch
        main(Path(scratch), arguments.cases, choose_device(arguments.device))
