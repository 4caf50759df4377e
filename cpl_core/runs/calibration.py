"""What a run keeps of the samples that did not train it, from which its confidence and its ranges follow."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from cpl_core.common.errors import UserError, quoted
from cpl_core.data.ratings import Ratings, Truth, labels_of
from cpl_core.runs import schema
from cpl_core.runs.files import array_bytes
from cpl_core.runs.migrations import split_by_groups
from cpl_core.runs.reader import COMPARE_AGAIN, Run, reading

# Of samples that come in groups which nobody recorded. The readers of data number no group below -1.
UNKNOWN_GROUP = -2
_STORED_TYPES = {"p": "f4", "predicted": "u1", "labels": "u1", "groups": "i4", "places": "i4"}


@dataclass(frozen=True)
class LabelledPredictions:
    """For some n samples: p (n, K), their (n,) predicted classes, and their labels or ratings."""

    p: np.ndarray
    predicted: np.ndarray
    truth: Truth
    # (n,): a number for each one's group, or UNKNOWN_GROUP. None where the samples are independent.
    groups: np.ndarray | None = None
    # (n,): each one's row in the run's data, by which a verdict knows it again under another seed.
    places: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.predicted)

    @property
    def ratings(self) -> Ratings:
        return Ratings.of(self.truth)

    @property
    def labels(self) -> np.ndarray:
        return labels_of(self.truth)

    @property
    def errors(self) -> np.ndarray:
        return self.ratings.errors(self.predicted)

    def rows(self, chosen: np.ndarray) -> "LabelledPredictions":
        return replace(self, **{name: own[chosen] for name, own in vars(self).items() if own is not None})


@dataclass(frozen=True)
class Calibration:
    """`fitted` sets the `sharpness` and the ranges. `test` only ever measures them, and may be empty."""

    fitted: LabelledPredictions
    test: LabelledPredictions
    sharpness: float


def calibration_bytes(calibration: Calibration) -> bytes:
    arrays = {"sharpness": np.array([calibration.sharpness])}
    for part, graded in (("fitted", calibration.fitted), ("test", calibration.test)):
        for name, kind in _STORED_TYPES.items():
            if (values := getattr(graded, name)) is not None:
                arrays[f"{part}.{name}"] = values.astype(kind)
        arrays |= graded.truth.arrays(f"{part}.") if isinstance(graded.truth, Ratings) else {}
    return array_bytes(arrays)


def read_calibration(folder: Path) -> Calibration | None:
    if not (file := folder / schema.CALIBRATION).exists():
        return None
    is_winner = (folder / schema.WINNER_MARK).exists()
    with reading(file, COMPARE_AGAIN if is_winner else "make it again with cpl calibrate"):
        arrays = load_file(file)
        fitted, test = (
            LabelledPredictions(
                arrays[f"{part}.p"],
                arrays[f"{part}.predicted"].astype(np.int64),
                Ratings.stored(arrays, f"{part}.") or arrays[f"{part}.labels"].astype(np.int64),
                arrays.get(f"{part}.groups"),
                arrays.get(f"{part}.places"),
            )
            for part in ("fitted", "test")
        )
        return Calibration(fitted, test, float(arrays["sharpness"][0]))


def calibration_of(run: Run) -> Calibration | None:
    """As stored, except that groups which an earlier release did not store are marked as unknown."""
    calibration = read_calibration(run.path)
    if calibration and calibration.fitted.groups is None and split_by_groups(run.info):
        unknown = np.full(len(calibration.fitted), UNKNOWN_GROUP)
        return replace(calibration, fitted=replace(calibration.fitted, groups=unknown))
    return calibration


def require_calibration(run: Run) -> Calibration:
    if calibration := calibration_of(run):
        return calibration
    raise UserError(f"{run.title} is not calibrated yet. Add that with: cpl calibrate {quoted(run.path)}")
