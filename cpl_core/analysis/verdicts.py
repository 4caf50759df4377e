"""A comparison in words and in tables of text."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from cpl_core.analysis import comparisons
from cpl_core.analysis.significance import LEVEL, critical_difference
from cpl_core.analysis.summaries import METRICS
from cpl_core.analysis.tables import figure_text, interval_text
from cpl_core.methods.catalog import BEST_BASELINE, BEST_CPL, method_title


def condition_title(changed: Mapping[str, Any]) -> str:
    for name, value in changed.items():
        if name == "label_noise":
            return f"{100 * value:g}% wrong labels"
        titles = {"train_size": "{} samples", "hide_class": "class {} hidden", "dim": "D = {}"}
        return titles.get(name, f"{name.replace('_', ' ')} {{}}").format(value)
    return "as it is"


def _named(methods: Iterable[str]) -> str:
    # Titles hold commas themselves.
    titles = [title.replace(", ", " (") + ")" * (", " in title) for title in map(method_title, methods)]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))


def verdict(data: str, table: pd.DataFrame, control: str, metric: str = "mae") -> str:
    """Of `comparisons.differences`."""
    values, measure = table[metric].dropna(), METRICS[metric]
    if control not in values:
        return f"On {data}, the control has no {measure.title}, so there is nothing to compare with."
    values = values.sort_values(ascending=not measure.higher_is_better, kind="stable")
    layouts = [name for name in values.index if table["is_layout"][name]]
    judged, kind = (layouts, "layout") if set(layouts) - {control} else (list(values.index), "method")
    better, worse = ([one for one in judged if table["verdict"][one] == word] for word in ("better", "worse"))
    against = f"{_named([control])}, the control, by more than the noise"
    if better:
        opening = f"a {kind} helps: {_named(better)} {'beats' if len(better) == 1 else 'beat'} {against}"
    else:
        opening = f"no {kind} beats {against}"
    if worse:
        opening += (
            f", {'but' if better else 'and'} {_named(worse)} {'is' if len(worse) == 1 else 'are'} worse"
        )
    best = values.index[0]
    shown = [f"{figure_text(values[best], metric)}, from {_named([best])}"]
    if best != control:
        shown.append(f"the control has {figure_text(values[control], metric)}")
    return f"On {data}, {opening}. The best {measure.title} is {'; '.join(shown)}."


def rank_verdict(ranked: pd.DataFrame, control: str) -> str:
    """Of `comparisons.ranks`, over two data sets or more."""
    means, (count, methods) = ranked.mean().sort_values(kind="stable"), ranked.shape
    named = [name for name in dict.fromkeys([BEST_CPL, control, "gradient-boosting"]) if name in means[1:]]
    others = "".join(f"; {method_title(name)}: {means[name]:.1f}" for name in named)
    text = f"Over {count} data sets, the best mean rank is {means.iloc[0]:.1f}, from {_named(means.index[:1])}{others}."
    if comparisons.friedman_p(ranked) >= LEVEL:
        return f"{text} Equal methods could differ that much by chance."
    return f"{text} Ranks less than {critical_difference(methods, count):.1f} apart may differ by chance."


def ranked_methods(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """`comparisons.ranks`, with the CPL variant that validation chooses where there is a choice."""
    chosen = comparisons.with_chosen(scores)
    left_out = [BEST_BASELINE] if len(comparisons.layouts_in(scores)) > 1 else [BEST_BASELINE, BEST_CPL]
    return comparisons.ranks(chosen[~chosen["method"].isin(left_out)], metric)


def differences_text(table: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """Of `comparisons.differences`."""
    text = {"Method": [method_title(name) for name in table.index]}
    text[METRICS[metric].title] = [figure_text(value, metric) for value in table[metric]]
    text[f"Δ {METRICS[metric].title} [95% CI]"] = [
        interval_text(row, metric) for row in table[["difference", "ci_low", "ci_high"]].to_numpy()
    ]
    text["Holm's p"] = ["" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in table["p_holm"]]
    text["Verdict"] = list(table["verdict"])
    text["MAE by the median"] = [figure_text(value, "mae") for value in table["median_mae"]]
    text |= {one.title: [figure_text(value, name) for value in table[name]] for name, one in METRICS.items()}
    if table["hidden_found"].notna().any():
        text["Hidden class found %"] = [figure_text(value, "accuracy") for value in table["hidden_found"]]
    return pd.DataFrame(text)


def ranks_text(ranked: pd.DataFrame) -> pd.DataFrame:
    means = ranked.mean().sort_values(kind="stable")
    return pd.DataFrame(
        {"Method": means.index.map(method_title), "Mean rank": [f"{rank:.2f}" for rank in means]}
    )


def means_text(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """For one condition: a row a method, and a column a data set."""
    means = comparisons.with_chosen(scores).pivot_table(metric, "method", "data", sort=False)
    text = means.map(lambda value: figure_text(value, metric)).rename(index=method_title)
    return text.rename_axis(index="Method", columns=None).reset_index(allow_duplicates=True)


def gains_text(gains: pd.DataFrame, titles: Mapping[str, str], metric: str = "mae") -> pd.DataFrame:
    """Of `comparisons.gains`: a row a layout, and a column a condition. A star marks a gain beyond the noise."""
    cells = [
        figure_text(gain, metric, "+") + ("*" if p < LEVEL else "")
        for gain, p in gains[["gain", "p_holm"]].to_numpy()
    ]
    wide = comparisons.gain_grid(gains.assign(cell=cells), "cell").fillna("")
    return (
        wide.rename(index=method_title, columns=titles)
        .rename_axis(index="Method", columns=None)
        .reset_index()
    )
