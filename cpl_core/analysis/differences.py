"""From the table of scores to differences and verdicts. Seeds and folds take the same way."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.scores import PAIR, PROBLEM, ROW
from cpl_core.analysis.significance import LEVEL, all_equal, any_below_zero, family_p, mean_gap
from cpl_core.methods.catalog import BEST_CPL, CONSTANT, LAYOUT_METHODS, METHODS
from cpl_core.settings import MethodOptions

CANNOT_TELL = "cannot tell"
_MEANS = (*METRICS, "median_mae", "hidden_found", "val_mae")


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


def verdict_of(gap: float, p: float, metric: str) -> str:
    if not p < LEVEL:
        return "within the noise"
    return "better" if (gap > 0) == METRICS[metric].higher_is_better else "worse"


def estimates(
    gaps: Sequence[np.ndarray], folds: float, tested: float, metric: str, beside: np.ndarray | None = None
) -> pd.DataFrame:
    """A row for each array of paired differences: mean, low, high, p, p_holm and verdict.

    Those with two pairs or more are one family for Holm's correction. A row that `beside` marks is there for
    reference: it moves no other row's figures, and itself pays for the whole table.
    """
    # RPS is no count, so it has no least variance.
    counted = None if metric == "rps" else tested
    found = [
        vars(mean_gap(own, folds, counted)) if len(own) > 1 else {"mean": own[0] if len(own) else np.nan}
        for own in gaps
    ]
    table = pd.DataFrame(found, columns=["mean", "low", "high", "p", "p_holm"], dtype=float)
    family = table["p"].notna() & (True if beside is None else ~beside)
    table["p_holm"] = (table["p"] * table["p"].count()).clip(upper=1)
    members = list(compress(gaps, family))
    table.loc[family, "p_holm"] = family_p(members, table["p"][family].to_numpy())
    return _with_verdicts(table, gaps, metric)


def _with_verdicts(table: pd.DataFrame, gaps: Sequence[np.ndarray], metric: str) -> pd.DataFrame:
    words = []
    for own, p in zip(gaps, table["p_holm"], strict=True):
        if len(own) < 2:
            words.append(f"one pair: {CANNOT_TELL}" if len(own) else "")
        else:
            words.append(CANNOT_TELL if all_equal(own) and p >= LEVEL else verdict_of(own.mean(), p, metric))
    table = table.assign(verdict=pd.Series(words, dtype="str"))
    table.loc[table["verdict"] == CANNOT_TELL, ["low", "high"]] = np.nan
    return table


def _gaps(wide: pd.DataFrame, rows: pd.DataFrame, against: str) -> list[np.ndarray]:
    """For each row, its differences from that method's matching row, over the repeats and folds that both have."""
    values, places = wide.to_numpy(), np.flatnonzero(rows["method"] == against)
    candidates, found = list(rows["choices"].iloc[places]), []
    for place, (method, choices) in enumerate(zip(rows["method"], rows["choices"], strict=True)):
        match = None if method == against else counterpart(choices, candidates)
        gaps = np.empty(0) if match is None else values[place] - values[places[match]]
        found.append(gaps[~np.isnan(gaps)])
    return found


def judge(scores: pd.DataFrame, control: str, metric: str = "mae") -> pd.DataFrame:
    """For the scores of one data set in one condition: a row for each method and setting, indexed by method.

    It has each metric's mean and `_sd`; the `difference` from the control in `metric`, with `ci_low`, `ci_high`,
    `p_holm` and the `verdict`; and `unbeaten`, which is true of a constant guess that no method's MAE beats.
    Runs then have no winner and no loser.
    """
    groups = scores.groupby(ROW, sort=False)
    rows = groups.agg(choices=("choices", "first"), repeats=("fold", "size"))
    rows = rows.join(groups[[name for name in _MEANS if name in scores]].mean())
    rows = rows.join(groups[[name for name in METRICS if name in scores]].std().add_suffix("_sd"))
    wide = scores.pivot(index=ROW, columns=PAIR, values=list({metric, "mae"})).reindex(rows.index)
    rows = rows.reset_index()
    folds, tested = 1 / scores["test_share"].max(), scores["tested"].min()

    gaps, is_guess = _gaps(wide[metric], rows, control), (rows["method"] == CONSTANT).to_numpy()
    found = estimates(gaps, folds, tested, metric, beside=is_guess)
    table = rows.join(found.rename(columns={"mean": "difference", "low": "ci_low", "high": "ci_high"}))
    table.loc[table["method"] == control, "verdict"] = "control"
    table["is_layout"] = table["method"].isin(layouts_in(scores))
    over_guess = [own for own in _gaps(wide["mae"], rows, CONSTANT) if len(own)]
    table["unbeaten"] = is_guess & bool(
        over_guess and not any_below_zero(over_guess, folds, tested or np.inf)
    )
    if "runs" in scores and table["unbeaten"].any():
        # Seeds can share one test set, whose luck no spread between them shows. The guess exposes it.
        table["verdict"] = table["verdict"].replace(["better", "worse"], CANNOT_TELL)
    return table.set_index("method")
