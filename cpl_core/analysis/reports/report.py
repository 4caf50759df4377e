"""All the results in a folder. The terminal, the exports and the app show what this gives them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from cpl_core.analysis.geometry.samples import GEOMETRY_NAMES
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.inference.differences import judge, pooled, row_means
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS
from cpl_core.analysis.raters.agreement import panel_of
from cpl_core.analysis.reports import tables, verdicts
from cpl_core.analysis.reports.held_out_rater import BesideRaters, agreement_text, raters_table
from cpl_core.analysis.scores import grouping
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import (
    BY_MEDIAN,
    OWN_CONSTANT,
    comparison_scores,
    run_scores,
    table_name,
    with_geometry,
)
from cpl_core.common.errors import UserError, unknown
from cpl_core.data.splits import SET_TITLES, TEST
from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs import schema
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.reader import Run, UnreadableRun, read_arrays
from cpl_core.runs.schema import Panel

_GEOMETRY = [f"{name}{end}" for name in GEOMETRY_NAMES for end in ("", "_sd")]
# Programs read these, so new ones go last.
_COLUMNS = [
    *("method", "setting", "repeats"),
    *(f"{name}{end}" for name in METRICS if name not in FURTHER_METRICS for end in ("", "_sd")),
    *("difference", "ci_low", "ci_high", "verdict", "data", "part", "difference_in"),
    *("p_holm", "condition", "comparison"),
    *(f"{name}{end}" for name in FURTHER_METRICS for end in ("", "_sd")),
    *BY_MEDIAN,
    *_GEOMETRY,
]


class Section(NamedTuple):
    """A table of text under its title, and what it shows if the title does not say."""

    title: str
    table: pd.DataFrame
    finding: str = ""
    # Of runs: the name of their data set.
    data: str = ""
    # What its differences are from.
    against: str = "the control"


def default_control(methods: Collection[str]) -> str:
    return grouping.DEFAULT_CONTROL if grouping.DEFAULT_CONTROL in methods else next(iter(methods))


def condition_titles(comparison: Comparison, scores: pd.DataFrame) -> dict[str, str]:
    conditions = comparison.info.conditions
    grades = {len(data.classes) for data in comparison.info.data.values()}
    if len(grades) == 1 and any("bins" in changed for changed in conditions.values()):
        conditions = conditions | {PLAIN: {"bins": grades.pop()}}
    return {name: verdicts.condition_title(conditions[name]) for name in scores["condition"].unique()}


def _has_one_test_set(scores: pd.DataFrame) -> bool:
    """Whether two seeds put every sample that both track on the same side of the test set's edge."""
    seeds = scores[scores["method"] != CONSTANT].drop_duplicates(["method", "setting", "repeat"])
    alike = seeds[(seeds["setting"] == seeds["setting"].iloc[0]) & (seeds["fold"] == seeds["fold"].iloc[0])]
    runs = [own[0] for own in alike.drop_duplicates("repeat")["runs"][:2]]
    try:
        first, second = (read_arrays(run.path / schema.SAMPLE_ARRAYS, ("rows", "parts")) for run in runs)
    except (UnreadableRun, ValueError):
        return False
    _, ours, theirs = np.intersect1d(first["rows"], second["rows"], return_indices=True)
    tested = first["parts"][ours] == TEST
    return bool(tested.sum() > 3 and (tested == (second["parts"][theirs] == TEST)).all())


def run_finding(data: str, scores: pd.DataFrame, table: pd.DataFrame, control: str, metric: str) -> str:
    """The verdict on runs, from their scores and `judge`'s table of them."""
    said = verdicts.finding(data, table, control, metric)
    by_seeds = table[(table.index != CONSTANT) & ~table["by_samples"]]
    if by_seeds["verdict"].isin(["better", "worse"]).any() and _has_one_test_set(scores):
        return f"{said} Every seed has the same test set, so this holds for those samples alone."
    return said


@dataclass
class Result:
    """The scores of one data set in one condition, from runs or from the comparison `source`, against a control."""

    scores: pd.DataFrame
    control: str
    metric: str = "mae"
    source: Comparison | None = None

    def __post_init__(self) -> None:
        self.data, self.condition = self.scores["data"].iloc[0], self.scores["condition"].iloc[0]

    @cached_property
    def table(self) -> pd.DataFrame:
        return judge(self.scores, self.control, self.metric)

    @cached_property
    def raters(self) -> BesideRaters:
        return BesideRaters(self.scores)

    def with_rater(self, table: pd.DataFrame) -> pd.DataFrame:
        """These rows of its table, and a held-out rater's where the data has ratings."""
        return self.raters.with_row(table, self.control, self.metric)


