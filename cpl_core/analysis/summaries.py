"""Runs to a results table: means over seeds and folds, and paired differences from a control."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.significance import LEVEL, mean_gap
from cpl_core.errors import unknown
from cpl_core.methods.catalog import method_rank, method_title
from cpl_core.runs.reader import DATA_VARIANTS, Run, differing_choices
from cpl_core.settings import HARDSHIPS, MethodOptions

MEDIAN_GUESS = "Always the median"
DEFAULT_CONTROL = "upl-euclidean"
# Runs that differ only in these are repeats of one experiment.
_REPEATS = ("seed", "fold")
# Runs that differ in these face different problems, and are no pair.
_PROBLEM = {*DATA_VARIANTS, *HARDSHIPS, "val_share", "test_share"}


class Metric(NamedTuple):
    title: str
    factor: int
    digits: int
    higher_is_better: bool


METRICS = {
    "accuracy": Metric("Accuracy %", 100, 1, True),
    "mae": Metric("MAE", 1, 3, False),
    "class_mae": Metric("Class MAE", 1, 3, False),
    "kappa": Metric("Kappa", 1, 3, True),
    "unimodal": Metric("Unimodal %", 100, 1, True),
    "rps": Metric("RPS", 1, 4, False),
}


@dataclass
class Row:
    """One method at one choice of settings on one data set. `scores` has a row a repeat."""

    method: str
    choices: dict[str, Any]
    runs: list[Run]
    scores: pd.DataFrame

    @property
    def setting(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.choices.items() if value is not None)


@dataclass(frozen=True)
class Difference:
    """A mean paired difference and its 95% confidence interval, which needs two pairs."""

    mean: float
    low: float
    high: float
    verdict: str


def data_key(run: Run) -> str:
    """Equal for runs on the same data. A published set's folds or categories each have their own fingerprint."""
    data = run.info.data
    in_pieces = "category" in data.spec or ("fold" in data.spec and "folds" not in data.spec)
    return data.name if in_pieces else f"{data.name}:{data.fingerprint}"


def by_data_set(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The finished runs, by what they were trained on. Different data under one name is kept apart, and says how."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.progress.status == "finished":
            groups[data_key(run)].append(run)
    firsts, named = [group[0] for group in groups.values()], {}
    for first, group in zip(firsts, groups.values(), strict=True):
        name = first.info.data.name
        namesakes = [other for other in firsts if other.info.data.name == name]
        named[name if len(namesakes) == 1 else f"{name} ({_telling_apart(first, namesakes)})"] = group
    return named


def _telling_apart(run: Run, namesakes: Sequence[Run]) -> str:
    """The first description that no other has: how it was read, its size and file, or where its runs lie."""

    def reading(one: Run, paths: bool) -> str:
        spec, words = one.info.data.spec, []
        for option in dict.fromkeys(option for other in namesakes for option in other.info.data.spec):
            differs = any(other.info.data.spec.get(option) != spec.get(option) for other in namesakes)
            if differs and option in spec and (paths or option != "source"):
                value = ",".join(map(str, spec[option])) if isinstance(spec[option], list) else spec[option]
                words.append(f"{option.replace('_', ' ')} {value}")
        return ", ".join(words) or "no options"

    ways: list[Callable[[Run], str]] = [
        lambda one: reading(one, paths=False),
        lambda one: f"{sum(one.info.samples.values()):,} samples",
        lambda one: f"as trained in {one.path.parent.name}",
        lambda one: reading(one, paths=True),
    ]
    return next((way(run) for way in ways if len(set(map(way, namesakes))) == len(namesakes)), str(run.path))


def left_out_notes(runs: Sequence[Run], name: Callable[[Run], object] = lambda run: run.path) -> list[str]:
    """A line for each run that no table holds."""
    return [
        f"Not in the table: {name(run)} is {run.status}. {run.progress.message}".strip()
        for run in runs
        if run.progress.status != "finished"
    ]


def _scores(runs: Sequence[Run], measures: Sequence[dict[str, float | None]]) -> pd.DataFrame:
    repeats = pd.Index([f"{run.info.seed}/{run.choices['fold']}" for run in runs])
    scores = pd.DataFrame(list(measures), index=repeats, columns=list(METRICS), dtype=float)
    # The same run in two folders is not two pieces of evidence.
    return scores[~repeats.duplicated()]


def summarise(runs: Sequence[Run], part: str = "test") -> list[Row]:
    """For finished runs on one data set."""
    varying = [name for name in differing_choices(runs) if name not in _REPEATS]
    groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (method_rank(run.info.method), _sort_key(run, varying))):
        groups[run.info.method, repr([run.choices.get(name) for name in varying])].append(run)
    rows = [
        Row(
            method,
            {name: group[0].choices.get(name) for name in varying},
            group,
            _scores(group, [run.progress.measures.get(part, {}) for run in group]),
        )
        for (method, _), group in groups.items()
    ]
    for category in dict.fromkeys(run.choices["category"] for run in runs) if part == "test" else ():
        if guessed := [run for run in runs if run.info.median_guess and run.choices["category"] == category]:
            choices = {"category": category} if "category" in varying else {}
            rows.append(
                Row(MEDIAN_GUESS, choices, [], _scores(guessed, [run.info.median_guess for run in guessed]))
            )
    return rows + (_overall_rows(rows) if "category" in varying else [])


