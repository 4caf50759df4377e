"""A comparison's scores to differences, ranks and gains. `scores` has the columns of scores.csv."""

import numpy as np
import pandas as pd

from cpl_core.analysis.significance import holm, mean_gap
from cpl_core.analysis.summaries import METRICS, verdict_of
from cpl_core.methods.catalog import BEST_BASELINE, BEST_CPL, CONTROLS, CPL_METHODS, METHODS

_FOLD = ["data", "condition", "repeat", "fold"]
# What a layout's gain is measured against.
AGAINST = {"control": "its control", "baseline": "the best baseline"}


def layouts_in(scores: pd.DataFrame) -> dict[str, str]:
    """The similarity of each method that constrains its proxies: the CPL variants, and users' own."""
    found = {name: str(METHODS[name].similarity) for name in scores["method"].unique() if name in CPL_METHODS}
    if "similarity" in scores:
        own = scores[~scores["method"].isin([*METHODS, BEST_CPL]) & scores["similarity"].notna()]
        found |= dict(zip(own["method"], own["similarity"], strict=True))
    return found


def with_chosen(scores: pd.DataFrame) -> pd.DataFrame:
    """Adds best-cpl and best-baseline: in each fold, the row of that kind with the lowest validation MAE."""
    is_layout = scores["method"].isin(layouts_in(scores))
    kinds = {BEST_CPL: is_layout, BEST_BASELINE: ~is_layout & ~scores["method"].isin(CONTROLS.values())}
    chosen = [
        scores.loc[scores[of_kind].groupby(_FOLD, sort=False)["val_mae"].idxmin()].assign(method=name)
        for name, of_kind in kinds.items()
        if of_kind.any()
    ]
    return pd.concat([scores, *chosen], ignore_index=True)


def _by_fold(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A column a method, in the scores' order."""
    return scores.pivot(index=_FOLD, columns="method", values=metric)[scores["method"].unique()]


def _estimates(gaps: dict[str, pd.Series], folds: int) -> pd.DataFrame:
    """A row for each method with two pairs or more. Holm's correction takes them as one family."""
    found = {
        name: vars(mean_gap(own.dropna().to_numpy(), folds)) for name, own in gaps.items() if own.count() > 1
    }
    table = pd.DataFrame(found.values(), pd.Index(found, name="method"), ["mean", "low", "high", "p"], float)
    return table.assign(p_holm=holm(table["p"].to_numpy()))


def differences(scores: pd.DataFrame, control: str, folds: int, metric: str = "mae") -> pd.DataFrame:
    """For one data set in one condition. By method: each measure's mean, and the difference from the control."""
    means = scores.groupby("method", sort=False).mean(numeric_only=True).drop(columns=["repeat", "fold"])
    wide = _by_fold(scores, metric)
    others = wide.columns.drop(control) if control in wide else []
    gaps = _estimates({name: wide[name] - wide[control] for name in others}, folds)
    table = means.join(gaps.rename(columns={"mean": "difference", "low": "ci_low", "high": "ci_high"}))
    table["is_layout"] = table.index.isin(layouts_in(scores))
    table["verdict"] = [
        "control" if method == control else "" if np.isnan(p) else verdict_of(gap, p, metric)
        for method, gap, p in table[["difference", "p_holm"]].itertuples()
    ]
    return table


def ranks(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """For one condition: (data sets, methods), where 1 is the best. Only methods that ran on all of them count."""
    means = _by_fold(scores, metric).groupby("data", sort=False).mean().dropna(axis=1)
    # Means that differ only by rounding are a tie.
    return means.round(5).rank(axis=1, ascending=not METRICS[metric].higher_is_better)


def friedman_p(ranked: pd.DataFrame) -> float:
    """The chance of mean ranks this far apart, were all methods equal."""
    from scipy.stats import chi2

    methods = ranked.shape[1]
    centred = ranked.to_numpy() - (methods + 1) / 2
    spread = np.square(centred).sum()
    return (
        float(chi2.sf((methods - 1) * np.square(centred.sum(axis=0)).sum() / spread, methods - 1))
        if spread
        else 1.0
    )


def rank_ties(mean_ranks: pd.Series, critical: float) -> list[tuple[float, float]]:
    """The lowest and highest rank of each largest group of methods that Nemenyi's test cannot tell apart."""
    ordered, groups = np.sort(mean_ranks.to_numpy()), dict[float, float]()
    for place, low in enumerate(ordered):
        if len(near := ordered[place:][ordered[place:] <= low + critical]) > 1:
            groups.setdefault(float(near[-1]), float(low))
    return [(low, high) for high, low in groups.items()]


def gains(scores: pd.DataFrame, folds: int, against: str, metric: str = "mae") -> pd.DataFrame:
    """A row for each condition and layout: by how much it beats its own control, or the best baseline.

    With several data sets, the gain is their mean, fold by fold. Each condition is one family for Holm.
    """
    wide, tables = _by_fold(with_chosen(scores), metric), {}
    sign = 1 if METRICS[metric].higher_is_better else -1
    controls = [name for name in CONTROLS.values() if name in wide]
    for condition in scores["condition"].unique():
        own, gaps = wide.xs(condition, level="condition"), {}
        for layout, similarity in layouts_in(scores).items():
            wanted = [CONTROLS[similarity], *controls] if against == "control" else [BEST_BASELINE]
            if other := next((name for name in wanted if name in wide), None):
                gaps[layout] = (sign * (own[layout] - own[other])).groupby(["repeat", "fold"]).mean()
        tables[condition] = _estimates(gaps, folds)
    return pd.concat(tables, names=["condition"]).rename(columns={"mean": "gain"}).reset_index()


def gain_grid(found: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of `gains`, as (layouts, conditions)."""
    grid = found.pivot(index="method", columns="condition", values=column)
    return grid.loc[found["method"].unique(), found["condition"].unique()]
