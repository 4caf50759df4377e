"""What a run takes of the disk and of memory, worked out before it trains. It imports no torch."""

import math
from collections.abc import Iterable
from pathlib import Path

from cpl_core.data.kind import kind_named
from cpl_core.errors import counted
from cpl_core.resources import require_disk, require_memory
from cpl_core.runs.schema import RunInfo
from cpl_core.training.order import batch_shape
from cpl_core.training.plans import PlannedRun
from cpl_core.training.schedule import snapshot_steps

# Pretrained models' features lie between these widths. The true one is known only once the model is built.
_FROZEN_WIDTHS = (64, 4096)
# What a convolutional network keeps for its backward pass, in half precision. Most keep several times as much.
_LEAST_BYTES_A_PIXEL = 100


def input_width(info: RunInfo, generous: bool = True) -> int:
    """Of an MLP."""
    return kind_named(str(info.kind)).width(info) or _FROZEN_WIDTHS[generous]


def _is_mlp(info: RunInfo) -> bool:
    return info.settings["freeze"] or info.settings["backbone"] == "mlp"


def _weights(info: RunInfo, generous: bool = False) -> int:
    """How many an MLP and its head have. A pretrained model's own go uncounted."""
    width, dim = info.settings["width"], info.settings["dim"]
    head = (2 * dim if generous else 0) * dim + len(info.classes) * dim
    return head + ((input_width(info, generous) + width + dim) * width if _is_mlp(info) else 0)


def _snapshot_values(info: RunInfo) -> int:
    classes, dim = len(info.classes), info.settings["dim"]
    return (min(info.settings["tracked"], sum(info.samples.values())) + classes) * (dim + classes)


def data_bytes(run: PlannedRun) -> int:
    """A split's vectors, and their copy in a stack."""
    return 2 * 4 * sum(run.info.samples.values()) * input_width(run.info)


def stacked_bytes(run: PlannedRun) -> int:
    """A generous bound on what one more run adds to a stack: weights with their copies, a step and an epoch's order."""
    info, width, dim = run.info, run.plan.settings.width, run.plan.settings.dim
    _, batch = batch_shape(info.samples["train"], info.settings["batch_size"])
    per_sample = 2 * input_width(info) + 10 * width + 4 * dim * max(len(info.classes), 50) + 4 * batch
    values = 8 * _weights(info, generous=True) + batch * per_sample + 2 * _snapshot_values(info)
    return 4 * values + 100 * sum(info.samples.values())


def require_memory_for(run: PlannedRun, free_on_device: int | None) -> None:
    """By a low estimate, so that nothing which fits is refused. None stands for the CPU."""
    info, settings = run.info, run.plan.settings
    _, batch = batch_shape(info.samples["train"], info.settings["batch_size"])
    pixels = math.prod(info.images.input_size) if info.images and not _is_mlp(info) else 0
    step = 4 * 5 * _weights(info) + batch * (
        4 * 4 * (settings.width + settings.dim) + _LEAST_BYTES_A_PIXEL * pixels
    )
    # The best weights, a resume file as arrays and as bytes, and a snapshot with its linear view in float64.
    host = 4 * 4 * _weights(info) + 40 * _snapshot_values(info)
    work, advice = (
        f"Training {run.path.name}",
        "Lower --batch-size, --image-size, --width, --dim or --tracked.",
    )
    require_memory(step + host if free_on_device is None else host, work, advice)
    if free_on_device is not None:
        require_memory(step, f"{work} on the GPU", advice, free_on_device)


def require_disk_for(runs: Iterable[PlannedRun], out: Path) -> None:
    """For what these runs have still to write."""
    needed, count = 0, 0
    for run in runs:
        info, settings, count = run.info, run.plan.settings, count + 1
        steps, _ = batch_shape(info.samples["train"], info.settings["batch_size"])
        snapshots = len(snapshot_steps(settings.epochs, steps, settings.snapshots))
        written = sum(1 for _ in run.path.glob("snapshots/*"))
        needed += 4 * (max(0, snapshots - written) * _snapshot_values(info) + _weights(info))
    require_disk(needed, out, f"Recording {counted(count, 'run')}", "Lower --tracked, --snapshots or --dim.")
