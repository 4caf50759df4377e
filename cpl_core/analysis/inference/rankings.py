"""The table of scores to ranks over data sets, and to gains over conditions. The constant guess has neither."""

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.contrasts import paired_differences
from cpl_core.analysis.inference.differences import layouts_in
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.methods.catalog import BEST_BASELINE, BEST_CPL, CONSTANT, CONTROLS

_REGRESSION = "regression"
_FOLD = ["data", "condition", "repeat", "fold"]
_GAINS = ["condition", "method", "gain", "low", "high", "p_holm", "verdict"]
# What a layout's gain is measured against.
AGAINST = {"control": "its control", "baseline": "the best baseline"}


def with_chosen(scores: pd.DataFrame) -> pd.DataFrame:
    """Adds best-cpl and best-baseline: in each fold, the row of that kind with the lowest validation MAE."""
    is_layout = scores["method"].isin(layouts_in(scores))
    is_baseline = ~is_layout & ~scores["method"].isin([*CONTROLS.values(), CONSTANT])
    kinds = {BEST_CPL: is_layout, BEST_BASELINE: is_baseline}
    chosen = [
        scores.loc[scores[of_kind].groupby(_FOLD, sort=False)["val_mae"].idxmin()].assign(method=name)
        for name, of_kind in kinds.items()
        if of_kind.any()
    ]
    return pd.concat([scores, *chosen], ignore_index=True)


def ranks(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """For one condition: (data sets, methods), where 1 is the best. Only methods that ran on all of them count."""
    scores = scores[scores["method"] != CONSTANT]
    by_fold = scores.pivot(index=_FOLD, columns="method", values=metric)[scores["method"].unique()]
    means = by_fold.groupby("data", sort=False).mean().dropna(axis=1)
    # Means that differ only by rounding are a tie.
    return means.round(5).rank(axis=1, ascending=not MEASURES[metric].higher_is_better)


def ranked_methods(scores: pd.DataFrame, metric: str = "mae") -> pd.DataFrame:
    """`ranks`, with the CPL variant that validation chooses where there is a choice."""
    chosen = with_chosen(scores)
    left_out = [BEST_BASELINE] if len(layouts_in(scores)) > 1 else [BEST_BASELINE, BEST_CPL]
    return ranks(chosen[~chosen["method"].isin(left_out)], metric)


def friedman_p(ranked: pd.DataFrame) -> float:
    """The chance of mean ranks this far apart, were all methods equal."""
    from scipy.stats import chi2

    methods = ranked.shape[1]
    centred = ranked.to_numpy() - (methods + 1) / 2
    if not (spread := np.square(centred).sum()):
        return 1.0
    return float(chi2.sf((methods - 1) * np.square(centred.sum(axis=0)).sum() / spread, methods - 1))


def rank_ties(mean_ranks: pd.Series, critical: float) -> list[tuple[float, float]]:
    """The lowest and highest rank of each largest group of methods that Nemenyi's test cannot tell apart."""
    ordered, groups = np.sort(mean_ranks.to_numpy()), dict[float, float]()
    for place, low in enumerate(ordered):
        if len(near := ordered[place:][ordered[place:] <= low + critical]) > 1:
            groups.setdefault(float(near[-1]), float(low))
    return [(low, high) for high, low in groups.items()]


def gains(scores: pd.DataFrame, against: str, metric: str = "mae") -> pd.DataFrame:
    """A row for each condition and layout: by how much it beats its own control, or the best baseline.

    With several data sets, the gain is their mean. Each condition is one family. Regression has a row beside them,
    since it too puts the classes on a line.
    """
    every, tables = with_chosen(scores), []
    sign = 1 if MEASURES[metric].higher_is_better else -1
    shown = layouts_in(scores) | {_REGRESSION: "euclidean"}
    for condition, own in every.dropna(subset=metric).groupby("condition", sort=False):
        labels, contrasts = own.reset_index().pivot(index=_FOLD, columns="method", values="index"), {}
        for layout, similarity in shown.items():
            wanted = [CONTROLS[similarity], *CONTROLS.values()] if against == "control" else [BEST_BASELINE]
            if layout in labels and (other := next((name for name in wanted if name in labels), None)):
                contrasts[layout] = labels[[layout, other]].dropna().astype(int).to_numpy().tolist()
        found = paired_differences(own, list(contrasts.values()), metric, [_REGRESSION])
        ends = sign * found[["ci_low", "ci_high"]]
        found = found.assign(gain=sign * found["difference"], low=ends.min(axis=1), high=ends.max(axis=1))
        tables.append(found.assign(condition=condition, method=list(contrasts)).dropna(subset="gain"))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=_GAINS)


def gain_grid(found: pd.DataFrame, column: str) -> pd.DataFrame:
    """One column of `gains`, as (layouts, conditions)."""
    grid = found.pivot(index="method", columns="condition", values=column)
    return grid.loc[found["method"].unique(), found["condition"].unique()]
