"""Judged scores and ranks in words."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from cpl_core.analysis import comparisons
from cpl_core.analysis.differences import judge
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.significance import LEVEL, critical_difference
from cpl_core.analysis.tables import figure_text
from cpl_core.methods.catalog import BEST_CPL, CONSTANT, method_title

_MOST_NAMED = 8


def condition_title(changed: Mapping[str, Any]) -> str:
    for name, value in changed.items():
        if name == "label_noise":
            return f"{100 * value:g}% wrong labels"
        titles = {"train_size": "{} samples", "hide_class": "class {} hidden", "dim": "D = {}"}
        titles["bins"] = "{} grades"
        return titles.get(name, f"{name.replace('_', ' ')} {{}}").format(value)
    return "as it is"


def _title(method: str) -> str:
    # Titles hold commas themselves.
    title = method_title(method)
    return title.replace(", ", " (") + ")" * (", " in title)


def _named(rows: pd.DataFrame) -> str:
    settings: Iterable[str] = rows.get("setting", [""] * len(rows))
    titles = [
        _title(method) + f" [{setting}]" * bool(setting)
        for method, setting in zip(rows.index, settings, strict=True)
    ]
    if len(titles) > _MOST_NAMED:
        titles[_MOST_NAMED - 1 :] = [f"{len(titles) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def _best_first(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The methods that have this metric."""
    methods = table[table.index != CONSTANT].dropna(subset=metric)
    return methods.sort_values(metric, ascending=not METRICS[metric].higher_is_better, kind="stable")


def _against_control(data: str, table: pd.DataFrame, control: str, metric: str) -> str:
    rows = _best_first(table, metric)
    layouts = rows[rows["is_layout"]]
    judged, kind = (layouts, "layout") if (layouts.index != control).any() else (rows, "method")
    better, worse = (judged[judged["verdict"] == word] for word in ("better", "worse"))
    against = f"{_title(control)}, the control, by more than the noise"
    if len(better):
        opening = f"a {kind} helps: {_named(better)} {'beats' if len(better) == 1 else 'beat'} {against}"
    else:
        opening = f"no {kind} beats {against}"
    if len(worse):
        verb = "is" if len(worse) == 1 else "are"
        opening += f", {'but' if len(better) else 'and'} {_named(worse)} {verb} worse"
    return f"On {data}, {opening}."


def _against_constant(table: pd.DataFrame) -> str:
    """Empty unless the constant guess is unbeaten."""
    if "unbeaten" not in table or not table["unbeaten"].any():
        return ""
    maes = table["mae"][table["unbeaten"]]
    its = f", whose MAE is {figure_text(maes.iloc[0], 'mae')}" if len(maes) == 1 else ""
    return f"No method clearly beats a constant guess, always the median class{its}."


def finding(data: str, table: pd.DataFrame, control: str, metric: str = "mae") -> str:
    """Of `judge`: what it shows of the control and of the constant guess. Empty if nothing could be tested."""
    was_tested = table["p_holm"][table.index != CONSTANT].notna().any()
    said = [_against_control(data, table, control, metric) if was_tested else "", _against_constant(table)]
    return " ".join(filter(None, said))


def verdict(data: str, table: pd.DataFrame, control: str, metric: str = "mae") -> str:
    """Of `judge`, for a comparison. It names the best method too, unless none beats the constant guess."""
    title, rows = METRICS[metric].title, _best_first(table, metric)
    has_control = control in table[metric].dropna()
    opening = (
        _against_control(data, table, control, metric)
        if has_control
        else f"On {data}, the control has no {title}, so there is nothing to compare with."
    )
    if (unbeaten := _against_constant(table)) or not has_control or rows.empty:
        return f"{opening} {unbeaten}".strip()
    shown = [f"{figure_text(rows[metric].iloc[0], metric)}, from {_named(rows[:1])}"]
    if rows.index[0] != control:
        shown.append(f"the control has {figure_text(table[metric][control], metric)}")
    return f"{opening} The best {title} is {'; '.join(shown)}."


def rank_verdict(ranked: pd.DataFrame, control: str, scores: pd.DataFrame | None = None) -> str:
    """Of `comparisons.ranks`, over two data sets or more. `scores` are those that were ranked."""
    if scores is not None and all(judge(own, control)["unbeaten"].any() for _, own in scores.groupby("data")):
        return f"On none of the {len(ranked)} data sets does a method clearly beat a constant guess."
    means, (count, methods) = ranked.mean().sort_values(kind="stable"), ranked.shape
    named = [name for name in dict.fromkeys([BEST_CPL, control, "gradient-boosting"]) if name in means[1:]]
    others = "".join(f"; {method_title(name)}: {means[name]:.1f}" for name in named)
    text = f"Over {count} data sets, the best mean rank is {means.iloc[0]:.1f}, from {_title(means.index[0])}{others}."
    if comparisons.friedman_p(ranked) >= LEVEL:
        return f"{text} Equal methods could differ that much by chance."
    return f"{text} Ranks less than {critical_difference(methods, count):.1f} apart may differ by chance."
