"""What is shown of one run: a bounded choice of its snapshots and samples, ready to draw."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cpl_core.analysis.confidence.ranges import USUAL_COVERAGE, RangeOptions, fit_ranges, samples_needed
from cpl_core.analysis.geometry.order import MOST_SAMPLES, NEIGHBOURS, at_most, squared_distances
from cpl_core.analysis.geometry.proxies import unit_rows
from cpl_core.analysis.geometry.samples import measures_at
from cpl_core.analysis.metrics import count_peaks, kl_divergence, second_peaks
from cpl_core.analysis.raters.thresholds import RatersOfRun, raters_of
from cpl_core.analysis.scores.grouping import code_versions, differing_choices
from cpl_core.common.errors import UserError
from cpl_core.data.hardships import hidden_label
from cpl_core.data.ratings import Ratings, joined_truth
from cpl_core.data.splits import TRAIN, VAL
from cpl_core.projections.depth import depth_view
from cpl_core.projections.linear import Plane, linear_view
from cpl_core.projections.umap_cache import DEFAULT_UMAP, UmapSettings, umap_view
from cpl_core.runs.calibration import LabelledPredictions, read_calibration
from cpl_core.runs.explanations import Explanations, read_explanations
from cpl_core.runs.layers import Layers
from cpl_core.runs.reader import Run, UnreadableRun
from cpl_core.runs.schema import Measures, Tracked

MAX_SNAPSHOTS = 64
# Snapshots × samples × classes. Past this, fewer snapshots are shown, so that a page stays light.
_MAX_PROBABILITIES = 4_000_000
_FEWEST_SNAPSHOTS = 6
# A probability travels as -log(p) in steps of 1 / LOG_STEPS, which keeps small ones exact to 0.03%.
LOG_STEPS = 2048
# A second peak that is higher than this is easy to see among the bars.
CLEAR_PEAK = 0.1
UMAP_ARRAYS = ("umap_points", "umap_proxies", "umap_trustworthiness")
# A depth this near to a layer is named after it alone, as in the player.
_NEARLY = 0.02


@dataclass(frozen=True)
class RunView:
    """`arrays` holds, for the T shown snapshots:

    points (T, N, 3), proxies (T, K, 3), shares (T, 2, 2), p (T, N, K), q (T, K, K), and predicted, peaks,
    peak_kind, width and kl (T, N). Where the run has them: u (K, K), regions (T, G, G), region_frame (T, 3, 2),
    umap_points (T, N, 2), umap_proxies (T, K, 2) and umap_trustworthiness (T,). p, q and u are in log steps.
    With the best epoch comes nearest (N, 5).
    """

    run: Run
    indices: list[int]
    arrays: dict[str, np.ndarray]
    measures: list[Measures]
    # The tracked samples, then any that were only predicted.
    samples: tuple[Tracked, ...]
    dim: int
    # (2, 2): the corners that Lock axes keeps, where this holds only some of the player's snapshots.
    locked: np.ndarray | None = None
    # These two are of the best epoch, and None or empty where that is not among the snapshots.
    layers: Layers | None = None
    explanations: Explanations = field(default_factory=dict)
    # The layer that the points are of, if they are not the features.
    layer: str = ""
    # Of the shown snapshots. None where each sample has one label.
    raters: RatersOfRun | None = None

    @property
    def epochs(self) -> list[float]:
        return [self.run.epochs[index] for index in self.indices]

    @property
    def hidden_class(self) -> int | None:
        """The class that training never saw."""
        return hidden_label(self.run.info.classes, self.run.info.settings.get("hide_class"))

    def column(self, name: str) -> np.ndarray:
        """(N,): the samples' rows, labels or parts."""
        return np.concatenate([getattr(block, name) for block in self.samples])

    @property
    def ratings(self) -> Ratings:
        """What the N samples are scored against. A label is one rating."""
        return Ratings.of(joined_truth([Ratings.of(block.truth) for block in self.samples]))

    @property
    def votes(self) -> np.ndarray:
        """(N, K): how many raters gave each grade. All 0 for a sample that has only a label."""
        is_rated = np.concatenate([np.full(len(block.rows), bool(block.ratings)) for block in self.samples])
        return self.ratings.votes(len(self.run.info.classes)) * is_rated[:, None]

    def key_of(self, row: int) -> str:
        """A sample has the same key in every run on the same data."""
        return f"{self.run.info.data.fingerprint[:8]}.{row}"

    @property
    def keys(self) -> list[str]:
        return list(map(self.key_of, self.column("rows").tolist()))

    def at_depth(self, depth: float) -> Self:
        """Of a view of the best epoch alone: its points between the input, at 0, and the features, at 1."""
        if self.layers is None or depth >= 1:
            return self
        low, share = divmod(depth * (len(self.layers.names) - 1), 1)
        stacks = {name: self.layers.arrays[name] for name in ("points", "proxies")}
        between = {
            name: own[[int(low)]] + share * (own[int(low) + 1] - own[int(low)])
            for name, own in stacks.items()
        }
        both = np.concatenate(list(stacks.values()), axis=1)
        corners = np.stack([both.min(axis=(0, 1)), both.max(axis=(0, 1))])
        names = self.layers.names[int(low + share + _NEARLY) : math.ceil(low + share - _NEARLY) + 1]
        return replace(self, arrays=self.arrays | between, locked=corners, layer=" → ".join(names))

    def without_named_raters(self) -> Self:
        """With only their confusion, and not each one's name and thresholds."""
        raters = self.raters and replace(self.raters, names=[], thresholds=self.raters.thresholds[:, :0])
        return replace(self, raters=raters)

    def without_arrays(self, *names: str) -> Self:
        return replace(self, arrays={name: array for name, array in self.arrays.items() if name not in names})

    @property
    def shows_proxies(self) -> bool:
        """Or else class means."""
        return self.run.info.has_proxies and not self.layer

    def picture(self, view: str) -> tuple[np.ndarray, np.ndarray]:
        """Points (T, N, 2) and proxies (T, K, 2) in the linear or the UMAP view."""
        prefix = "umap_" if view == "umap" else ""
        if f"{prefix}points" not in self.arrays:
            raise UserError(
                f"{self.run.title} has no UMAP view yet. Compute it with cpl umap, or in the app."
            )
        return self.arrays[f"{prefix}points"][..., :2], self.arrays[f"{prefix}proxies"][..., :2]


