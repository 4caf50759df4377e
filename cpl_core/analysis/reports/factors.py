"""What helps? Whatever differs between rows is a factor, and each of its levels gets a paired effect.

A level's effect is its difference from the factor's reference level, averaged over the rows that agree in all else.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.inference.contrasts import Contrast, paired, paired_differences
from cpl_core.analysis.reports.report import Report
from cpl_core.analysis.reports.verdicts import enumerated
from cpl_core.analysis.scores.grouping import VERSION, setting_text
from cpl_core.analysis.scores.levels import (
    METHOD,
    RECORDING,
    Row,
    factor_title,
    followers,
    level_text,
    level_titles,
    levels_of,
    varying,
)
from cpl_core.analysis.scores.table import PAIR, PROBLEM, comparison_scores
from cpl_core.methods.catalog import CONSTANT
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.schema import ComparisonInfo, VoteInfo
from cpl_core.settings import HARDSHIPS, Settings

# Rows that differ in these are scored on other samples or grades, and so are never a pair.
_UNPAIRED = {*PROBLEM, "bins"} - {*HARDSHIPS}
_DEFAULTS = {"backbone": ("mlp", "cnn"), "readout": ("mean",)}
_MOST_NAMED = 6
_VERBS = {"better": "help{}", "worse": "hurt{}", "higher": "raise{} it", "lower": "lower{} it"}
_FIGURES = ["difference", "ci_low", "ci_high", "verdict", "p_holm", "mean", "against_mean", "pairs"]
_COLUMNS = ["factor", "level", "against", *_FIGURES]
_TITLES = ["factor_title", "level_title", "against_title"]


class Factors(NamedTuple):
    data: str
    # Its folder's name. Empty for runs.
    comparison: str
    # A row for each factor and level but the reference. `mean` and `against_mean` are over the `pairs`.
    table: pd.DataFrame
    notes: list[str]
    # The factors other than the method.
    varied: list[str]


class Effect(NamedTuple):
    """Which rows tell one level's effect."""

    # The factor, and then any that no rows tell apart from it.
    names: list[str]
    # Places among the rows: one with the level, and one with the reference level.
    matches: list[tuple[int, int]]


def _reference(rows: Sequence[Row], name: str, given: Row) -> Any:
    """The given level, or the default. Failing that the one that most rows have, and of those the lowest."""
    counts = Counter(row[name] for row in rows if name in row)
    wanted = [given[name]] if name in given else []
    usual = [Settings.model_fields[name].default] if name in Settings.model_fields else []
    found = [level for level in (*wanted, *_DEFAULTS.get(name, usual)) if level in counts]
    return found[0] if found else max(_in_order(name, list(counts)), key=counts.__getitem__)


def _in_order(name: str, levels: list[Any]) -> list[Any]:
    def place(level: Any) -> tuple[float, str]:
        return (level, "") if isinstance(level, int | float) else (np.inf, str(level))

    return levels if name == METHOD else sorted(levels, key=place)


def matched_rows(rows: Sequence[Row], factors: Sequence[str], references: Row) -> list[Effect]:
    """A level with no row that differs from the reference in it alone is matched with the nearest rows."""
    numbers = [{level: place for place, level in enumerate(levels_of(rows, name))} for name in factors]
    # (rows, factors), with -1 where a row never read the setting, which then matches any level.
    codes = np.full((len(rows), len(factors)), -1)
    for column, name in enumerate(factors):
        codes[:, column] = [numbers[column][row[name]] if name in row else -1 for row in rows]
    found: dict[frozenset[frozenset[int]], Effect] = {}
    for column, name in enumerate(factors):
        reference = _reference(rows, name, references)
        theirs = np.flatnonzero(codes[:, column] == numbers[column][reference])
        for level in _in_order(name, [level for level in numbers[column] if level != reference]):
            ours = np.flatnonzero(codes[:, column] == numbers[column][level])
            one, other = codes[ours, None], codes[None, theirs]
            differs = (one != other) & (one >= 0) & (other >= 0)
            first, partner = np.unravel_index(differs.sum(axis=2).argmin(), differs.shape[:2])
            joint = differs[first, partner]
            fits = (differs == joint).all(axis=2)
            fits &= ((one == one[first]) & (other == other[:, partner]))[..., joint].all(axis=2)
            matches = [(int(ours[own]), int(theirs[against])) for own, against in np.argwhere(fits)]
            names = [name, *(factors[place] for place in np.flatnonzero(joint).tolist() if place != column)]
            found.setdefault(frozenset(map(frozenset, matches)), Effect(names, matches))
    return list(found.values())


