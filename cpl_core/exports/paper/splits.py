"""Which sample was in which part, for each seed and fold. It holds ids, and no grade or input."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.reports.report import Report
from cpl_core.common.errors import UserError
from cpl_core.data.splits import PARTS, UNUSED
from cpl_core.exports.paper.repeating import counted_runs
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.private_paths import short_paths
from cpl_core.runs.reader import Run

# From a run to every sample's id and (n,) part, by reading its data again. It raises UserError where it cannot.
SplitReader = Callable[[Run], tuple[Sequence[str], np.ndarray]]
_COLUMNS = ["data", "setting", "seed", "fold", "id", "part"]
# Besides the seed and the fold, these choose the samples of a part.
_SPLITTING = ("category", "folds", "val_share", "test_share", "train_size", "hide_class")


class Splits(NamedTuple):
    table: pd.DataFrame
    # The data sets of which it lacks samples, each with the reason.
    gaps: dict[str, str]


def _distinct(runs: Sequence[Run]) -> Iterator[tuple[Run, str]]:
    """One run of each split, with the settings that tell it from another of its seed and fold."""
    chosen = [{name: run.choices.get(name) for name in _SPLITTING} for run in runs]
    varying = [name for name in _SPLITTING if len({own[name] for own in chosen}) > 1]
    found = {}
    for run, own in sorted(zip(runs, chosen, strict=True), key=lambda pair: len(pair[0].tracked.rows)):
        setting = ", ".join(f"{name} {own[name]}" for name in varying if own[name] is not None)
        found[setting, run.info.seed, run.choices.get("fold") or 0, run.info.data.split_key] = run
    return ((found[key], key[0]) for key in sorted(found))


def _folds(comparison: Comparison) -> pd.DataFrame:
    """A row for each sample and repeat, in the fold that tests it. In every other fold it trains or validates."""
    rows = comparison.predictions
    rows = rows[rows["condition"] == PLAIN]
    rows = rows[rows["method"] == rows.groupby(["data", "repeat", "fold"])["method"].transform("first")]
    # The apostrophe is the one that a spreadsheet needs, and is added again.
    ids = short_paths(rows["id"].str.replace(r"^'(?=\s*[=+\-@])", "", regex=True).tolist())
    return rows.assign(seed=rows["repeat"] + comparison.info.seed, id=ids, part="test")


def report_splits(report: Report, read_split: SplitReader | None = None) -> Splits:
    """A run stores only its tracked samples. Without the data, those are all that can be listed."""
    blocks, gaps = [], dict[str, str]()
    for comparison in report.compared:
        try:
            blocks.append(_folds(comparison))
        except UserError as error:
            gaps |= dict.fromkeys(comparison.info.data, str(error))
    for data, runs in counted_runs(report).items():
        for run, setting in _distinct(runs):
            ids: Sequence[str] = run.tracked.texts.ids
            parts = run.tracked.parts
            if len(ids) < sum(run.info.samples.values()) and data not in gaps:
                try:
                    if read_split is None:
                        raise UserError("Its data was not read again.")
                    ids, parts = read_split(run)
                except UserError as error:
                    gaps[data] = str(error)
            naming = {
                "data": data,
                "setting": setting,
                "seed": run.info.seed,
                "fold": run.choices.get("fold"),
            }
            named = np.where(parts == UNUSED, "unused", np.array(PARTS)[parts])
            blocks.append(pd.DataFrame(naming | {"id": short_paths(ids), "part": named}))
    table = pd.concat(blocks or [pd.DataFrame()], ignore_index=True).reindex(columns=_COLUMNS)
    return Splits(table.astype({"fold": "Int64"}), gaps)