@dataclass
class Report:
    """`runs` are those trained by themselves: a comparison's own runs are one model of one fold, and no result.

    `methods` are the rows to show of a comparison, whose figures do not depend on them.
    """

    runs: Sequence[Run] = ()
    compared: Sequence[Comparison] = ()
    control: str | None = None
    metric: str = "mae"
    part: str = "test"
    methods: Collection[str] = ()

    def __post_init__(self) -> None:
        self._results = dict[tuple[Comparison | None, str], list[Result]]()
        if self.metric not in MEASURES:
            raise unknown("metric", self.metric, MEASURES)
        everything = [*self.run_scores.values(), *map(comparison_scores, self.compared)]
        present = dict.fromkeys(name for scores in everything for name in scores["method"])
        if self.control and table_name(self.control) in present:
            self.control = table_name(self.control)
        if self.control and present and self.control not in present:
            kind = "method in this comparison" if self.compared else "finished run of the control"
            raise unknown(kind, self.control, present)

    @cached_property
    def run_scores(self) -> dict[str, pd.DataFrame]:
        """By data set."""
        data_sets = grouping.by_data_set(self.runs)
        found = {name: run_scores(group, self.part, name) for name, group in data_sets.items()}
        return found if self.metric in METRICS else {name: with_geometry(own) for name, own in found.items()}

    def control_of(self, source: pd.DataFrame | Comparison) -> str:
        """The one that was asked for, where these runs' scores or this comparison have it."""
        methods = list((comparison_scores(source) if isinstance(source, Comparison) else source)["method"])
        if self.control in methods:
            return str(self.control)
        if isinstance(source, Comparison):
            return source.info.control if OWN_CONSTANT not in methods else table_name(source.info.control)
        return default_control(methods)

    def results(self, source: Comparison | None = None, condition: str = PLAIN) -> list[Result]:
        """For each data set of a comparison, or else of the runs. Each is judged once, however often it is shown."""
        if (key := (source, condition)) not in self._results:
            parts = list(self.run_scores.values())
            if source:
                scores = comparison_scores(source)
                scores = scores[scores["condition"] == condition]
                parts = [own for _, own in scores.groupby("data", sort=False)]
            self._results[key] = [
                Result(own, self.control_of(source or own), self.metric, source) for own in parts
            ]
        return self._results[key]

    def pooled(self, source: Comparison | None = None) -> tuple[str, pd.DataFrame] | None:
        """Over a comparison's data sets, or else over the runs': the verdict and `differences.pooled`'s table."""
        if len(results := self.results(source)) < 2:
            return None
        scores = pd.concat([own.scores for own in results], ignore_index=True)
        control = self.control_of(source or scores)
        if (count := scores["data"][scores["method"] == control].nunique()) < 2:
            return None
        table = pooled(scores, control, self.metric).drop(CONSTANT, errors="ignore")
        has_verdict = table["p_holm"].notna().any()
        return (verdicts.pooled_verdict(table, count, control, self.metric), table) if has_verdict else None

    def _pooled(self, source: Comparison | None = None) -> Iterator[Section]:
        if found := self.pooled(source):
            yield Section(found[0], tables.gaps_text(self.shown(found[1]), self.metric))

    def panel(self, data: str, source: Comparison | None = None, condition: str = PLAIN) -> Panel | None:
        """What all the ratings of a comparison's data set, or else of the runs', say of its raters."""
        with suppress(UnreadableRun):
            if source is None:
                return self.run_scores[data]["runs"].iloc[0][0].tracked.panel
            if ratings := source.ratings(data, condition):
                return panel_of(ratings, int(ratings.grades.max()) + 1)
        return None

    def _beside(self, result: Result) -> Iterator[Section]:
        if raters := result.raters:
            said = raters.finding(result.data) or f"{result.data}: beside a held-out rater"
            caveat = f"{raters.caveat()} {agreement_text(self.panel(result.data, result.source))}".strip()
            yield Section(said, raters.text(), caveat, against="a held-out rater")

    def raters(self) -> pd.DataFrame:
        """A row for each named rater of each data set."""
        self.require_results()
        sources = [(data, own) for own in self.compared for data in own.info.data]
        found = [
            raters_table(panel).assign(data=data, agreement=panel.agreement)
            for data, source in (*sources, *product(self.run_scores, [None]))
            if (panel := self.panel(data, source))
        ]
        if not any(map(len, found)):
            raise UserError(
                "These results have no named raters. Train with a --label for each rater's column, or with --rater."
            )
        return pd.concat(found).drop_duplicates(ignore_index=True)

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table.index.isin([*self.methods, CONSTANT])] if self.methods else table

    def doubts(self) -> list[str]:
        """The notes on the data that say why its scores may be too good."""
        noted = [(run.info.data.name, run.info.data.notes) for run in self.runs]
        noted += [(name, data.notes) for own in self.compared for name, data in own.info.data.items()]
        found = (f"{name}: {note}" for name, notes in noted for note in notes if FLATTER in note)
        return list(dict.fromkeys(found))

    def sections(self) -> Iterator[Section]:
        for comparison in self.compared:
            is_alone = len(self.compared) == 1 and not self.run_scores
            opening = "" if is_alone else f"The comparison in {comparison.path}. "
            for section in (self._tested if self.part == "test" else self._validated)(comparison):
                yield section._replace(title=opening + section.title)
                opening = ""
        for own in self.results():
            yield Section(
                f"{own.data}: measured on the {SET_TITLES[self.part]}, at the epoch that validation chose",
                tables.spreads_text(own.with_rater(own.table), self.metric),
                run_finding(own.data, own.scores, own.table, own.control, self.metric),
                own.data,
            )
            yield from self._beside(own)
        yield from self._pooled()

    def _tested(self, comparison: Comparison) -> Iterator[Section]:
        scores, control, metric = comparison_scores(comparison), self.control_of(comparison), self.metric
        for own in self.results(comparison):
            text = tables.differences_text(own.with_rater(self.shown(own.table)), metric)
            yield Section(verdicts.verdict(own.data, own.table, control, metric), text)
            yield from self._beside(own)
        yield from self._pooled(comparison)
        plain = scores[scores["condition"] == PLAIN]
        ranked = rankings.ranked_methods(plain, metric)
        if min(ranked.shape) > 1:
            yield Section(verdicts.rank_verdict(ranked, control, plain), tables.ranks_text(ranked))
        titles = condition_titles(comparison, scores)
        for against, other in rankings.AGAINST.items() if set(titles) != {PLAIN} else ():
            if len(gains := rankings.gains(scores, against, metric)):
                title = f"Each method's gain over {other}. Above 0 is better, and * is beyond the noise."
                yield Section(title, tables.gains_text(gains, titles, metric))

    def _validated(self, comparison: Comparison) -> Iterator[Section]:
        """A comparison keeps only the MAE of validation, and tuning has made that too good to test."""
        scores = comparison_scores(comparison)
        for condition, title in condition_titles(comparison, scores).items():
            own = scores[scores["condition"] == condition]
            where = "" if condition == PLAIN else f", with {title}"
            yield Section(
                f"MAE on the validation set{where}. The settings were chosen on it, so it gives no verdict.",
                tables.means_text(own.assign(mae=own["val_mae"])),
            )

    def _numbers(self, result: Result) -> pd.DataFrame:
        if (source := result.source) is None:
            table = result.table.copy()
            table[_GEOMETRY] = row_means(with_geometry(result.scores))[_GEOMETRY].to_numpy()
            # A user's own class may be called Constant, and a program finds it by that name.
            table = result.with_rater(table).rename(index={CONSTANT: method_title(CONSTANT)})
        elif self.part == "test":
            table = result.with_rater(self.shown(result.table))
        else:
            means = self.shown(row_means(result.scores))
            table = means[["setting", "repeats"]].assign(mae=means["val_mae"])
        if source:
            table = table.assign(condition=result.condition, comparison=source.path.resolve().name)
        table = table.assign(data=result.data, part=self.part, difference_in=self.metric)
        return table.rename(index={OWN_CONSTANT: CONSTANT}).reset_index().reindex(columns=_COLUMNS)

    def numbers(self) -> pd.DataFrame:
        """Every table's means, spreads and differences, one below another, as an exported CSV file has them."""
        self.require_results()
        compared = [
            result
            for comparison in self.compared
            for condition in comparison_scores(comparison)["condition"].unique()
            for result in self.results(comparison, condition)
        ]
        return pd.concat(map(self._numbers, [*compared, *self.results()]), ignore_index=True)

    def require_results(self) -> None:
        if not (self.compared or self.run_scores):
            raise UserError("None of these runs has finished, so there are no results yet.")