def _contrast(groups: Sequence[pd.DataFrame], effect: Effect) -> Contrast:
    """From each row's scores. A method with the very same results never read the setting, and would dilute it."""
    every, differing = list[Any](), list[Any]()
    for ours, theirs in ((groups[own], groups[other]) for own, other in effect.matches):
        every += (pairs := paired(ours, theirs))
        one, other = (
            own.filter(["mae", "rps", "val_mae"]).loc[[pair[side] for pair in pairs]].to_numpy()
            for side, own in enumerate((ours, theirs))
        )
        differing += [] if np.array_equal(one, other, equal_nan=True) else pairs
    return every if METHOD in effect.names else differing or every


def _titles(names: Iterable[str]) -> str:
    return enumerated([factor_title(name) for name in names])


def _notes(rows: Sequence[Row], following: dict[str, list[str]], found: Sequence[Effect]) -> list[str]:
    notes = [
        f"{_titles(names)} are confounded: no two rows differ in the first alone, "
        "so the difference is that of them together."
        for names in dict.fromkeys(tuple(own.names) for own in found if len(own.names) > 1)
    ]
    led: dict[str, list[str]] = {}
    for name, leaders in following.items():
        if name not in RECORDING:
            led.setdefault(_titles(leaders), []).append(name)
    notes += [
        f"the effect of {leaders} includes the change in {_titles(own)}." for leaders, own in led.items()
    ]
    titles = level_titles("backbone", levels_of(rows, "backbone"))
    shortened = [f"{title} is {level}" for level, title in titles.items() if title != level]
    notes += [f"here, {enumerated(shortened)}."] if shortened and len(titles) > 1 else []
    return [note[0].upper() + note[1:] for note in notes]


def effects(scores: pd.DataFrame, references: Row, metric: str = "mae") -> tuple[pd.DataFrame, list[str]]:
    """`Factors.table` and its notes, from scores on the same samples. `references` holds at least the control."""
    scores = scores[(scores["method"] != CONSTANT) | (references[METHOD] == CONSTANT)].dropna(subset=metric)
    groups = [own for _, own in scores.groupby(["method", "setting"], sort=False)]
    rows = [{METHOD: own["method"].iloc[0], **own["choices"].iloc[0]} for own in groups]
    following = followers(rows)
    factors = [name for name in varying(rows) if name not in {*following, *RECORDING}]
    titles = {name: level_titles(name, levels_of(rows, name)) for name in factors}
    found, pairs, described, unpaired = [], [], [], []
    for effect in matched_rows(rows, factors, references):
        names, (ours, theirs) = effect.names, (rows[place] for place in effect.matches[0])
        named = {
            "factor": " + ".join("version" if name == VERSION else name for name in names),
            "factor_title": " + ".join(map(factor_title, names)),
        }
        for column, row in (("level", ours), ("against", theirs)):
            values = (titles[name][None] if row[name] is None else str(row[name]) for name in names)
            named[column] = " + ".join(values)
            named[f"{column}_title"] = " + ".join(titles[name][row[name]] for name in names)
        if not (own := _contrast(groups, effect)):
            unpaired.append(
                "{level_title} and {against_title} share no seed, so they are not compared.".format(**named)
            )
            continue
        mean, against_mean = (scores[metric].loc[list(side)].mean() for side in zip(*own, strict=True))
        found.append(effect)
        pairs.append(own)
        described.append(named | {"mean": mean, "against_mean": against_mean, "pairs": len(own)})
    table = pd.DataFrame(described)
    if pairs:
        # Each factor is a question of its own, and its levels are one family.
        judged = (
            paired_differences(scores, [pairs[place] for place in own.index], metric).set_axis(own.index)
            for _, own in table.groupby("factor")
        )
        table = table.join(pd.concat(judged))
    return table.reindex(columns=[*_COLUMNS, *_TITLES]), [*_notes(rows, following, found), *unpaired]


