"""What a run keeps of the samples that did not train it, from which its confidence and its ranges follow."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from cpl_core.errors import UserError, quoted
from cpl_core.runs import schema
from cpl_core.runs.files import array_bytes
from cpl_core.runs.reader import Run, reading


@dataclass(frozen=True)
class Graded:
    """For some n samples: p (n, K), and their predicted and true classes, each (n,)."""

    p: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, chosen: np.ndarray) -> "Graded":
        return Graded(self.p[chosen], self.predicted[chosen], self.labels[chosen])


@dataclass(frozen=True)
class Calibration:
    """`fitted` sets the `sharpness` and the ranges. `test` only ever measures them, and may be empty."""

    fitted: Graded
    test: Graded
    sharpness: float


def calibration_bytes(calibration: Calibration) -> bytes:
    arrays = {"sharpness": np.array([calibration.sharpness])}
    for part, graded in (("fitted", calibration.fitted), ("test", calibration.test)):
        arrays[f"{part}.p"] = graded.p.astype(np.float32)
        arrays |= {
            f"{part}.{name}": getattr(graded, name).astype(np.uint8) for name in ("predicted", "labels")
        }
    return array_bytes(arrays)


def read_calibration(folder: Path) -> Calibration | None:
    if not (file := folder / schema.CALIBRATION).exists():
        return None
    with reading(file, "make it again with cpl calibrate"):
        arrays = load_file(file)
        parts = [[arrays[f"{part}.{one.name}"] for one in fields(Graded)] for part in ("fitted", "test")]
        fitted, test = (Graded(p, *(one.astype(np.int64) for one in classes)) for p, *classes in parts)
        return Calibration(fitted, test, float(arrays["sharpness"][0]))


def require_calibration(run: Run) -> Calibration:
    if calibration := read_calibration(run.path):
        return calibration
    raise UserError(f"{run.title} is not calibrated yet. Add that with: cpl calibrate {quoted(run.path)}")
