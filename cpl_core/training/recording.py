"""One run from start to end: train to the next snapshot, record it, commit, and resume after a break."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from cpl_core.analysis.snapshots import make_snapshot, measure_parts
from cpl_core.data.splits import TRAIN
from cpl_core.runs.reader import Run, read_arrays
from cpl_core.runs.schema import Snapshot, resume_name
from cpl_core.runs.writer import RunWriter
from cpl_core.training.devices import device_name, isolated
from cpl_core.training.feeds import Feed
from cpl_core.training.loop import Trainer
from cpl_core.training.model import layout_arrays, region_arrays
from cpl_core.training.plans import SeedPlan, earlier_run

# A commit stores the whole training state. Waiting this many times its cost keeps it a small share of the run.
_COMMIT_PATIENCE = 50


def train_run(
    path: Path, plan: SeedPlan, method: str, feed: Feed, on_progress: Callable[[float], None]
) -> Run:
    """Train, resume or skip the run at `path`. `on_progress` hears the share that is done."""
    info = plan.info(method)
    with isolated(feed.device, feed.on_images):
        rows = np.flatnonzero(plan.parts == TRAIN)
        # Before the folder is touched, so that a model that cannot be built leaves nothing behind.
        trainer = Trainer(
            method, len(info.classes), feed, plan.dataset.labels, rows, plan.settings, plan.seed
        )
        with RunWriter(path) as writer:
            earlier = earlier_run(path, info)
            if earlier is None:
                writer.start(info, plan.tracked)
            else:
                writer.progress = earlier.progress
            if writer.progress.status == "running":
                writer.progress.device = device_name(feed.device)
                _record(trainer, plan, writer, info.similarity == "cosine", on_progress)
    return Run(path)


def _record(
    trainer: Trainer, plan: SeedPlan, writer: RunWriter, cosine: bool, on_progress: Callable[[float], None]
) -> None:
    done = len(writer.progress.epochs)
    best_weights: dict[str, np.ndarray] = {}
    if done:
        state = read_arrays(writer.path / resume_name(done))
        trainer.restore(trainer.stops[done - 1], _section(state, "model"), _section(state, "optimizer"))
        best_weights = _section(state, "best")
    next_commit = 0.0
    for stop in trainer.stops[done:]:
        terms = trainer.advance(stop, lambda: on_progress(trainer.step / trainer.total_steps))
        try:
            snapshot = _observe(trainer, plan, cosine, {name: float(term) for name, term in terms.items()})
        except FloatingPointError as error:
            message = (
                f"By epoch {trainer.epoch:g} {error} had stopped being finite. The snapshots before that are kept. "
                f"Try an --lr below {plan.settings.lr:g}."
            )
            writer.finish(best_weights, "diverged", message)
            return
        if writer.add(snapshot, cosine, in_background=True):
            best_weights = trainer.model.weights()
        if (started := time.monotonic()) >= next_commit and stop < trainer.total_steps:
            sections = {
                "model": trainer.model.weights(),
                "optimizer": trainer.optimizer_state(),
                "best": best_weights,
            }
            writer.commit(
                {
                    f"{section}/{name}": array
                    for section, arrays in sections.items()
                    for name, array in arrays.items()
                }
            )
            next_commit = started + (time.monotonic() - started) * _COMMIT_PATIENCE
    writer.finish(best_weights)


def _section(state: Mapping[str, np.ndarray], section: str) -> dict[str, np.ndarray]:
    return {key.partition("/")[2]: array for key, array in state.items() if key.startswith(f"{section}/")}


def _observe(trainer: Trainer, plan: SeedPlan, cosine: bool, losses: dict[str, float]) -> Snapshot:
    if not all(map(math.isfinite, losses.values())):
        raise FloatingPointError("the loss")
    is_tracked = np.zeros(len(plan.parts), bool)
    is_tracked[plan.tracked.rows] = True
    # A pass over all training images would add half to the cost of an epoch, so that part goes unmeasured.
    is_measured = (plan.parts != TRAIN) | (not trainer.feed.on_images)
    rows = np.flatnonzero(is_tracked | is_measured)
    outputs = trainer.model.outputs(trainer.feed, rows, with_features=is_tracked[rows])
    if not np.isfinite(outputs.p).all():
        raise FloatingPointError("the model's outputs")
    measures = measure_parts(outputs, plan.dataset.labels[rows], np.where(is_measured, plan.parts, -1)[rows])
    outputs.p, outputs.predicted = outputs.p[is_tracked[rows]], outputs.predicted[is_tracked[rows]]
    layout = layout_arrays(trainer.model.method)
    snapshot = make_snapshot(
        trainer.epoch, outputs, plan.tracked, layout, cosine, measures | {"loss": {**losses}}
    )
    if plan.settings.dim == 2 and "proxies" not in layout:
        snapshot.arrays |= region_arrays(trainer.model.method, outputs.features)
    return snapshot