def _factors(data: str, folder: str, scores: pd.DataFrame, references: Row, metric: str) -> Factors:
    table, notes = effects(scores, references, metric)
    return Factors(data, folder, table, notes, [name for name in table["factor"].unique() if name != METHOD])


def run_factors(data: str, scores: pd.DataFrame, control: str, metric: str = "mae") -> list[Factors]:
    """Of the runs on one data set: one for each of its variants, such as its categories."""
    variants = scores["choices"].map(
        lambda choices: setting_text({name: value for name, value in choices.items() if name in _UNPAIRED})
    )
    return [
        _factors(", ".join(filter(None, [data, str(variant)])), "", own, {METHOD: control}, metric)
        for variant, own in scores.groupby(variants, sort=False)
    ]


def comparison_factors(
    comparison: Comparison, data: str, control: str, metric: str = "mae", methods: Sequence[str] = ()
) -> Factors:
    """Each condition is the plain one with one level changed. With `methods`, only those count."""
    info, scores = comparison.info, comparison_scores(comparison)
    conditions = {name: own for name, own in info.conditions.items() if not own.keys() & _UNPAIRED}
    scores = scores[(scores["data"] == data) & scores["condition"].isin(conditions)]
    scores = scores[scores["method"].isin([*methods, control])] if methods else scores
    plain = plain_levels(info, data)
    choices = scores["condition"].map(
        lambda name: plain | {setting: file_name(value) for setting, value in conditions[name].items()}
    )
    scores = scores.assign(choices=choices, setting=choices.map(repr))
    # A condition may repeat the plain one.
    scores = scores.sort_values("condition", key=lambda names: names != PLAIN, kind="stable")
    scores = scores.drop_duplicates(["method", "setting", *PAIR])
    return _factors(data, comparison.path.resolve().name, scores, plain | {METHOD: control}, metric)


def factor_tables(report: Report) -> Iterator[Factors]:
    """Those that have a row. A comparison's validation scores chose its settings, so they give none."""
    found = []
    for comparison in report.compared if report.part == "test" else ():
        control = report.control_of(comparison)
        for data in comparison_scores(comparison)["data"].unique():
            found.append(comparison_factors(comparison, data, control, report.metric, list(report.methods)))
    for data, scores in report.run_scores.items():
        found += run_factors(data, scores, report.control_of(scores), report.metric)
    return (factors for factors in found if len(factors.table))


def finding(factors: Factors) -> str:
    """Which levels help and which hurt, in a sentence."""
    table, said = factors.table, []
    for verdict, verb in _VERBS.items():
        own = table[table["verdict"] == verdict]
        levels = [
            f"{level_text(factor, level)} (against {against})"
            for factor, level, against in own[["factor", "level_title", "against_title"]].to_numpy()
        ]
        if levels:
            said.append(f"{enumerated(levels, _MOST_NAMED)} {verb.format('s' * (len(levels) == 1))}")
    return f"On {factors.data}, {'; '.join(said) or 'no factor makes a clear difference'}."


def plain_levels(info: ComparisonInfo, data: str) -> dict[str, Any]:
    """What each swept setting is where it is not changed."""
    usual = {name: Settings.model_fields[name].default for name in HARDSHIPS}
    usual |= info.settings | info.data[data].plain
    return {
        name: file_name(usual.get(name, "default"))
        for changed in info.conditions.values()
        for name in changed.keys() - _UNPAIRED
    }


def winner_title(info: ComparisonInfo, data: str, vote: VoteInfo) -> str:
    """With its level of each swept setting that leaves the problem as it is."""
    trial, named = next(iter(vote.trials.values())), []
    for name, plain in plain_levels(info, data).items():
        if name not in HARDSHIPS and (level := trial.get(name, plain)) != "default":
            named.append(
                level_text(name, level if isinstance(level, str) else level_titles(name, [level])[level])
            )
    return f"{vote.title} with {enumerated(named)}" if named else vote.title


def factor_numbers(report: Report) -> pd.DataFrame:
    """Every table, one below another, as an exported CSV file has them."""
    report.require_results()
    found = [own.table.assign(data=own.data, comparison=own.comparison) for own in factor_tables(report)]
    table = pd.concat(found or [pd.DataFrame()], ignore_index=True)
    return table.reindex(columns=[*_COLUMNS, "data", "comparison"]).assign(
        part=report.part, difference_in=report.metric
    )
