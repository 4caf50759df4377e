"""All that a verdict can be about: the metrics of the predictions, and the geometry of the kept epoch."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from cpl_core.analysis.geometry.samples import (
    GEOMETRY,
    GEOMETRY_NAMES,
    TRAINING,
    measure_geometry,
    measure_title,
)
from cpl_core.analysis.metrics import METRICS, Metric
from cpl_core.analysis.scores.answers import Influences
from cpl_core.data.splits import TRAIN
from cpl_core.runs.reader import Run

MEASURES = METRICS | {
    name: Metric(measure_title(name), 1, 3, bool(GEOMETRY[name.removeprefix(TRAINING)].higher_is_better))
    for name in GEOMETRY_NAMES
}
BLOCKS = 12


def verdict_word(gap: float, measure: str) -> str:
    """For a difference that is more than noise. Some of the geometry has no better direction."""
    if measure in METRICS or (measure in GEOMETRY and GEOMETRY[measure].higher_is_better is not None):
        return "better" if (gap > 0) == MEASURES[measure].higher_is_better else "worse"
    return "higher" if gap > 0 else "lower"


@lru_cache(maxsize=1024)
def geometry_influences(run: Run, measure: str) -> Influences | None:
    """By the jackknife: blocks of the tracked samples are left out in turn, and each block stands as one sample."""
    if measure == "q_peak" or run.progress.best is None:
        return None
    tracked, features = run.tracked, run.arrays(run.progress.best, ["features"])["features"]
    is_measured = (tracked.parts == TRAIN) == measure.startswith(TRAINING)
    # Neighbouring rows are often one person's, so they share a block.
    blocks, found = tracked.rows // 4 % BLOCKS, []
    for block in range(BLOCKS):
        rest = is_measured & (blocks != block)
        others = replace(tracked, labels=tracked.labels[rest], parts=tracked.parts[rest])
        found.append(measure_geometry(features[rest], others, run.info.similarity == "cosine")[measure])
    values, names = np.array(found, float), np.arange(BLOCKS)
    if np.isnan(values).any():
        return None
    return Influences(names, names, (BLOCKS - 1) * (values.mean() - values), 0)
