"""Copies measured results into the docs and the app: python scripts/record_results.py DIR

DIR holds the folders that the commands in docs/results.md write. The figures of one that it lacks stay as they are.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from cpl_core import find_runs
from cpl_core.analysis import comparisons, tables
from cpl_core.analysis.reports import Report, condition_titles
from cpl_core.analysis.scores import comparison_scores
from cpl_core.locations import APP, MEASURED
from cpl_core.methods.catalog import OWN_LINES, method_title
from cpl_core.runs.comparison import INFO, SCORES, Comparison, is_comparison

README = APP.parent / "README.md"
DOCS = APP.parent / "docs" / "results.md"
# The lowest test MAE of any method in ayrna/tocuco, over 30 splits of its own.
RECORDS = {"era": 1.238, "esl": 0.302, "swd": 0.455, "eucalyptus": 0.380, "newthyroid": 0.027, "tae": 0.517}
RECORDS |= {"balance-scale": 0.026}
HEADLINE_METHODS = (
    "hard-linear",
    *OWN_LINES,
    "regression",
    "poes",
    "copoc",
    "rank-n-contrast",
    "gradient-boosting",
)


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype("str").to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n".replace("*", r"\*") for row in rows)


def study_table(folder: Path) -> pd.DataFrame:
    data_sets = list(Report(find_runs(folder)[0]).sections())
    if len(data_sets) != 1:
        sys.exit(
            f"{folder} has finished runs on {len(data_sets)} data sets, and its table needs exactly one."
        )
    table = data_sets[0].table
    text = table[["Method", "Accuracy %", "MAE", "Unimodal %"]].replace(" ± .*", "", regex=True)
    if table["n"].max() > 1:
        text.insert(3, "SD of the MAE", table["MAE"].str.partition(" ± ")[2])
        text["Verdict"] = table.get("Verdict", "")
    return text


def _by_data_set(comparison: Comparison) -> pd.DataFrame:
    shown = [comparison.info.control, "hard-linear", *OWN_LINES, "regression", "gradient-boosting"]
    means = comparison.scores.pivot_table("mae", "data", "method")[shown].rename(columns=method_title)
    means["Published record"] = means.index.map(RECORDS)
    text = means.map(lambda mae: tables.figure_text(mae, "mae"))
    text.insert(0, "Rows", [f"{comparison.info.data[name].samples:,}" for name in text.index])
    return text.rename_axis("Table").reset_index()


def _verdict_counts(judged: Iterable[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """For each method, on how many data sets it is better than the control, and on how many worse."""
    words = pd.concat([table["verdict"] for _, table in judged], axis=1)
    return pd.DataFrame({word: words.eq(word).sum(axis=1) for word in ("better", "worse")})


def methods_table(methods: Sequence[str] = ()) -> pd.DataFrame:
    """From the scores that the app shows: the control and these methods, or all of them by their mean rank."""
    classic, wine, leaves = (Comparison(MEASURED / name) for name in ("classic", "wine", "bracol-frozen"))
    judged = [list(Report(compared=[own]).judged(own)) for own in (classic, wine, leaves)]
    ranks, counts = comparisons.ranked_methods(classic.scores), _verdict_counts(chain(*judged))
    on_wine, on_leaves, sets = judged[1][0][1], judged[2][0][1], sum(map(len, judged))
    columns = {
        f"{len(ranks)} small tables: mean rank of {ranks.shape[1]}": ranks.mean().map("{:.1f}".format),
        "Red wine: MAE": on_wine["mae"].map(tables.figure_text, metric="mae"),
        "Coffee leaves: MAE": on_leaves["mae"].map(tables.figure_text, metric="mae"),
        "Coffee leaves: one peak, %": on_leaves["unimodal"].map(tables.figure_text, metric="unimodal"),
        f"Wins, of {sets}": counts["better"].drop(classic.info.control).astype("str"),
        f"Losses, of {sets}": counts["worse"].drop(classic.info.control).astype("str"),
    }
    order = [classic.info.control, *methods] if methods else ranks.mean().sort_values(kind="stable").index
    text = pd.DataFrame(columns).loc[order].fillna("")
    return text.rename(index=method_title).reset_index(names="Method")


def comparison_tables(name: str, comparison: Comparison) -> dict[str, pd.DataFrame]:
    """By the marker that each follows in the docs."""
    info, scores = comparison.info, comparison_scores(comparison)
    if len(info.conditions) > 1:
        titles = condition_titles(comparison, scores)
        return {
            f"{name} {against}": tables.gains_text(comparisons.gains(scores, info.folds, against), titles)
            for against in comparisons.AGAINST
        }
    return {name: _by_data_set(comparison)} if len(info.data) > 1 else {}


def ship(name: str, comparison: Comparison) -> None:
    """Only the scores: the predictions hold other people's labels, and the notes hold paths."""
    (MEASURED / name).mkdir(parents=True, exist_ok=True)
    described = comparison.info.model_dump_json(indent=1, exclude={"data": {"__all__": {"notes"}}})
    (MEASURED / name / INFO).write_text(f"{described}\n", "utf-8")
    comparison.scores.drop(columns="settings").to_csv(
        MEASURED / name / SCORES, index=False, float_format="%.6g"
    )


def rewrite(page: Path, blocks: dict[str, pd.DataFrame]) -> None:
    text = page.read_text("utf-8")
    for marker, table in blocks.items():
        before, found, after = text.partition(f"<!-- {marker} -->\n")
        if found:
            text = before + found + markdown(table) + re.sub(r"\A(\|.*\n)*", "", after)
    page.write_text(text, "utf-8")


def main(folder: Path) -> None:
    blocks = dict[str, pd.DataFrame]()
    for path in filter(Path.is_dir, folder.iterdir()):
        if is_comparison(path):
            ship(path.name, Comparison(path))
            blocks |= comparison_tables(path.name, Comparison(MEASURED / path.name))
        else:
            blocks[path.name] = study_table(path)
    rewrite(DOCS, blocks)
    if any(map(is_comparison, folder.iterdir())):
        rewrite(DOCS, {"methods": methods_table()})
        rewrite(README, {"headline": methods_table(HEADLINE_METHODS)})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
