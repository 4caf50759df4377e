"""The one long table of scores, from runs or from a comparison.

It has a row for each data set, condition, method, setting, repeat and fold, and a column for each metric. Also:

    choices      the settings that tell its row from the method's others, by which it finds its control
    test_share   the scored samples' share of those that were scored or trained on: how much the repeats overlap
    tested       how many samples were scored
    similarity   of a method with proxies
    runs         those that were scored: one, several for a mean over categories, or none
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS, score_median_guess
from cpl_core.analysis.summaries import row_choices, setting_text
from cpl_core.methods.catalog import CONSTANT
from cpl_core.runs.comparison import KEYS, PLAIN, Comparison
from cpl_core.runs.reader import DATA_VARIANTS, Run, UnreadableRun
from cpl_core.settings import HARDSHIPS

ROW, PAIR = ["method", "setting"], ["repeat", "fold"]
# Runs that differ in these face different problems, and are no pair.
PROBLEM = {*DATA_VARIANTS, *HARDSHIPS, "val_share", "test_share"}
# The name here of a user's own class Constant, which is a method like any other.
OWN_CONSTANT = "constant (your own)"


def table_name(method: str) -> str:
    """Of a method that was trained."""
    return OWN_CONSTANT if method == CONSTANT else method


def _scored_share(run: Run, part: str) -> float:
    chosen, samples = run.choices, run.info.samples
    if chosen.get("folds"):
        return 1 / chosen["folds"]
    scored, training = samples.get(part, 0), samples.get("train", 0)
    # A hardship takes samples out of the counts, but not out of the data that each seed splits.
    if any(chosen.get(name) for name in HARDSHIPS) and {"val_share", "test_share"} <= chosen.keys():
        scored, training = chosen[f"{part}_share"], 1 - chosen["val_share"] - chosen["test_share"]
    return float(np.clip(scored / (scored + training or 1), 0.001, 0.999))


def run_scores(runs: Sequence[Run], part: str = "test", data: str = "") -> pd.DataFrame:
    """For finished runs on one data set. The constant guess has a row for each problem that they face."""
    trained, guessed = [], []
    for run, choices in row_choices(runs):
        info = run.info
        pair = {"data": data, "condition": PLAIN, "repeat": info.seed, "fold": run.choices.get("fold") or 0}
        pair |= {"test_share": _scored_share(run, part), "tested": info.samples.get(part, 0)}
        similarity = info.similarity if info.has_proxies else None
        trained.append(
            pair
            | {"method": table_name(info.method), "choices": choices, "similarity": similarity, "runs": [run]}
            | {name: run.progress.measures.get(part, {}).get(name) for name in METRICS}
        )
        if guess := info.median_guess if part == "test" else info.median_guess_val:
            problem = {name: value for name, value in choices.items() if name in PROBLEM}
            guessed.append(pair | {"method": CONSTANT, "choices": problem, "runs": []} | guess)
    scores = pd.DataFrame(trained + guessed).astype(dict.fromkeys(METRICS, float))
    # The same run in two folders is not two pieces of evidence.
    scores = scores.assign(setting=scores["choices"].map(setting_text)).drop_duplicates([*ROW, *PAIR])
    return pd.concat([scores, *_over_categories(scores)], ignore_index=True)


def _over_categories(scores: pd.DataFrame) -> list[pd.DataFrame]:
    """The paper's "overall": the mean over categories, for the repeats that have them all."""
    categories = {choices.get("category") for choices in scores["choices"]}
    if len(categories) < 2:
        return []
    pooled = scores.assign(choices=[choices | {"category": "overall"} for choices in scores["choices"]])
    pooled["setting"] = pooled["choices"].map(setting_text)
    groups = pooled.groupby([*ROW, *PAIR], sort=False)
    whole = groups["tested"].transform("size") == len(categories)
    pooled[list(METRICS)] = groups[list(METRICS)].transform("mean")
    pooled["tested"] = groups["tested"].transform("sum")
    runs = groups["runs"].sum()
    pooled["runs"] = runs.reindex(pd.MultiIndex.from_frame(pooled[[*ROW, *PAIR]])).to_numpy()
    return [pooled[whole].drop_duplicates([*ROW, *PAIR])]


def fold_scores(scores: pd.DataFrame, folds: int, samples: dict[str, int] | None = None) -> pd.DataFrame:
    """From the columns of scores.csv. `samples` are the sizes of the data sets."""
    tested = scores["data"].map(samples or {}).astype(float).fillna(0) / folds
    choices: list[dict[str, Any]] = [{}] * len(scores)
    scores = scores.assign(**{name: np.nan for name in FURTHER_METRICS if name not in scores})
    return scores.assign(setting="", choices=choices, test_share=1 / folds, tested=tested)


@lru_cache(maxsize=16)
def comparison_scores(comparison: Comparison) -> pd.DataFrame:
    """Where it was stored without the constant guess, that is worked out from its predictions."""
    info, scores = comparison.info, comparison.scores
    if CONSTANT in info.code:
        scores = scores.assign(method=scores["method"].map(table_name))
    keys = [name for name in KEYS if name != "method"]
    if (scores["method"] == CONSTANT).sum() < len(scores.drop_duplicates(keys)):
        with suppress(UnreadableRun):
            scores = pd.concat([scores, *_guesses(comparison)], ignore_index=True).drop_duplicates(KEYS)
    scores = scores.sort_values("method", key=lambda methods: methods == CONSTANT, kind="stable")
    return fold_scores(scores, info.folds, {name: data.samples for name, data in info.data.items()})


def _guesses(comparison: Comparison) -> list[pd.DataFrame]:
    """A fold's training labels are those that the other folds test, unless a hardship has changed them."""
    info, found = comparison.info, []
    for (data, condition, repeat), rows in comparison.predictions.groupby(["data", "condition", "repeat"]):
        settings = info.settings | info.conditions.get(str(condition), {})
        if data not in info.data or any(settings.get(name) not in (None, 0) for name in HARDSHIPS):
            continue
        rows = rows[rows["method"] == rows.groupby("fold")["method"].transform("first")]
        classes = info.data[str(data)].classes
        # A name that a spreadsheet would run as a formula is stored after an apostrophe.
        ranks = {f"{mark}{name}": rank for mark in ("'", "") for rank, name in enumerate(classes)}
        if len(rows) != info.data[str(data)].samples or not rows["label"].isin(ranks).all():
            continue
        labels, folds = rows["label"].map(ranks).to_numpy(np.int64), rows["fold"].to_numpy()
        for fold in np.unique(folds):
            known = labels[folds != fold]
            measures = score_median_guess(known, labels[folds == fold], len(classes))
            found.append(
                dict(zip(KEYS, (data, condition, CONSTANT, repeat, fold), strict=True))
                | measures
                | {"median_mae": measures["mae"], "settings": "{}"}
                | {"val_mae": score_median_guess(known, known, len(classes))["mae"]}
            )
    return [pd.DataFrame(found).astype(dict.fromkeys(METRICS, float))] if found else []
