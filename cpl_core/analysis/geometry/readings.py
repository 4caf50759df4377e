"""One plain sentence on what a snapshot's geometry shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from cpl_core.analysis.geometry.order import MOST_SAMPLES
from cpl_core.analysis.geometry.samples import OF_SAMPLES, TRAINING, Geometry, snapshot_measures
from cpl_core.data.splits import TRAIN
from cpl_core.methods.catalog import CONTROLS, CPL_METHODS
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import Measures, RunInfo

_FEWEST_SAMPLES = 20
# Every snapshot of every run is read, so chance must pass a test very rarely.
_SIGMAS, _CHANCE = 4, 1e-4
# Of both the within-to-between variance and the overlap.
_TIGHT = 0.25
# Of the overlap, or of the neighbours' gap in grades.
_APART = 0.15
# As a share of the way from chance to no overlap at all.
_BARELY = 0.1
# Between the held-out and the training overlap.
_CLEAR_GAP = 0.1
_ON_A_LINE, _OFF_A_LINE, _IN_ORDER, _OUT_OF_ORDER = 0.9, 0.8, 0.9, 0.5
# The most of the means' spread that may be sampling noise, for their shape to be read.
_NOISY_MEANS = 0.1
_SHARP_Q, _FLAT_Q = 0.95, 1.02
# Nothing in these methods knows the order of the grades.
_BLIND_TO_ORDER = (*CONTROLS.values(), "classification")


@dataclass(frozen=True)
class _Side:
    """The held-out or the training samples at one snapshot. An undefined measure is NaN, which passes no test."""

    labels: np.ndarray
    measured: dict[str, float]

    @classmethod
    def of(cls, geometry: Geometry, labels: np.ndarray, prefix: str) -> "_Side":
        values = np.array([geometry[prefix + name] for name in OF_SAMPLES], float)
        return cls(labels, dict(zip(OF_SAMPLES, values, strict=True)))

    @property
    def sizes(self) -> np.ndarray:
        return np.unique(self.labels, return_counts=True)[1]

    @property
    def can_be_read(self) -> bool:
        """Most classes need a second sample, or nothing is known of their spread."""
        return len(self.labels) >= max(_FEWEST_SAMPLES, 2 * len(self.sizes)) and (self.sizes > 1).sum() > 1

    @property
    def overlap_error(self) -> float:
        """Its standard error, at the most."""
        sizes = self.sizes[self.sizes > 1]
        return float(np.sqrt((0.25 / sizes).sum()) / len(sizes))

    @property
    def noise_in_means(self) -> float:
        """The share of the means' spread that sampling alone would give: one over the analysis of variance's F."""
        classes = len(self.sizes)
        return self.measured["within_between"] * (classes - 1) / (len(self.labels) - classes)

    def _gains(self) -> tuple[np.ndarray, np.ndarray]:
        """How far the overlap and the neighbours' gap have come from chance towards 0, and their standard errors."""
        grades, sizes = np.unique(self.labels, return_counts=True)
        count, gaps = len(self.labels), np.abs(grades[:, None] - grades)
        gap, square = (sizes @ own @ sizes / (count * (count - 1)) for own in (gaps, gaps**2))
        overlap = 1 - 1 / (sizes > 1).sum()
        gains = 1 - np.array([self.measured["overlap"] / overlap, self.measured["neighbour_gap"] / gap])
        errors = (
            2 * self.overlap_error * np.sqrt((1 - overlap) / overlap),
            np.sqrt(max(square - gap**2, 0) / min(count, MOST_SAMPLES)) / gap,
        )
        return gains, np.array(errors)

    @property
    def beats_chance(self) -> bool:
        # The F test is that for one dimension. In more, chance varies less, so it errs on the safe side.
        classes, (gains, errors) = len(self.sizes), self._gains()
        chance = fdtrc(classes - 1, len(self.labels) - classes, 1 / max(self.noise_in_means, 1e-30))
        return bool(chance < _CHANCE or (gains > _SIGMAS * errors).any())

    @property
    def is_barely_apart(self) -> bool:
        return bool((self._gains()[0] < _BARELY).all())

    @property
    def is_apart(self) -> bool:
        """By their means or, where classes wind around each other, by their neighbours."""
        # Where one class has most samples, neighbours share their grade by chance too.
        by_neighbours = self.measured["neighbour_gap"] <= _APART and self._gains()[0][1] >= 1 - _APART
        return self.beats_chance and bool(self.measured["overlap"] <= _APART or by_neighbours)

    @property
    def is_tight(self) -> bool:
        return self.beats_chance and all(
            self.measured[name] <= _TIGHT for name in ("within_between", "overlap")
        )

    @property
    def shape(self) -> tuple[float, float]:
        """How nearly the means lie on a line, and in order. Both are NaN where noise would decide that."""
        if not (self.beats_chance and self.noise_in_means <= _NOISY_MEANS):
            return np.nan, np.nan
        return self.measured["means_on_line"], self.measured["means_in_order"]


