"""What `cpl check` does: the same small runs on a device and on the CPU, which must agree."""

import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from cpl_core.common.errors import explain
from cpl_core.devices import choose_device, device_name, device_notes, half_precision
from cpl_core.experiments.gradients import gradient_error
from cpl_core.experiments.study.task import Outcome, run_task
from cpl_core.methods.catalog import METHODS
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec, Settings, TrainingRequest
from cpl_core.training.command import carry_out
from cpl_core.watching import SILENT, Watcher

_SAMPLES, _CLASSES, _SEEDS = 480, 4, (0, 1)
_ON_TABLE = Settings(epochs=6, snapshots=2, batch_size=32)
_ON_IMAGES = Settings(epochs=6, snapshots=2, batch_size=32, augment="strong", lr=3e-3)
_IMAGE_METHOD = "soft-binomial-euclidean"
# On the mean difference of P. Float32 differs by rounding; half precision and a device's own noise by more.
_ROUNDING, _NOISE = 0.002, 0.05
_DRAWS_NOISE = ("poes",)
_NETWORKS = {"An MLP": "mlp", "A CNN with batch norm": "cnn"}
# Rounding gives about 1e-6, and far more where it tips a ReLU. A wrong kernel gives about 1.
_GRADIENT_LIMIT = 0.02


@dataclass(frozen=True)
class Agreement:
    title: str
    difference: float
    limit: float
    failure: str = ""

    @property
    def agrees(self) -> bool:
        return not self.failure and self.difference <= self.limit


@dataclass
class DeviceCheck:
    device: str
    precision: str
    reference: str
    trained: list[Agreement] = field(default_factory=list)
    # By kind of work: samples trained on in a second, on the device and on the reference.
    speeds: dict[str, tuple[float, float]] = field(default_factory=dict)
    # One float32 step's, against the CPU's in float64.
    gradients: list[Agreement] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return all(row.agrees for row in self.trained + self.gradients)


def _write_data(folder: Path) -> tuple[DataSpec, DataSpec]:
    rng, labels = np.random.default_rng(0), np.arange(_SAMPLES) % _CLASSES
    np.savez(folder / "table.npz", X=labels[:, None] + rng.normal(0, 0.8, (_SAMPLES, 6)), y=labels)
    grain = rng.uniform(-1, 1, (_SAMPLES, 24, 24, 3)) * (0.02 + 0.15 * labels[:, None, None, None])
    np.savez(folder / "images.npz", X=0.5 + grain, y=labels)
    return DataSpec(source=str(folder / "table.npz")), DataSpec(source=str(folder / "images.npz"))


def _train(request: TrainingRequest) -> tuple[list[Outcome], float]:
    """Each run's outcome, and the samples trained on in a second."""
    singles = [
        request.model_copy(update={"methods": (method,), "seeds": (seed,)})
        for method in request.methods
        for seed in request.seeds
    ]
    start = time.perf_counter()
    outcomes = run_task(uuid.uuid4().hex, singles, request.device)
    seconds = time.perf_counter() - start
    samples = sum(Run(outcome.path).info.samples["train"] for outcome in outcomes if not outcome.failure)
    return outcomes, samples * request.settings.epochs / seconds


def _compare(title: str, own: list[Outcome], reference: list[Outcome], limit: float) -> Agreement:
    if failure := next((outcome.failure for outcome in own + reference if outcome.failure), ""):
        return Agreement(title, np.nan, limit, failure)
    ours, theirs = (
        np.stack([Run(outcome.path).arrays(-1)["p"] for outcome in side]) for side in (own, reference)
    )
    return Agreement(title, float(np.abs(ours - theirs).mean()), limit)


def _compare_gradients(title: str, backbone: str, device: torch.device) -> Agreement:
    try:
        return Agreement(title, gradient_error(backbone, device), _GRADIENT_LIMIT)
    except RuntimeError as error:
        return Agreement(title, np.nan, _GRADIENT_LIMIT, explain(error))


class _Break(Watcher):
    """Notes where training starts, and breaks it off at `share`."""

    def __init__(self, share: float) -> None:
        self._share, self.started_at = share, 0.0

    def training(self, run: str, share: float, done: float, total: float) -> None:
        self.started_at = self.started_at or share
        if share > self._share:
            raise InterruptedError


def _resume(request: TrainingRequest, unbroken: list[Outcome]) -> Agreement:
    title = "Resuming after a break"
    if unbroken[0].failure:
        return _compare(title, unbroken, unbroken, _NOISE)
    with suppress(InterruptedError):
        carry_out(request, _Break(0.5))
    (run,) = carry_out(request, again := _Break(1))
    failure = "" if again.started_at > 1 / request.settings.epochs else "It started again from the beginning."
    return _compare(title, [Outcome(request, failure or run.progress.message)], unbroken, _NOISE)


def check_device(name: str = "auto", watcher: Watcher = SILENT) -> DeviceCheck:
    """The CPU itself is compared with its own runs trained one at a time."""
    device = choose_device(name)
    alone = device.type == "cpu"
    precision = str(half_precision(device, on_images=True) or "float32").removeprefix("torch.")
    report = DeviceCheck(device_name(device), precision, "cpu, one run at a time" if alone else "cpu")
    for note in device_notes(name):
        watcher.note(note)
    report.gradients = [_compare_gradients(*network, device) for network in _NETWORKS.items()]
    sides: dict[str, dict] = {
        "own": {"device": str(device)},
        "reference": {"device": "cpu", "stack": 1 if alone else None},
    }
    with tempfile.TemporaryDirectory() as scratch:
        table, images = _write_data(folder := Path(scratch))
        on_table = TrainingRequest(
            data=table, out="", methods=tuple(METHODS), seeds=_SEEDS, settings=_ON_TABLE
        )
        on_images = TrainingRequest(data=images, out="", methods=(_IMAGE_METHOD,), settings=_ON_IMAGES)

        def placed(request: TrainingRequest, side: str, out: str) -> TrainingRequest:
            return request.model_copy(update=sides[side] | {"out": str(folder / side / out), "umap": False})

        outcomes = {}
        for done, (kind, request) in enumerate({"Table": on_table, "Images": on_images}.items()):
            watcher.progress("Checking", done, 3)
            # A device's first steps load its libraries, which is no part of its speed.
            brief = {"settings": request.settings.model_copy(update={"epochs": 1})}
            _train(placed(request, "own", f"{kind} warm-up").model_copy(update=brief))
            (own, speed), (reference, other_speed) = (_train(placed(request, side, kind)) for side in sides)
            outcomes[kind], report.speeds[kind] = (own, reference), (speed, other_speed)
        for place, method in enumerate(METHODS):
            own, reference = (side[place * len(_SEEDS) :][: len(_SEEDS)] for side in outcomes["Table"])
            limit = _NOISE if method in _DRAWS_NOISE else _ROUNDING
            report.trained.append(_compare(method, own, reference, limit))
        report.trained.append(_compare("A CNN on augmented images", *outcomes["Images"], _NOISE))
        watcher.progress("Checking", 2, 3)
        report.trained.append(_resume(placed(on_images, "own", "broken"), outcomes["Images"][0]))
        watcher.progress("Checking", 3, 3)
    return report
