"""Judged scores, ranks and gains as tables of text."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.significance import LEVEL
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS
from cpl_core.analysis.scores.levels import factor_title, named_levels, rows_of
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.methods.catalog import method_title

_MAIN_METRICS = ("mae", "accuracy", "far_misses")
_MAIN_GEOMETRY = ("within_between", "train_within_between", "first_axis_share", "sample_order", "q_peak")


def figure_text(value: float, metric: str, sign: str = "") -> str:
    return "" if np.isnan(value) else f"{value * MEASURES[metric].factor:{sign}z.{MEASURES[metric].digits}f}"


def interval_text(interval: np.ndarray, metric: str) -> str:
    mean, low, high = interval
    ends = f" [{figure_text(low, metric, '+')}, {figure_text(high, metric, '+')}]"
    return figure_text(mean, metric, "+") + ("" if np.isnan(low) else ends)


def _verdict_columns(table: pd.DataFrame, metric: str) -> dict[str, list[str]]:
    intervals = table[["difference", "ci_low", "ci_high"]].to_numpy()
    return {
        f"Δ {MEASURES[metric].title} [95% CI]": [interval_text(row, metric) for row in intervals],
        "Holm's p": ["" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in table["p_holm"]],
        "Verdict": list(table["verdict"]),
    }


def _further_last(text: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Those that no row has are left out."""
    further = text[[METRICS[name].title for name in FURTHER_METRICS if name != metric]]
    return text.drop(columns=further.columns).join(further.loc[:, further.ne("").any()])


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _figures(table: pd.DataFrame, metrics: Iterable[str]) -> dict[str, list[str]]:
    return {MEASURES[name].title: [figure_text(value, name) for value in table[name]] for name in metrics}


def _row_names(table: pd.DataFrame) -> pd.DataFrame:
    """Of `judge`: the method, and a column for each setting that tells its rows apart and follows no other."""
    text = {"Method": [method_title(name) for name in table.index]}
    taken = {"Method", "Verdict", *(metric.title for metric in METRICS.values())}
    for name, cells in named_levels(rows_of(table)).items():
        title = _capital(factor_title(name))
        text[title + " option" * (title in taken)] = cells
    return pd.DataFrame(text)


def _by_method(cells: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """With its index as the first column, and these titles for the others."""
    text = cells.rename(index=method_title, columns=titles)
    return text.rename_axis(index="Method", columns=None).reset_index(allow_duplicates=True)


def gaps_text(table: pd.DataFrame, metric: str = "mae", means: Sequence[str] = ()) -> pd.DataFrame:
    """Each row's difference and verdict, after its means of those metrics."""
    figures = _figures(table, means) | _verdict_columns(table, metric)
    return _row_names(table).assign(**figures).drop(columns="Holm's p")


def main_columns(text: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `spreads_text` or `differences_text`: what a terminal has room for. Any other table stays as it is."""
    titles = {name: described.title for name, described in MEASURES.items()}
    if not {"Method", titles["mae"]} <= {*text.columns}:
        return text
    shown = [titles[name] for name in dict.fromkeys([metric, *_MAIN_METRICS]) if titles.get(name) in text]
    first = next(place for place, title in enumerate(text.columns) if title in titles.values())
    naming = list(text.columns[:first])
    if has_levels := bool({*naming} - {"Method", "n", "Folds"}):
        naming = [title for title in naming if title != "n" or text["n"].nunique() > 1]
    last = [title for title in text.columns[first:] if title.startswith(("Hidden", "Δ", "Verdict"))]
    main = text[[*naming, *shown, *last]].copy()
    plain = shown if has_levels else shown[1:]
    main[plain] = main[plain].replace(" ± .*", "", regex=True)
    return main.loc[:, main.ne("").any()]


def geometry_text(scores: pd.DataFrame) -> pd.DataFrame:
    """Of `scores.with_geometry`: each row's means. A row or a measure that has none is left out."""
    groups = scores.groupby(["method", "setting"], sort=False)
    means = groups[list(_MAIN_GEOMETRY)].mean().dropna(how="all").dropna(axis=1, how="all")
    table = means.join(groups["choices"].first()).droplevel("setting")
    return _row_names(table).assign(**_figures(table, means.columns))


def factors_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `Factors.table`."""
    title = MEASURES[metric].title
    its = "Its MAE" if metric == "mae" else "Its mean"
    text = {
        "Factor": [_capital(name) for name in table["factor_title"]],
        "Level": list(table["level_title"]),
        title: [figure_text(value, metric) for value in table["mean"]],
        "Against": list(table["against_title"]),
        its: [figure_text(value, metric) for value in table["against_mean"]],
    }
    return pd.DataFrame(text | _verdict_columns(table, metric)).drop(columns="Holm's p")


def conditions_text(scores: pd.DataFrame, titles: Mapping[str, str], metric: str = "mae") -> pd.DataFrame:
    """For one data set: a row a method, and a column a condition."""
    means = scores.pivot_table(metric, "method", "condition", sort=False)
    return _by_method(means.map(figure_text, metric=metric), titles)


def spreads_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `judge`, for runs: every metric as "0.412 ± 0.020", and then the verdict."""
    text = _row_names(table).assign(n=list(table["repeats"]))
    for name in dict.fromkeys([*METRICS, metric]):
        text[MEASURES[name].title] = [
            " ± ".join(filter(None, (figure_text(mean, name), figure_text(sd, name))))
            for mean, sd in table[[name, f"{name}_sd"]].to_numpy()
        ]
    verdicts = _verdict_columns(table, metric) if table["difference"].notna().any() else {}
    return _further_last(text.assign(**{title: own for title, own in verdicts.items() if any(own)}), metric)


def differences_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `judge`, for a comparison: the verdict, and then the other metrics' means."""
    text: dict[str, list[str]] = {"Method": [method_title(name) for name in table.index]}
    if table["repeats"].nunique() > 1:
        text["Folds"] = list(map(str, table["repeats"]))
    text |= _figures(table, [metric]) | _verdict_columns(table, metric)
    text["MAE by the median"] = [figure_text(value, "mae") for value in table["median_mae"]]
    text |= _figures(table, METRICS)
    if table["hidden_found"].notna().any():
        text["Hidden class found %"] = [figure_text(value, "accuracy") for value in table["hidden_found"]]
    return _further_last(pd.DataFrame(text), metric)


def ranks_text(ranked: pd.DataFrame) -> pd.DataFrame:
    means = ranked.mean().sort_values(kind="stable")
    return _by_method(means.map("{:.2f}".format).to_frame("Mean rank"), {})


def means_text(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """For one condition: a row a method, and a column a data set."""
    means = rankings.with_chosen(scores).pivot_table(metric, "method", "data", sort=False)
    return _by_method(means.map(figure_text, metric=metric), {})


def gains_text(gains: pd.DataFrame, titles: Mapping[str, str], metric: str = "mae") -> pd.DataFrame:
    """Of `rankings.gains`: a row a layout, and a column a condition. A star marks a gain beyond the noise."""
    cells = [
        figure_text(gain, metric, "+") + ("*" if p < LEVEL else "")
        for gain, p in gains[["gain", "p_holm"]].to_numpy()
    ]
    return _by_method(rankings.gain_grid(gains.assign(cell=cells), "cell").fillna(""), titles)


def measures_table(measures: dict[str, float | None]) -> pd.DataFrame:
    """One set of predictions' metrics, as a row of text."""
    return pd.DataFrame(_figures(pd.DataFrame([measures], columns=list(METRICS), dtype=float), METRICS))
