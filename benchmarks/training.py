"""`cpl train` and `cpl study`, beside a plain loop that trains the same runs one after another.

python -m benchmarks.training [--device cuda] [--rounds 3] [--resnet-size 128] [--resnet-epochs 12]
    [table] [study] [sweep] [resnet]

Each side is a fresh process, so start-up counts. The product's time also holds reading the data, validating
every epoch and writing every snapshot.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from cpl_core.cli.command_lines import train_arguments
from cpl_core.methods.catalog import PROXY_METHODS
from cpl_core.settings import DataSpec, Settings, TrainingRequest

CLASSES = 6
SAMPLES = 1600
TABLE = {"backbone": "mlp", "epochs": 40, "batch_size": 64, "lr": 3e-3, "dropout": 0.1}
RESNET = {"backbone": "resnet18", "pretrained": False, "epochs": 12, "batch_size": 32, "lr": 1e-3}


@dataclass(frozen=True)
class Case:
    title: str
    methods: tuple[str, ...]
    seeds: int
    settings: dict[str, Any]


CASES = {
    "table": Case("One run on a table", ("hard-linear",), 1, TABLE),
    "study": Case("A study of 40 runs", PROXY_METHODS, 5, TABLE),
    "sweep": Case("A study of 200 runs, 2 snapshots", PROXY_METHODS, 25, TABLE | {"snapshots": 2}),
    "resnet": Case("ResNet-18", ("hard-linear",), 1, RESNET),
}


def measure(*arguments: object, cache: Path) -> tuple[float, int]:
    """The seconds that `python -m …` takes, and the most memory that its processes held together, in bytes."""
    command, environment = [sys.executable, "-m", *map(str, arguments)], {"CPL_CACHE_DIR": str(cache)}
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(command, stdout=printed, stderr=printed, env=os.environ | environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        printed.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(printed.read().decode())
    return time.perf_counter() - start, peak


def write_case(case: Case, folder: Path, side: int) -> tuple[Path, TrainingRequest]:
    """Its data, and the same runs as a study file and as a request."""
    rng, labels, data = np.random.default_rng(0), np.arange(SAMPLES) % CLASSES, folder / "data.npz"
    settings = case.settings | ({"image_size": side} if case.settings is RESNET else {})
    if case.settings is RESNET:
        np.savez(data, X=rng.integers(0, 256, (SAMPLES, side, side, 3), np.uint8), y=labels)
    else:
        np.savez(data, X=labels[:, None] / 4 + rng.normal(size=(SAMPLES, 11)), y=labels)
    fields: dict[str, object] = {
        "methods": case.methods,
        "seeds": list(range(case.seeds)),
        "data.source": str(data),
    }
    fields |= {f"settings.{name}": value for name, value in settings.items()}
    (folder / "study.toml").write_text(
        "".join(f"{name} = {json.dumps(value)}\n" for name, value in fields.items())
    )
    request = TrainingRequest(
        data=DataSpec(source=str(data)),
        out="",
        methods=case.methods,
        settings=Settings(**settings),
        umap=False,
    )
    return folder / "study.toml", request


def compare(case: Case, device: str, rounds: int, side: int) -> None:
    """The sides take turns, and each one's median counts."""
    own, peer, peak = [], [], 0
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            study, request = write_case(case, folder, side)
            single = train_arguments(request.model_copy(update={"out": str(folder / "runs")}))
            command = ["study", study, "--out", folder / "runs"] if case.seeds > 1 else single
            seconds, memory = measure("cpl_core", *command, "--device", device, cache=folder)
            own.append(seconds)
            peak = max(peak, memory)
            peer.append(measure("benchmarks.plain_loop", study, device, cache=folder)[0])
    ours, plain = statistics.median(own), statistics.median(peer)
    print(
        f"{case.title}: {ours:.1f} s against {plain:.1f} s, {plain / ours:.2f}× as fast, in {peak / 1e9:.2f} GB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--resnet-size", type=int, default=128, help="The side of the images, in pixels.")
    parser.add_argument("--resnet-epochs", type=int, default=RESNET["epochs"])
    chosen = parser.parse_args()
    RESNET["epochs"] = chosen.resnet_epochs
    print(f"{chosen.device}, {os.cpu_count()} cores")
    for name in chosen.cases:
        compare(CASES[name], chosen.device, chosen.rounds, chosen.resnet_size)
