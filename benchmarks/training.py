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
SAMPLES = 1600
TABLE: dict[str, Any] = {"backbone": "mlp", "epochs": 40, "batch_size": 64, "lr": 3e-3, "dropout": 0.1}
RESNET: dict[str, Any] = {
    "backbone": "resnet18",
    "pretrained": False,
    "image_size": 128,
    "epochs": 12,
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


def compare(ours: dict[str, Callable[[Path], object]], plain: Callable[[], object], rounds: int) -> None:
    """The sides take turns, and each one's median counts."""
    sides = ours | {"plain": lambda _: plain()}
    seconds: dict[str, list[float]] = {title: [] for title in sides}
    for _, (title, work) in product(range(rounds), sides.items()):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            work(Path(folder))
            seconds[title].append(time.perf_counter() - start)
    for title in ours:
        own, peer = statistics.median(seconds[title]), statistics.median(seconds["plain"])
        print(f"{title}: {own:.2f} s against {peer:.2f} s, {peer / own:.2f}× as fast", flush=True)


def main(folder: Path, cases: list[str], device: torch.device) -> None:
    rng, table, images = np.random.default_rng(0), folder / "table.npz", folder / "images.npz"
    labels = np.arange(SAMPLES) % CLASSES
    np.savez(table, X=labels[:, None] / 4 + rng.normal(size=(SAMPLES, 11)), y=labels)
    np.savez(images, X=rng.integers(0, 256, (SAMPLES, 128, 128, 3), np.uint8), y=labels)
    print(
        f"{device_name(device)}, {os.cpu_count()} cores, half precision for images: {half_precision(device, True)}"
    )

    def recorded(path: Path, options: dict[str, Any]) -> Callable[[Path], object]:
        return lambda out: train(
            path, out, methods=["hard-linear"], device=device.type, umap=False, **options
        )

    def plain(path: Path, options: dict[str, Any]) -> Callable[[], object]:
        return lambda: plain_loop(path, "hard-linear", Settings(**options), device)

    def warm_up(path: Path, options: dict[str, Any]) -> None:
        brief = options | {"epochs": 1, "snapshots": 2}
        compare({"Warm-up, not counted": recorded(path, brief)}, plain(path, brief), 1)

    warm_up(table, TABLE)
    if "table" in cases:
        compare({"One run on a table": recorded(table, TABLE)}, plain(table, TABLE), 15)
    if "study" in cases:
        study = StudyFile(data=DataSpec(source=str(table)), seeds=(0, 1, 2, 3, 4), settings=TABLE)

        def one_after_another() -> None:
            for _, name in product(study.seeds, PROXY_METHODS):
                plain_loop(table, name, Settings(**TABLE), device)

        compare({"A study of 40 runs": lambda out: run_study(study, out, device.type)}, one_after_another, 1)  # type: ignore[arg-type]
    if "resnet" in cases:
        warm_up(images, RESNET)
        recordings = {
            "ResNet-18": recorded(images, RESNET),
            "ResNet-18, 13 snapshots of 300 samples": recorded(
                images, RESNET | {"snapshots": 13, "tracked": 300}
            ),
        }
        compare(recordings, plain(images, RESNET), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["table", "study", "resnet"])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CPL_CACHE_DIR"] = scratch
        main(Path(scratch), arguments.cases, choose_device(arguments.device))
