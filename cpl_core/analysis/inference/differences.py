"""Each method's difference from the control, on one data set or pooled over several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.contrasts import CANNOT_TELL, Contrast, any_lower, gaps
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import BY_MEDIAN, PAIR, PROBLEM, ROW, by_median
from cpl_core.methods.catalog import BEST_CPL, CONSTANT, LAYOUT_METHODS, METHODS
from cpl_core.settings import MethodOptions

_MEANS = (*MEASURES, *BY_MEDIAN, "hidden_found", "val_mae")


def layouts_in(scores: pd.DataFrame) -> dict[str, str]:
    """The similarity of each method that constrains its proxies: the CPL variants, the two lines and users' own."""
    found = {
        name: str(METHODS[name].similarity) for name in scores["method"].unique() if name in LAYOUT_METHODS
    }
    if "similarity" in scores:
        own = scores[~scores["method"].isin([*METHODS, BEST_CPL]) & scores["similarity"].notna()]
        found |= dict(zip(own["method"], own["similarity"], strict=True))
    return found


def counterpart(choices: Mapping[str, Any], candidates: Sequence[Mapping[str, Any]]) -> int | None:
    """The place of the candidate with the same settings, of those that both use. Failing that, of the only one
    that differs just in a method's constants, or the only one on the same problem: a method may have a learning
    rate of its own."""
    names = set(choices)
    for shared in (names, names - MethodOptions.model_fields.keys(), names & PROBLEM):
        alike = [
            place
            for place, other in enumerate(candidates)
            if all(other[name] == choices[name] for name in shared if name in other)
        ]
        if alike:
            return alike[0] if len(alike) == 1 else None
    return None


def contrasts_with(scores: pd.DataFrame, against: str) -> list[Contrast]:
    """For each method and setting in order: its rows, each with that method's matching one on the same fold."""
    keys = list(scores[["data", *PAIR]].itertuples(index=False))
    rows = [
        (scores["method"].iloc[places[0]], scores["choices"].iloc[places[0]], places)
        for places in sorted(scores.groupby(ROW).indices.values(), key=min)
    ]
    partners = [(choices, places) for method, choices, places in rows if method == against]
    found: list[Contrast] = []
    for method, choices, places in rows:
        match = None if method == against else counterpart(choices, [own for own, _ in partners])
        theirs = {} if match is None else {keys[place]: scores.index[place] for place in partners[match][1]}
        found.append(
            [(scores.index[place], theirs[keys[place]]) for place in places if keys[place] in theirs]
        )
    return found


def _against(scores: pd.DataFrame, control: str, metric: str, by_size: bool = False) -> pd.DataFrame:
    """A row for each method and setting, with its difference from the control."""
    rows = scores.groupby(ROW, sort=False).agg(choices=("choices", "first"), repeats=("fold", "size"))
    rows = rows.reset_index()
    found = gaps(scores, contrasts_with(scores, control), metric, list(rows["method"] == CONSTANT), by_size)
    table = rows.join(found.rename(columns={"mean": "difference", "low": "ci_low", "high": "ci_high"}))
    table.loc[table["method"] == control, "verdict"] = "control"
    return table.assign(is_layout=table["method"].isin(layouts_in(scores)))


def judge(scores: pd.DataFrame, control: str, metric: str = "mae") -> pd.DataFrame:
    """For the scores of one data set in one condition: a row for each method and setting, indexed by method.

    It has each measure's mean and `_sd`; the `difference` from the control in `metric`, with `ci_low`, `ci_high`,
    `p_holm` and the `verdict`; and `unbeaten`, which is true of a constant guess that no method's MAE beats.
    With the MAE, `accuracy_verdict`, `far_misses_verdict` and `median_far_misses_verdict` tell of trade-offs.
    """
    scores = scores.reset_index(drop=True)
    table, groups = _against(scores, control, metric), scores.groupby(ROW, sort=False)
    table = table.join(groups[[name for name in _MEANS if name in scores]].mean(), on=ROW)
    table = table.join(groups[[name for name in MEASURES if name in scores]].std().add_suffix("_sd"), on=ROW)
    over_guess = [own for own in contrasts_with(scores, CONSTANT) if own]
    table["unbeaten"] = table["method"].eq(CONSTANT) & bool(over_guess and not any_lower(scores, over_guess))
    if "runs" in scores and table["unbeaten"].any():
        # Seeds can share one test set, whose luck only the samples' answers show. Without them, the guess does.
        unsure = table["verdict"].isin(["better", "worse"]) & ~table["by_samples"]
        table.loc[unsure, ["ci_low", "ci_high", "verdict"]] = np.nan, np.nan, CANNOT_TELL
    if metric == "mae" and table["by_samples"].any():
        for name in ("accuracy", "far_misses"):
            table[f"{name}_verdict"] = _against(scores, control, name)["verdict"]
        table["median_far_misses_verdict"] = _against(by_median(scores), control, "far_misses")["verdict"]
    return table.set_index("method")


def pooled(scores: pd.DataFrame, control: str, metric: str = "mae") -> pd.DataFrame:
    """For several data sets in one condition: `judge`'s difference over all of them, each counting by its size.

    It has a row for each method and setting that ran on all those on which the control did.
    """
    scores = scores[scores["data"].isin(scores["data"][scores["method"] == control])]
    is_whole = scores.groupby(ROW)["data"].transform("nunique") == scores["data"].nunique()
    return _against(scores[is_whole].reset_index(drop=True), control, metric, by_size=True).set_index(
        "method"
    )