def in_log_steps(probabilities: np.ndarray) -> np.ndarray:
    steps = -LOG_STEPS * np.log(np.maximum(probabilities, 1e-30))
    return np.rint(steps.clip(0, 2**16 - 1)).astype(np.uint16)


def sample_arrays(p: np.ndarray, predicted: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """What is shown of n samples, from their (n, K) P and the (n, K) rows of Q that they aim at."""
    peaks = count_peaks(p)
    return {
        "p": in_log_steps(p),
        "predicted": predicted.astype(np.uint8),
        "peaks": peaks.astype(np.uint8),
        "peak_kind": (peaks > 1).astype(np.uint8) + (second_peaks(p) > CLEAR_PEAK),
        "kl": kl_divergence(targets, p).astype(np.float32),
    }


def range_widths(
    run: Run, index: int, stored: Mapping[str, np.ndarray], p: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """(n,): the grades in the usual range, at the snapshot that `stored` is of. All K, if too few samples calibrate.

    At the best epoch it is the range that the run predicts. Elsewhere the tracked validation samples set it.
    """
    fitted = None
    if index == run.progress.best:
        with suppress(UnreadableRun):
            fitted = (calibration := read_calibration(run.path)) and calibration.fitted
    if not fitted:
        tracked = run.tracked
        fitted = LabelledPredictions(stored["p"], stored["predicted"], tracked.truth).rows(
            tracked.parts == VAL
        )
    if len(fitted) < samples_needed(USUAL_COVERAGE):
        return np.full(len(p), p.shape[1], np.uint8)
    return fit_ranges(fitted, RangeOptions()).widths(p, predicted).astype(np.uint8)


def shown_indices(run: Run) -> list[int]:
    """Evenly thinned snapshots. The first, the best and the last are always among them."""
    per_snapshot = (len(run.tracked.rows) + len(run.info.classes)) * len(run.info.classes)
    room = min(MAX_SNAPSHOTS, max(_FEWEST_SNAPSHOTS, _MAX_PROBABILITIES // per_snapshot))
    if len(run.epochs) <= room:
        return list(range(len(run.epochs)))
    spread = np.rint(np.linspace(0, len(run.epochs) - 1, room - 1)).astype(int).tolist()
    return sorted({*spread, run.progress.best or 0})


def _regions(run: Run, index: int, plane: Plane) -> dict[str, np.ndarray]:
    """Where the recorded square of decision regions lies in the plane: its corner and its two sides."""
    stored = run.arrays(index, ["regions", "region_box", "features"])
    left, bottom, side = stored["region_box"]
    square = np.array([[left, bottom], [side, 0], [0, side]], np.float32)
    if run.info.similarity == "cosine":
        # Its regions are wedges, which look the same at any scale.
        square /= np.median(np.linalg.norm(stored["features"], axis=1)) or 1
    return {"regions": stored["regions"], "region_frame": square @ plane.axes[:, :2]}


def nearest_graded(run: Run, new_features: np.ndarray | None = None) -> np.ndarray:
    """(n, up to 5): for the tracked samples or for new ones, the places of the nearest tracked training samples."""
    features = run.arrays(run.progress.best or 0, ["features"])["features"]
    graded = at_most(np.flatnonzero(run.tracked.parts == TRAIN), MOST_SAMPLES)
    asked = features if new_features is None else new_features
    if len(graded) < 2:
        return np.zeros((len(asked), 0), np.int32)
    compared = unit_rows if run.info.similarity == "cosine" else np.asarray
    squares = squared_distances(compared(asked), compared(features[graded]))
    if new_features is None:
        squares[graded, np.arange(len(graded))] = np.inf
    count = min(NEIGHBOURS, len(graded) - 1)
    nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(squares, nearest, 1).argsort(axis=1)
    return graded[np.take_along_axis(nearest, order, 1)].astype(np.int32)


def run_view(run: Run, umap: UmapSettings = DEFAULT_UMAP, indices: Sequence[int] | None = None) -> RunView:
    if not run.epochs:
        raise UserError(f"{run.title} has no snapshot yet. Wait for its training, or start it again.")
    indices = list(indices or shown_indices(run))
    shapes, planes = run.shapes(0), linear_view(run, indices)
    frames = []
    for index, plane in zip(indices, planes, strict=True):
        stored = run.arrays(index, ["p", "predicted", "q"])
        frames.append(
            {"points": plane.points, "proxies": plane.proxies}
            | {"shares": plane.shares, "q": in_log_steps(stored["q"])}
            | sample_arrays(stored["p"], stored["predicted"], stored["q"][run.tracked.labels])
            | {"width": range_widths(run, index, stored, stored["p"], stored["predicted"])}
            | (_regions(run, index, plane) if "regions" in shapes else {})
        )
    arrays = {name: np.stack([frame[name] for frame in frames]) for name in frames[0]}
    if "u" in shapes:
        arrays["u"] = in_log_steps(run.arrays(0, ["u"])["u"])
    arrays |= {f"umap_{name}": array[indices] for name, array in umap_view(run, umap).items()}
    measures, dim = measures_at(run, indices), shapes["features"][1]
    view = RunView(run, indices, arrays, measures, (run.tracked,), dim, raters=raters_of(run, indices))
    if (best := run.progress.best) is None or best not in indices:
        return view
    arrays["nearest"] = nearest_graded(run)
    # Both can be made again, so a damaged file does not keep the run from playing.
    with suppress(UnreadableRun):
        view = replace(view, layers=depth_view(run, planes[indices.index(best)]))
    with suppress(UnreadableRun):
        view = replace(view, explanations=read_explanations(run.path))
    return view


def panel_notes(runs: Sequence[Run]) -> list[str]:
    """For each run, the few settings that tell it from another of the same title."""
    notes = []
    for run, version in zip(runs, code_versions(runs), strict=True):
        namesakes = [other for other in runs if other.title == run.title and other.path != run.path]
        names = differing_choices([run, *namesakes])[:2]
        words = [f"{name} {run.choices[name]}" for name in names if name in run.choices]
        told = ", ".join(filter(None, [*words, version]))
        notes.append(told or (run.path.parent.name if namesakes else ""))
    return notes


def run_names(runs: Sequence[Run]) -> list[str]:
    """Each run's title, with that note."""
    return [
        ", ".join(filter(None, [run.title, note])) for run, note in zip(runs, panel_notes(runs), strict=True)
    ]
