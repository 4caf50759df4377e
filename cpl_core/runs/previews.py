"""What a run keeps of its tracked samples for people to look at: ids, cells and thumbnails."""

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Inputs
from cpl_core.data.kinds import kind_of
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
