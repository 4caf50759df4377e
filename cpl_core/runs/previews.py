"""What a run keeps of its tracked samples for people to look at: ids, cells and thumbnails."""

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.kinds import kind_of
from cpl_core.data.previews import KEPT_COLUMNS
from cpl_core.runs.schema import SampleTexts, Tracked


def describe_samples(
    rows: np.ndarray,
    labels: np.ndarray,
    parts: np.ndarray,
    ids: pd.Series,
    shown: Inputs | None,
) -> Tracked:
    """`rows` picks the tracked samples; the other arguments cover all samples."""
    texts = SampleTexts(ids=ids.iloc[rows].astype("str").tolist())
    thumbnails = None if shown is None else kind_of(shown).preview(shown, rows, texts)
    return Tracked(rows, labels[rows], parts[rows], texts, thumbnails)


def add_other_columns(tracked: Tracked, samples: Samples) -> bool:
    """Those of the user's table that it does not show yet, the inputs last. Returns whether there were any."""
    table, texts = samples.table, tracked.texts
    if table is samples.inputs:
        return False
    inputs = set(samples.inputs.columns if isinstance(samples.inputs, pd.DataFrame) else ())
    names = sorted((name for name in table.columns if name not in texts.columns), key=inputs.__contains__)
    if names := names[: KEPT_COLUMNS - len(texts.columns)]:
        texts.add_columns(table[names].iloc[tracked.rows])
    return bool(names)
