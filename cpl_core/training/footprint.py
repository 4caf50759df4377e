"""What a run takes of the disk and of memory, worked out before it trains. It imports no torch."""

import math
from collections.abc import Iterable
from pathlib import Path

from cpl_core.common.errors import counted
from cpl_core.common.resources import require_disk, require_memory
from cpl_core.runs.schema import RunInfo
from cpl_core.training.fit import Fit, PlannedRun
from cpl_core.training.inputs import INPUT_PIPELINES
from cpl_core.training.plans import SeedPlan
from cpl_core.training.schedule import batch_shape, snapshot_steps

# Pretrained models' features lie between these widths. The true one is known only once the model is built.
_FROZEN_WIDTHS = (64, 4096)
# What a convolutional network keeps for its backward pass, in half precision. Most keep several times as much.
_LEAST_BYTES_A_PIXEL = 100


def input_width(info: RunInfo, generous: bool = True) -> int:
    """Of a dense backbone."""
    return INPUT_PIPELINES[str(info.kind)].width(info) or _FROZEN_WIDTHS[generous]


def _weights(plan: SeedPlan, generous: bool = False) -> int:
    """How many a dense backbone and its head have. Any other backbone's go uncounted."""
    width, dim, depth = plan.settings.width, plan.settings.dim, len(plan.cut.learning.layers)
    head = (2 * dim if generous else 0) * dim + len(plan.dataset.classes) * dim
    return head + (
        (input_width(plan.shared_info, generous) + (depth - 1) * width + dim) * width if depth else 0
    )


def _snapshot_values(info: RunInfo) -> int:
    classes, dim = len(info.classes), info.settings["dim"]
    return (min(info.settings["tracked"], sum(info.samples.values())) + classes) * (dim + classes)


def data_bytes(plan: SeedPlan) -> int:
    """A split's vectors, and their copy in a stack."""
    return plan.stacks * 2 * 4 * sum(plan.shared_info.samples.values()) * input_width(plan.shared_info)


def stacked_bytes(run: Fit) -> int:
    """A generous bound on what one more run adds to a stack: weights with their copies, a step and an epoch's order."""
    info, width, dim = run.plan.shared_info, run.plan.settings.width, run.plan.settings.dim
    _, batch = batch_shape(info.samples["train"], info.settings["batch_size"])
    per_sample = (
        2 * input_width(info)
        + 5 * len(run.plan.cut.learning.layers) * width
        + 4 * dim * max(len(info.classes), 50)
        + 4 * batch
    )
    values = 8 * _weights(run.plan, generous=True) + batch * per_sample + 2 * _snapshot_values(info)
    pixels = batch * math.prod(info.images.input_size) if info.images else 0
    return 4 * values + pixels * run.plan.cut.learning.bytes_a_pixel + 100 * sum(info.samples.values())


def require_memory_for(run: Fit, free_on_device: int | None) -> None:
    """By a low estimate, so that nothing which fits is refused. None stands for the CPU."""
    info, settings, cut = run.plan.shared_info, run.plan.settings, run.plan.cut
    _, batch = batch_shape(info.samples["train"], info.settings["batch_size"])
    pixels = (
        math.prod(info.images.input_size) if info.images and not (cut.frozen or cut.learning.layers) else 0
    )
    step = 4 * 5 * _weights(run.plan) + batch * (
        4 * 4 * (settings.width + settings.dim) + _LEAST_BYTES_A_PIXEL * pixels
    )
    # The best weights, a resume file as arrays and as bytes, and a snapshot with its linear view in float64.
    host = 4 * 4 * _weights(run.plan) + 40 * _snapshot_values(info)
    work, advice = (
        f"Training {run.name}",
        "Lower --batch-size, --image-size, --width, --dim or --tracked.",
    )
    require_memory(step + host if free_on_device is None else host, work, advice)
    if free_on_device is not None:
        require_memory(step, f"{work} on the GPU", advice, free_on_device)


def require_disk_for(runs: Iterable[PlannedRun], out: Path) -> None:
    """For what these runs have still to write."""
    needed, count = 0, 0
    for run in runs:
        info, settings, count = run.plan.shared_info, run.plan.settings, count + 1
        steps, _ = batch_shape(info.samples["train"], info.settings["batch_size"])
        snapshots = len(snapshot_steps(settings.epochs, steps, settings.snapshots))
        written = sum(1 for _ in run.path.glob("snapshots/*"))
        needed += 4 * (max(0, snapshots - written) * _snapshot_values(info) + _weights(run.plan))
    require_disk(needed, out, f"Recording {counted(count, 'run')}", "Lower --tracked, --snapshots or --dim.")