def _sort_key(run: Run, names: Sequence[str]) -> list[tuple[float, str]]:
    values = [run.choices.get(name) for name in names]
    return [(value, "") if isinstance(value, int | float) else (0, str(value)) for value in values]


def _overall_rows(rows: Sequence[Row]) -> list[Row]:
    """The paper's "overall": the mean over categories, for the repeats that have them all."""
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.method, repr(row.choices | {"category": None})].append(row)
    categories = {row.choices["category"] for row in rows}
    overall = []
    for (method, _), group in groups.items():
        if len(group) == len(categories):
            scores = (sum((row.scores for row in group[1:]), group[0].scores) / len(group)).dropna(how="all")
            runs = [run for row in group for run in row.runs]
            overall.append(Row(method, group[0].choices | {"category": "overall"}, runs, scores))
    return overall


def paired_difference(row: Row, control: Row, metric: str) -> Difference | None:
    """Student's t over the seeds and folds that both have, corrected for their overlap where --folds dealt them."""
    gaps = (row.scores[metric] - control.scores[metric]).dropna().to_numpy()
    if len(gaps) < 2:
        return Difference(float(gaps[0]), np.nan, np.nan, "one pair: cannot tell") if len(gaps) else None
    gap = mean_gap(gaps, control.runs[0].choices["folds"] if control.runs else None)
    return Difference(gap.mean, gap.low, gap.high, verdict_of(gap.mean, gap.p, metric))


def verdict_of(gap: float, p: float, metric: str) -> str:
    if not p < LEVEL:
        return "within the noise"
    return "better" if (gap > 0) == METRICS[metric].higher_is_better else "worse"


def control_for(row: Row, rows: Sequence[Row], control: str) -> Row | None:
    """The control at the same settings. Failing that, its only row that differs just in a method's constants,
    or its only row on the same problem: a method may have a learning rate of its own."""
    candidates = [other for other in rows if other.method == control and other.method != row.method]
    names = row.choices.keys()
    for shared in (names, names - MethodOptions.model_fields.keys(), names & _PROBLEM):
        alike = [one for one in candidates if all(one.choices[name] == row.choices[name] for name in shared)]
        if alike:
            return alike[0] if len(alike) == 1 else None
    return None


def choose_control(rows: Sequence[Row], asked: str | None = None) -> str:
    methods = list(dict.fromkeys(row.method for row in rows if row.runs))
    if asked and asked not in methods:
        raise unknown("finished run of the control", asked, methods)
    return asked or (DEFAULT_CONTROL if DEFAULT_CONTROL in methods else methods[0])


def swept_settings(rows: Sequence[Row]) -> list[str]:
    """The numeric settings that some method has more than one value of."""
    values: dict[tuple[str, str], set[float]] = defaultdict(set)
    for row in rows:
        for name, value in row.choices.items():
            if isinstance(value, int | float) and not isinstance(value, bool):
                values[name, row.method].add(value)
    swept = list(dict.fromkeys(name for (name, _), found in values.items() if len(found) > 1))
    return [name for name in swept if name not in _following(rows)]


def _following(rows: Sequence[Row]) -> set[str]:
    """The settings that differ only as their defaults do, by following --train-size."""
    sizes = {row.choices.get("train_size") for row in rows if row.runs}
    return {
        name
        for name in ("epochs", "batch_size")
        if len({(row.choices.get("train_size"), row.choices.get(name)) for row in rows if row.runs})
        == len(sizes)
    }


def sweep_curves(rows: Sequence[Row], setting: str, metric: str) -> dict[str, np.ndarray]:
    """By label, (points, 3): the setting's value, and the metric's mean and standard deviation."""
    curves: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    unnamed = {setting, *_following(rows)}
    for row in rows:
        if row.choices.get(setting) is not None:
            rest = [f"{name} {value}" for name, value in row.choices.items() if name not in unnamed]
            scores = row.scores[metric] * METRICS[metric].factor
            curves[", ".join([method_title(row.method), *rest])].append(
                (row.choices[setting], scores.mean(), scores.std())
            )
    return {label: np.nan_to_num(sorted(points)) for label, points in curves.items()}
