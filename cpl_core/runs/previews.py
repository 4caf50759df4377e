"""What a run keeps of its tracked samples for people to look at: ids, cells and thumbnails."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.data.kinds import kind_of
from cpl_core.data.previews import KEPT_COLUMNS
from cpl_core.data.samples import Inputs, Samples
from cpl_core.runs import schema
from cpl_core.runs.files import write_bytes
from cpl_core.runs.migrations import holds_every_column
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import SampleTexts, Tracked


def describe_samples(
    rows: np.ndarray, labels: np.ndarray, parts: np.ndarray, ids: pd.Series, shown: Inputs | None
) -> Tracked:
    """`rows` picks the tracked samples; the other arguments cover all samples."""
    texts = SampleTexts(ids=ids.iloc[rows].astype("str").tolist(), id_column=str(ids.name or ""))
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


def renew_columns(folder: Path, show_columns: Sequence[str], tracked: Callable[[], Tracked]) -> None:
    """A finished run gets the columns that are asked for now, and loses any others, with no training."""
    run = Run(folder)
    shown = run.info.data.spec.get("show_columns", [])
    if shown == list(show_columns) and not holds_every_column(run.tracked):
        return
    if np.array_equal((now := tracked()).rows, run.tracked.rows):
        # The thumbnails stay as they are.
        texts = now.texts.model_copy(update={"tile": run.tracked.texts.tile})
        write_bytes(folder / schema.SAMPLE_TEXTS, texts.model_dump_json().encode())
        described = json.loads((folder / schema.INFO).read_bytes())
        spec = described["data"].setdefault("spec", {})
        if spec.pop("show_columns", []) != list(show_columns):
            spec |= {"show_columns": list(show_columns)} if show_columns else {}
            write_bytes(folder / schema.INFO, json.dumps(described, indent=1).encode())
