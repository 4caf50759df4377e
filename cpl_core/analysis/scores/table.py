"""The one long table of scores, from runs or from a comparison.

It has a row for each data set, condition, method, setting, repeat and fold, and a column for each metric. Also:

    choices      the settings that tell its row from the method's others, by which it finds its control
    test_share   the scored samples' share of those that were scored or trained on: how much the repeats overlap
    tested       how many samples were scored
    similarity   of a method with proxies
    runs         those that were scored: one, several for a mean over categories, or none
    answers      its `SampleAnswers`, where they were stored
    median_…     the MAE, accuracy and far misses, had it answered with the median of its probabilities
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.geometry.samples import GEOMETRY_NAMES, best_geometry
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS, median_grade, score_guess
from cpl_core.analysis.scores.answers import SampleAnswers
from cpl_core.analysis.scores.grouping import row_choices, setting_text
from cpl_core.common.limits import MAX_FOLDS
from cpl_core.data.ratings import Ratings
from cpl_core.methods.catalog import CONSTANT
from cpl_core.runs.calibration import calibration_of
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.migrations import labels_of_folds
from cpl_core.runs.reader import DATA_VARIANTS, Run, UnreadableRun
from cpl_core.runs.schema import KEYS, Key
from cpl_core.settings import HARDSHIPS

ROW, PAIR = ["method", "setting"], ["repeat", "fold"]
# Runs that differ in these face different problems, and are no pair.
PROBLEM = {*DATA_VARIANTS, *HARDSHIPS, "val_share", "test_share"}
# The name here of a user's own class Constant, which is a method like any other.
OWN_CONSTANT = "constant (your own)"
BY_MEDIAN = {f"median_{name}": name for name in ("mae", "accuracy", "far_misses")}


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


def _run_answers(run: Run, part: str) -> SampleAnswers | None:
    try:
        calibration = calibration_of(run)
    except UnreadableRun:
        return None
    if not calibration or not len(graded := calibration.test if part == "test" else calibration.fitted):
        return None
    if graded.places is not None:
        rows, units = graded.places, graded.places if graded.groups is None else graded.groups
    elif part == "test" and calibration.fitted.groups is None:
        # Their order pairs the methods of a seed. Across seeds, each sample is taken as the same unit, as on a fixed
        # test set, and as another row, as on fresh splits: either adds to the noise.
        units = np.arange(len(graded))
        rows = units + (run.info.seed * MAX_FOLDS + (run.choices.get("fold") or 0)) * len(graded)
    else:
        return None
    return SampleAnswers.of(rows, units.astype(np.int64), graded.truth, graded.predicted, graded.p)


def _guess(
    grade: int | None, measures: Mapping[str, Any], answers: SampleAnswers | None, classes: int
) -> dict[str, Any]:
    """The row of always guessing `grade`, on the samples of a method's `answers`."""
    if answers:
        if grade is None:
            # It was not stored, so it is taken to be the first with the stored MAE.
            ratings = Ratings.of(answers.truth)
            maes = np.abs(ratings.grades - np.arange(classes)[:, None]) @ ratings.shares / len(ratings)
            grade = int(np.abs(maes - measures["mae"]).argmin())
        said = np.full(len(answers.rows), grade)
        answers = SampleAnswers.of(answers.rows, answers.units, answers.truth, said, np.eye(classes)[said])
    return {"method": CONSTANT, "answers": answers, **measures}


def problem_of(choices: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in choices.items() if name in PROBLEM}


def _mean(answers: SampleAnswers | None, metric: str) -> float:
    values = answers.each(metric) if answers else None
    return np.nan if values is None else float(values.mean())


def by_median(scores: pd.DataFrame) -> pd.DataFrame:
    """Had every method answered with the median of its probabilities. Only BY_MEDIAN's metrics change."""
    answers = [own and own.by_median() for own in scores["answers"]]
    means = {name: [_mean(own, name) for own in answers] for name in BY_MEDIAN.values()}
    return scores.assign(answers=answers, **means)


def _completed(scores: pd.DataFrame) -> pd.DataFrame:
    """With the columns that follow from the answers, where they were not stored."""
    scores = scores.reindex(columns=list(dict.fromkeys([*scores, *FURTHER_METRICS, *BY_MEDIAN])))
    counted = pd.Series([_mean(own, "far_misses") for own in scores["answers"]], scores.index)
    scores["far_misses"] = scores["far_misses"].fillna(1 - scores["within_one"]).fillna(counted)
    medians = by_median(scores)
    return scores.assign(**{name: scores[name].fillna(medians[own]) for name, own in BY_MEDIAN.items()})


