"""Copies measured results into the docs and the app: python scripts/record_results.py DIR

DIR holds the folders that the commands in docs/results.md write. The figures of one that it lacks stay as they are.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from cpl_core import find_runs
from cpl_core.analysis import comparisons, tables
from cpl_core.analysis.reports import Report, condition_titles
from cpl_core.analysis.scores import comparison_scores
from cpl_core.locations import APP, MEASURED
from cpl_core.methods.catalog import BEST_CPL, RIVALS, method_title
from cpl_core.runs.comparison import INFO, SCORES, Comparison, is_comparison

DOCS = APP.parent / "docs" / "results.md"
# The lowest test MAE of any method in ayrna/tocuco, over 30 splits of its own.
RECORDS = {"era": 1.238, "esl": 0.302, "swd": 0.455, "eucalyptus": 0.380, "newthyroid": 0.027, "tae": 0.517}
RECORDS |= {"balance-scale": 0.026}


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype("str").to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n".replace("*", r"\*") for row in rows)


def study_table(folder: Path) -> pd.DataFrame:
    data_sets = list(Report(find_runs(folder)[0]).sections())
    if len(data_sets) != 1:
        sys.exit(
            f"{folder} has finished runs on {len(data_sets)} data sets, and its table needs exactly one."
        )
    return data_sets[0].table.drop(columns=["n", "Class MAE", "RPS", "Holm's p"], errors="ignore")


def _by_data_set(comparison: Comparison) -> pd.DataFrame:
    scores = comparisons.with_chosen(comparison.scores)
    shown = [BEST_CPL, comparison.info.control, *RIVALS]
    means = scores.pivot_table("mae", "data", "method")[shown].rename(columns=method_title)
    means["Published record"] = means.index.map(RECORDS)
    text = means.map(lambda mae: tables.figure_text(mae, "mae"))
    text.insert(0, "Rows", [f"{comparison.info.data[name].samples:,}" for name in text.index])
    return text.rename_axis("Table").reset_index()


def comparison_tables(name: str, comparison: Comparison) -> dict[str, pd.DataFrame]:
    """By the marker that each follows in the docs."""
    info, scores = comparison.info, comparison_scores(comparison)
    if len(info.conditions) > 1:
        titles = condition_titles(comparison, scores)
        return {
            f"{name} {against}": tables.gains_text(comparisons.gains(scores, info.folds, against), titles)
            for against in comparisons.AGAINST
        }
    if len(info.data) > 1:
        return {
            name: _by_data_set(comparison),
            f"{name} ranks": tables.ranks_text(comparisons.ranked_methods(scores)),
        }
    ((_, table),) = Report(compared=[comparison]).judged(comparison)
    return {name: tables.differences_text(table).drop(columns=["Holm's p", "Kappa"])}


def ship(name: str, comparison: Comparison) -> None:
    """Only the scores: the predictions hold other people's labels, and the notes hold paths."""
    (MEASURED / name).mkdir(parents=True, exist_ok=True)
    described = comparison.info.model_dump_json(indent=1, exclude={"data": {"__all__": {"notes"}}})
    (MEASURED / name / INFO).write_text(f"{described}\n", "utf-8")
    comparison.scores.drop(columns="settings").to_csv(
        MEASURED / name / SCORES, index=False, float_format="%.6g"
    )


def main(folder: Path) -> None:
    text, blocks = DOCS.read_text("utf-8"), dict[str, pd.DataFrame]()
    for path in filter(Path.is_dir, folder.iterdir()):
        if is_comparison(path):
            ship(path.name, Comparison(path))
            blocks |= comparison_tables(path.name, Comparison(MEASURED / path.name))
        else:
            blocks[path.name] = study_table(path)
    for marker, table in blocks.items():
        before, found, after = text.partition(f"<!-- {marker} -->\n")
        if found:
            text = before + found + markdown(table) + re.sub(r"\A(\|.*\n)*", "", after)
    DOCS.write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