def _on_memorising(held: _Side, training: _Side) -> str:
    if not (training.can_be_read and training.beats_chance):
        return ""
    gap = held.measured["overlap"] - training.measured["overlap"]
    # One less, since each error is already the largest that an overlap can have.
    if not gap > max(_CLEAR_GAP, (_SIGMAS - 1) * np.hypot(held.overlap_error, training.overlap_error)):
        return ""
    is_looser = not held.measured["within_between"] < 2 * training.measured["within_between"]
    if training.is_tight and is_looser and not held.is_tight:
        return "Classes are tight only on the training set"
    if not held.beats_chance:
        return "Classes are apart only on the training set"
    return "" if held.is_apart else "Classes overlap less on the training set"


def _on_classes(side: _Side, subject: str) -> str:
    if not side.beats_chance:
        return f"{subject} classes are mixed as if by chance"
    if side.is_tight:
        return f"{subject} classes are tight"
    if side.is_apart:
        return f"{subject} classes are apart"
    return f"{subject} classes {'are barely apart' if side.is_barely_apart else 'overlap'}"


def _on_means(side: _Side, first: _Side, info: RunInfo) -> str:
    on_line, in_order = side.shape
    if in_order >= _IN_ORDER:
        is_line = on_line >= _ON_A_LINE
        if info.method in _BLIND_TO_ORDER and not first.shape[1] >= _IN_ORDER:
            return f"the means {'line up in' if is_line else 'fall into'} order by themselves"
        return f"the means lie in order on a {'line' if is_line else 'curve'}"
    if on_line >= _ON_A_LINE and in_order <= _OUT_OF_ORDER:
        return "the means lie on a line, out of order"
    return "the means lie on no one line" if on_line < _OFF_A_LINE else ""


def _on_q(peak: float, info: RunInfo) -> str:
    """Only where Q is what P is trained towards."""
    is_released = info.method.startswith("soft-") and info.settings.get("soft_loss") == "released"
    if info.method not in (*CPL_METHODS, "centred-linear") or info.own_method or is_released:
        return ""
    if peak >= _SHARP_Q:
        return f"Q peaks at {peak:.2f}, so its soft target is gone"
    return "Q is flat, so it favours no grade" if peak * len(info.classes) <= _FLAT_Q else ""


def reading(geometry: Geometry, first: Geometry, labels: np.ndarray, parts: np.ndarray, info: RunInfo) -> str:
    """Of one snapshot, after the run's `first`. It speaks of the held-out samples, if enough are tracked."""
    labels = labels.astype(int)
    held = _Side.of(geometry, labels[parts != TRAIN], "")
    training = _Side.of(geometry, labels[parts == TRAIN], TRAINING)
    side, prefix, subject = (held, "", "Held-out") if len(held.labels) else (training, TRAINING, "Training")
    on_q = _on_q(geometry["q_peak"] or 0, info)
    if not side.can_be_read:
        clauses = [f"Too few {subject.lower()} samples to judge", on_q]
    else:
        on_classes = (side is held and _on_memorising(held, training)) or _on_classes(side, subject)
        clauses = [on_classes, on_q or _on_means(side, _Side.of(first, side.labels, prefix), info)]
    return "; ".join(filter(None, clauses)) + "."


def readings(run: Run, measures: Sequence[Measures]) -> list[str]:
    """A sentence for each of these snapshots' measures, as `measures_at` gives them."""
    tracked = run.tracked
    if tracked.texts.are_centres:
        return ["Each dot is a group's centre, so the classes look tighter than they are."] * len(measures)
    first = snapshot_measures(run, 0)["geometry"]
    return [reading(own["geometry"], first, tracked.labels, tracked.parts, run.info) for own in measures]