def with_geometry(scores: pd.DataFrame) -> pd.DataFrame:
    """With a column for each measure of the kept epoch's geometry. That reads a snapshot of every run."""
    found = [dict[str, float | None]() for _ in range(len(scores))]
    for place, runs in enumerate(scores.get("runs", ())):
        with suppress(UnreadableRun):
            found[place] = pd.DataFrame(list(map(best_geometry, runs)), dtype=float).mean().to_dict()
    return scores.assign(**pd.DataFrame(found, scores.index, GEOMETRY_NAMES, dtype=float))


def run_scores(runs: Sequence[Run], part: str = "test", data: str = "") -> pd.DataFrame:
    """For finished runs on one data set. The constant guess has a row for each problem that they face."""
    trained, guessed = [], []
    for run, choices in row_choices(runs):
        info, answers = run.info, _run_answers(run, part)
        pair = {"data": data, "condition": PLAIN, "repeat": info.seed, "fold": run.choices.get("fold") or 0}
        pair |= {"test_share": _scored_share(run, part), "tested": info.samples.get(part, 0)}
        row = {"method": table_name(info.method), "choices": choices, "runs": [run], "answers": answers}
        row["similarity"] = info.similarity if info.has_proxies else None
        trained.append(pair | row | {name: run.progress.measures.get(part, {}).get(name) for name in METRICS})
        if measures := info.median_guess if part == "test" else info.median_guess_val:
            guess = _guess(info.median_class, measures, answers, len(info.classes))
            guessed.append(pair | guess | {"choices": problem_of(choices), "runs": []})
    scores = pd.DataFrame(trained + guessed).astype(dict.fromkeys(METRICS, float))
    # The same run in two folders is not two pieces of evidence.
    scores = scores.assign(setting=scores["choices"].map(setting_text)).drop_duplicates([*ROW, *PAIR])
    scores = _completed(scores)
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
    pooled[[*METRICS, *BY_MEDIAN]] = groups[[*METRICS, *BY_MEDIAN]].transform("mean")
    pooled["answers"] = None
    pooled["tested"] = groups["tested"].transform("sum")
    runs = groups["runs"].sum()
    pooled["runs"] = runs.reindex(pd.MultiIndex.from_frame(pooled[[*ROW, *PAIR]])).to_numpy()
    return [pooled[whole].drop_duplicates([*ROW, *PAIR])]


def fold_scores(scores: pd.DataFrame, folds: int, samples: dict[str, int] | None = None) -> pd.DataFrame:
    """From the columns of scores.csv. `samples` are the sizes of the data sets."""
    tested = scores["data"].map(samples or {}).astype(float).fillna(0) / folds
    choices: list[dict[str, Any]] = [{}] * len(scores)
    scores = scores.assign(setting="", choices=choices, test_share=1 / folds, tested=tested)
    scores = scores.assign(**dict.fromkeys(GEOMETRY_NAMES, np.nan))
    return _completed(scores if "answers" in scores else scores.assign(answers=None))


@lru_cache(maxsize=16)
def comparison_scores(comparison: Comparison) -> pd.DataFrame:
    """Where it was stored without the constant guess, that is worked out from its predictions."""
    info, scores, answers = comparison.info, comparison.scores, dict[Key, SampleAnswers]()
    with suppress(UnreadableRun):
        ratings, stored = cache(comparison.ratings), comparison.answers()
        answers = {key: SampleAnswers.from_stored(own, ratings(*key[:2])) for key, own in stored.items()}
    scores = scores.assign(answers=[answers.get(key) for key in scores[KEYS].itertuples(index=False)])
    if CONSTANT in info.code:
        scores = scores.assign(method=scores["method"].map(table_name))
    if (scores["method"] == CONSTANT).sum() < len(scores.drop_duplicates(["data", "condition", *PAIR])):
        with suppress(UnreadableRun):
            if guesses := list(_guesses(comparison, answers)):
                found = pd.DataFrame(guesses).astype(dict.fromkeys(METRICS, float))
                scores = pd.concat([scores, found], ignore_index=True).drop_duplicates(KEYS)
    scores = scores.sort_values("method", key=lambda methods: methods == CONSTANT, kind="stable")
    return fold_scores(scores, info.folds, {name: data.samples for name, data in info.data.items()})


def _guesses(comparison: Comparison, answers: Mapping[Key, SampleAnswers]) -> Iterator[dict[str, Any]]:
    for key, training, tested in labels_of_folds(comparison.info, comparison.predictions):
        classes = len(comparison.info.data[key[0]].classes)
        median = median_grade(training)
        row = _guess(median, score_guess(median, tested, classes), answers.get(key), classes)
        row |= {"median_mae": row["mae"], "val_mae": score_guess(median, training, classes)["mae"]}
        yield dict(zip(KEYS, key, strict=True)) | row | {"settings": "{}"}
