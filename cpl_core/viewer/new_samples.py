"""Newly predicted samples, placed in a run's best snapshot."""

from dataclasses import replace

import numpy as np

from cpl_core.analysis.snapshots import Outputs
from cpl_core.data.splits import PARTS
from cpl_core.projections.linear import linear_view
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import SampleTexts, Tracked
from cpl_core.viewer.views import UMAP_ARRAYS, RunView, nearest_graded, range_widths, run_view, sample_arrays

MAX_NEW_SAMPLES = 500
# The player knows a new sample by this part, which no split has.
NEW_PART = len(PARTS)
_BY_SAMPLE = ("points", "p", "predicted", "peaks", "peak_kind", "kl", "width")


def view_with_new_samples(
    run: Run, new_samples: Tracked, outputs: Outputs, are_graded: bool = False
) -> RunView:
    """Where a new sample has no true class, its predicted one stands in."""
    best, labels = run.progress.best or 0, new_samples.labels if are_graded else outputs.predicted
    view, (plane,) = run_view(run, indices=[best]), linear_view(run, [best])
    stored = run.arrays(best, ["p", "predicted", "q"])
    added = sample_arrays(outputs.p, outputs.predicted, stored["q"][labels])
    added["width"] = range_widths(run, best, stored, outputs.p, outputs.predicted)
    added["points"] = plane.place(outputs.features, run.info.similarity == "cosine")
    arrays = view.without_arrays(*UMAP_ARRAYS).arrays
    arrays |= {name: np.concatenate([arrays[name], array[None]], axis=1) for name, array in added.items()}
    arrays["nearest"] = np.vstack([arrays["nearest"], nearest_graded(run, outputs.features)])
    count = len(new_samples.rows)
    new_samples = replace(
        new_samples, rows=-1 - np.arange(count), labels=labels, parts=np.full(count, NEW_PART)
    )
    return replace(view, arrays=arrays, samples=(run.tracked, new_samples), layers=None)


def without_tracked(view: RunView) -> RunView:
    """Only the new samples of such a view, among the run's proxies."""
    tracked, new_samples = view.samples
    nobody = Tracked(tracked.rows[:0], tracked.labels[:0], tracked.parts[:0], SampleTexts(ids=[]))
    arrays = {
        name: array[:, len(tracked.rows) :] if name in _BY_SAMPLE else array
        for name, array in view.arrays.items()
        if name != "nearest"
    }
    # Whoever gets such a page is not told who the run's raters were.
    return replace(view, arrays=arrays, samples=(nobody, new_samples), explanations={}).without_named_raters()
