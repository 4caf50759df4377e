"""Each method's difference from the control, on one data set or pooled over several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.contrasts import CANNOT_TELL, Contrast, any_lower, paired, paired_differences
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import BY_MEDIAN, PAIR, PROBLEM, ROW, by_median
from cpl_core.methods.catalog import BEST_CPL, CONSTANT, LAYOUT_METHODS, METHODS, RATER
from cpl_core.settings import MethodOptions

_MEANS = (*MEASURES, *BY_MEDIAN, "hidden_found", "val_mae")
_FOR_REFERENCE = (CONSTANT, RATER)


def layouts_in(scores: pd.DataFrame) -> dict[str, str]:
    """The similarity of each method that constrains its proxies: the CPL variants, the two lines and users' own."""
    built_in = [name for name in scores["method"].unique() if name in LAYOUT_METHODS]
    found = {name: str(METHODS[name].similarity) for name in built_in}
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


def _contrasts_with(scores: pd.DataFrame, against: str) -> list[Contrast]:
    """For each method and setting in order: its rows, each with that method's matching one on the same fold."""
    groups = scores[["data", *ROW, *PAIR, "choices"]].groupby(ROW, sort=False)
    partners = [own for (method, _), own in groups if method == against]
    candidates, found = [own["choices"].iloc[0] for own in partners], list[Contrast]()
    for (method, _), own in groups:
        match = None if method == against else counterpart(own["choices"].iloc[0], candidates)
        found.append([] if match is None else paired(own, partners[match]))
    return found


def row_means(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and setting, indexed by method, with each measure's mean and `_sd`."""
    groups = scores.groupby(ROW, sort=False)
    named = groups.agg(choices=("choices", "first"), repeats=("fold", "size"))
    means = groups[[name for name in _MEANS if name in scores]].mean()
    spreads = groups[[name for name in MEASURES if name in scores]].std().add_suffix("_sd")
    return pd.concat([named, means, spreads], axis=1).reset_index("setting")


def _against(
    scores: pd.DataFrame, contrasts: list[Contrast], control: str, metric: str, by_size: bool = False
) -> pd.DataFrame:
    table = row_means(scores)
    found = paired_differences(scores, contrasts, metric, _FOR_REFERENCE, by_size, control == RATER)
    table = pd.concat([table, found.set_axis(table.index)], axis=1)
    table.loc[table.index == control, "verdict"] = "" if control == RATER else "control"
    return table.assign(is_layout=table.index.isin(layouts_in(scores)), unbeaten=False)


def against(scores: pd.DataFrame, control: str, metric: str, by_size: bool = False) -> pd.DataFrame:
    """`row_means`, with each row's `paired_differences` from the control."""
    scores = scores.reset_index(drop=True)
    return _against(scores, _contrasts_with(scores, control), control, metric, by_size)


def is_guess_unbeaten(scores: pd.DataFrame) -> bool:
    """Whether the scores of one data set hold a constant guess that no method's MAE clearly beats."""
    over_guess = [own for own in _contrasts_with(scores, CONSTANT) if own]
    return bool(over_guess) and not any_lower(scores, over_guess)


def judge(scores: pd.DataFrame, control: str, metric: str = "mae") -> pd.DataFrame:
    """`against`, for the scores of one data set in one condition. `unbeaten` marks such a constant guess.

    With the MAE, `accuracy_verdict`, `far_misses_verdict` and `median_far_misses_verdict` tell of trade-offs.
    """
    scores = scores.reset_index(drop=True)
    contrasts = _contrasts_with(scores, control)
    table = _against(scores, contrasts, control, metric)
    table["unbeaten"] = (table.index == CONSTANT) & is_guess_unbeaten(scores)
    if "runs" in scores and table["unbeaten"].any():
        # Seeds can share one test set, whose luck only the samples' answers show. Without them, the guess does.
        unsure = table["verdict"].isin(["better", "worse"]) & ~table["by_samples"]
        table.loc[unsure, ["ci_low", "ci_high", "verdict"]] = np.nan, np.nan, CANNOT_TELL
    if metric == "mae" and table["by_samples"].any():
        for name in ("accuracy", "far_misses", "median_far_misses"):
            own = by_median(scores) if name in BY_MEDIAN else scores
            found = paired_differences(own, contrasts, BY_MEDIAN.get(name, name), _FOR_REFERENCE)
            table[f"{name}_verdict"] = found["verdict"].mask(table.index == control, "control").array
    return table


def pooled(scores: pd.DataFrame, control: str, metric: str = "mae") -> pd.DataFrame:
    """For several data sets in one condition: `judge`'s difference over all of them, each counting by its size.

    It has a row for each method and setting that ran on all those on which the control did.
    """
    scores = scores[scores["data"].isin(scores["data"][scores["method"] == control])]
    is_whole = scores.groupby(ROW)["data"].transform("nunique") == scores["data"].nunique()
    return against(scores[is_whole], control, metric, by_size=True)
