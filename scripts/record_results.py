"""Copies measured results into the docs and the app: python scripts/record_results.py DIR

DIR holds the folders that the commands in docs/results.md write. The figures of one that it lacks stay as they are.
"""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core import find_runs
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports import tables
from cpl_core.analysis.reports.factors import factor_tables
from cpl_core.analysis.reports.report import Report, condition_titles
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.common.locations import APP, MEASURED
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs import comparison as stored
from cpl_core.runs.comparison import Comparison, is_comparison

README = APP.parent / "README.md"
DOCS = APP.parent / "docs" / "results.md"
_HEADLINE = ("upl-euclidean", "hard-linear", "hard-semicircular", "spaced-linear", "regression")
_MARKS = {"better": " *", "worse": " †"}


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype("str").to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n".replace("*", r"\*") for row in rows)


def _figures(table: pd.DataFrame, column: str, metric: str, verdicts: str = "") -> list[str]:
    marks = table.get(verdicts, pd.Series("", table.index))
    return [
        tables.figure_text(value, metric) + _MARKS.get(word, "")
        for value, word in zip(table[column], marks, strict=True)
    ]


def _intervals(table: pd.DataFrame) -> list[str]:
    rows = table[["difference", "ci_low", "ci_high"]].to_numpy()
    return [
        tables.interval_text(row, "mae") + _MARKS.get(word, "")
        for row, word in zip(rows, table["verdict"], strict=True)
    ]


def _effects(report: Report, metric: str) -> pd.DataFrame:
    text = tables.factors_text(next(factor_tables(Report(report.runs, metric=metric))).table, metric)
    return text.rename(columns={f"Δ {MEASURES[metric].title} [95% CI]": "Difference [95% CI]"})


def study_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """By the marker that each follows in the docs."""
    report, name = Report(find_runs(folder)[0]), folder.name
    if len(report.run_scores) != 1:
        sys.exit(f"{folder} has finished runs on {len(report.run_scores)} data sets, and needs exactly one.")
    (result,) = report.results()
    table = result.table
    if beside := result.raters:
        effects = [_effects(report, metric).query("Factor == 'Ratings'") for metric in ("mae", "rps")]
        rows = [
            [metric, *own.iloc[0, [4, 2, 5, 6]]] for metric, own in zip(("MAE", "RPS"), effects, strict=True)
        ]
        columns = ["Metric", "From all ratings", "From the median", "Difference [95% CI]", "The median is"]
        return {f"{name} ratings": pd.DataFrame(rows, columns=columns), f"{name} rater": beside.text()}
    if table["setting"].any():
        return {name: _effects(report, "mae")}
    table = table.drop(CONSTANT, errors="ignore")
    text = {
        "Method": table.index.map(method_title),
        "MAE": _figures(table, "mae", "mae"),
        "Δ MAE [95% CI]": _intervals(table),
        "Accuracy %": _figures(table, "accuracy", "accuracy", "accuracy_verdict"),
        "Far misses %": _figures(table, "far_misses", "far_misses", "far_misses_verdict"),
        "By the median": _figures(table, "median_far_misses", "far_misses", "median_far_misses_verdict"),
        "One peak %": _figures(table, "unimodal", "unimodal"),
    }
    whole = pd.DataFrame(text, table.index)
    return {name: whole, f"{name} headline": whole[whole.index.isin(_HEADLINE)].iloc[:, :5]}


def methods_table() -> pd.DataFrame:
    """From the comparisons that the app shows."""
    classic, wine, leaves = (Comparison(MEASURED / name) for name in ("classic", "wine", "bracol-frozen"))
    each, on_wine, on_leaves = (Report().results(own) for own in (classic, wine, leaves))
    words, pooled = pd.concat([own.table["verdict"] for own in each], axis=1), Report().pooled(classic)
    assert pooled
    columns = {
        f"{len(each)} tables, pooled: Δ MAE [95% CI]": pd.Series(_intervals(pooled[1]), pooled[1].index)
    }
    for title, word in (("Better on", "better"), ("Worse on", "worse")):
        columns[title] = words.eq(word).sum(axis=1).drop(classic.info.control).astype("str")
    for title, (own,) in (("Red wine: MAE", on_wine), ("Coffee leaves: MAE", on_leaves)):
        columns[title] = pd.Series(_figures(own.table, "mae", "mae", "verdict"), own.table.index)
    text = pd.DataFrame(columns).loc[pooled[1].index].fillna("")
    return text.rename(index=method_title).reset_index(names="Method")


def gains_table(comparison: Comparison) -> pd.DataFrame:
    scores = comparison_scores(comparison)
    return tables.gains_text(rankings.gains(scores, "control"), condition_titles(comparison, scores))


def _anonymous(answers: Mapping[str, np.ndarray], names: np.ndarray) -> dict[str, np.ndarray]:
    renamed = {**answers, "rows": names[answers["rows"]], "units": names[answers["units"]]}
    return {name: own[np.argsort(renamed["rows"])] for name, own in renamed.items()}


def ship(name: str, comparison: Comparison) -> None:
    """The samples get new numbers at random, so that no label can be traced to its row. The notes hold paths."""
    (folder := MEASURED / name).mkdir(parents=True, exist_ok=True)
    described = comparison.info.model_dump_json(indent=1, exclude={"data": {"__all__": {"notes"}}})
    (folder / stored.INFO).write_text(f"{described}\n", "utf-8")
    comparison.scores.drop(columns="settings").to_csv(
        folder / stored.SCORES, index=False, float_format="%.6g"
    )
    names = {
        data: np.random.default_rng().permutation(own.samples) for data, own in comparison.info.data.items()
    }
    answers = {
        key: _anonymous(own, names[key[0]]) for key, own in stored.read_answers(comparison.path).items()
    }
    (folder / stored.ANSWERS).write_bytes(stored.answers_bytes(answers))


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
            if len((shipped := Comparison(MEASURED / path.name)).info.conditions) > 1:
                blocks[path.name] = gains_table(shipped)
        else:
            blocks |= study_tables(path)
    if any(map(is_comparison, folder.iterdir())):
        blocks["methods"] = methods_table()
    if "knees" in blocks:
        blocks["knees"].to_csv(MEASURED / "knees.csv")
    for page in (DOCS, README):
        rewrite(page, blocks)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
