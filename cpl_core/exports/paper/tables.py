"""Tables of text as LaTeX, with the best figure of each column in bold and the verdicts marked."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cpl_core.analysis.geometry.samples import GEOMETRY
from cpl_core.analysis.reports import tables
from cpl_core.analysis.reports.factors import factor_tables
from cpl_core.analysis.reports.report import Report, Section
from cpl_core.analysis.scores.measures import MEASURES, verdict_word
from cpl_core.analysis.scores.table import with_geometry
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.paper.escaping import escaped
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs.comparison import PLAIN, Comparison

INTERVALS = (
    "The 95% intervals are corrected for the number of comparisons, and decide the verdict: "
    "a difference is more than noise only where its interval excludes zero."
)
_MARKS = {"better": r"\ast", "worse": r"\dagger", "higher": r"\uparrow", "lower": r"\downarrow"}
# By a column's title: whether higher is better. Some of the geometry has no better direction.
_DIRECTIONS = {"Mean rank": False} | {
    measure.title: measure.higher_is_better
    for name, measure in MEASURES.items()
    if verdict_word(1, name) in ("better", "worse")
}
_TITLES = [measure.title for measure in MEASURES.values()]
# About as many as a page has room for: letters in a line, and rows.
_LETTERS, _ROWS = 150, 48
# A table that is still too wide shrinks.
_FITTED = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def _heading(title: str) -> str:
    """A measure of geometry says on a second line which samples it is of."""
    lines = title.split(", ") if title in _TITLES else [title]
    return (
        escaped(title) if len(lines) == 1 else rf"\shortstack[r]{{{escaped(lines[0])},\\{escaped(lines[1])}}}"
    )


def _tabular(cells: pd.DataFrame, naming: int) -> str:
    """The cells are LaTeX already. The first `naming` columns are words."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in [map(_heading, cells.columns), *cells.itertuples(index=False)]
    )
    opening = rf"\begin{{tabular}}{{{'l' * naming}{'r' * (cells.shape[1] - naming)}}}"
    return "\n".join(
        [_FITTED, opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}"]
    )


def _floated(body: str, caption: str) -> str:
    style = r"\centering\footnotesize\setlength{\tabcolsep}{5pt}"
    return "\n".join(
        [r"\begin{table*}[tp]", style, rf"\caption{{{caption}}}\smallskip", body, r"\end{table*}", ""]
    )


def _blocks(text: pd.DataFrame) -> list[list[int]]:
    """The places of the columns, in blocks that fit a page. Each block repeats the first, which names a row."""
    widths = [2 + max(len(str(cell)) for cell in (title, *column)) for title, column in text.items()]
    blocks = [[0]]
    for place in range(1, len(widths)):
        if blocks[-1] != [0] and sum(widths[column] for column in [*blocks[-1], place]) > _LETTERS:
            blocks.append([0])
        blocks[-1].append(place)
    return blocks


def _emphasised(
    text: pd.DataFrame,
    caption: str,
    directions: Mapping[int, bool],
    verdicts: Mapping[int, pd.Series],
    against: str = "the control",
    naming: int = 1,
) -> str:
    """By a column's place: whether higher is better, and its rows' verdicts. The first `naming` columns are words."""
    cells = text.map(escaped)
    said = [escaped(caption), *["Bold marks the best of a column."] * bool(directions)]
    for place in range(naming, text.shape[1]):
        cells.iloc[:, place] = cells.iloc[:, place].str.replace(r"(?<!\w)-\d[\d.]*", r"$\g<0>$", regex=True)
    for place, higher_is_better in directions.items():
        # As printed, so that no digit that the reader cannot see breaks a tie.
        means, own = pd.to_numeric(text.iloc[:, place].str.split().str[0]), cells.iloc[:, place]
        is_best = means == (means.max() if higher_is_better else means.min())
        cells.iloc[:, place] = own.mask(is_best & ~is_best.all(), r"\textbf{" + own + "}")
    for word, mark in _MARKS.items():
        marked = [(row, place) for place, words in verdicts.items() for row in np.flatnonzero(words == word)]
        for row, place in marked:
            cells.iloc[row, place] += rf"\rlap{{$^{mark}$}}"
        said += [f"A ${mark}$ marks one that is {word} than {against} by more than the noise."] * bool(marked)
    # Only a table with a column for each data set or condition can be continued sideways.
    blocks = (
        _blocks(text)
        if naming == 1 and not text.columns.isin(_TITLES).any()
        else [list(range(text.shape[1]))]
    )
    pieces = [
        cells.iloc[start : start + _ROWS, block] for block in blocks for start in range(0, len(cells), _ROWS)
    ]
    return "\n".join(
        _floated(_tabular(piece, naming), "The table before, continued." if place else " ".join(said))
        for place, piece in enumerate(pieces)
    )


def _section(section: Section, caption: str, metric: str) -> str:
    """Its main columns, with marks in place of the verdicts' words. results.csv has the others."""
    # Beside a rater, the difference is always in MAE.
    metric = "mae" if "Δ MAE [95% CI]" in section.table else metric
    text, title = tables.main_columns(section.table, metric), MEASURES[metric].title
    against = section.against
    if title in text:
        text = text.assign(**{title: section.table[title]})
    words, text = text.get("Verdict"), text.drop(columns="Verdict", errors="ignore")
    titles = list(text.columns)
    directions = {place: _DIRECTIONS[own] for place, own in enumerate(titles) if own in _DIRECTIONS}
    differences = [place for place, own in enumerate(titles) if own.startswith(f"Δ {title}")]
    marked = [titles.index(title)] if title in titles else differences
    said = [
        caption,
        *[f"Δ is the paired difference from {against}. {INTERVALS}"] * bool(differences),
        section.finding,
    ]
    verdicts = {} if words is None else dict.fromkeys(marked, words)
    naming = min(marked or directions or [1])
    # A factor's levels are no rivals of another's.
    directions = {} if "Factor" in titles[:1] else directions
    return _emphasised(text, " ".join(filter(None, said)), directions, verdicts, against, naming)


def _overview(report: Report, comparison: Comparison) -> str:
    """A row a method, and a column a data set."""
    judged = pd.concat({own.data: report.shown(own.table) for own in report.results(comparison)}, axis=1)
    figures, words = (judged.xs(name, axis=1, level=1) for name in (report.metric, "verdict"))
    text = figures.map(tables.figure_text, metric=report.metric).rename(index=method_title)
    metric, places = MEASURES[report.metric], range(1, 1 + text.shape[1])
    control = method_title(report.control_of(comparison))
    return _emphasised(
        text.reset_index(names="Method", allow_duplicates=True),
        f"Each figure is the mean {metric.title} over the test folds. The control is {control}.",
        dict.fromkeys(places, metric.higher_is_better),
        {place: words.iloc[:, place - 1] for place in places},
    )


def _comparison_tables(report: Report, comparison: Comparison) -> Iterator[str]:
    if report.part == "test" and comparison.scores_in(PLAIN)["data"].nunique() > 1:
        yield _overview(report, comparison)
    # Among others, its first title would name its folder.
    alone = replace(report, runs=(), compared=[comparison], control=report.control_of(comparison))
    for section in alone.sections():
        yield _section(section, section.title, report.metric)


def _runs_caption(report: Report, data: str) -> str:
    scores = report.run_scores[data]
    counts = scores[scores["method"] != CONSTANT].groupby(["method", "setting"]).size()
    count = counts.max() if counts.nunique() == 1 else "n"
    repeats = "folds and seeds" if scores["fold"].nunique() > 1 else "seeds"
    spread = f"Each figure is the mean over {count} {repeats}, and ± gives their standard deviation."
    said = [
        f"Results on the {SET_TITLES[report.part]} of {data}, at the epoch that validation chose.",
        spread if counts.max() > 1 else "Each row is one run.",
        f"The control is {method_title(report.control_of(scores))}, with each row's own settings.",
    ]
    return " ".join(said)


def _run_tables(report: Report) -> Iterator[str]:
    controls = [report.control_of(scores) for scores in report.run_scores.values()]
    alone = replace(report, compared=(), control=report.control if report.control in controls else None)
    for section in alone.sections():
        caption = _runs_caption(report, section.data) if section.data else section.title
        yield _section(section, caption, report.metric)


def _factor_tables(report: Report) -> Iterator[str]:
    for factors in (own for own in factor_tables(report) if own.varied):
        said = [
            f"What helps on {factors.data}. Each effect is the mean over the rows that agree in all else.",
            *factors.notes,
        ]
        section = Section(
            "", tables.factors_text(factors.table, report.metric), against="the level that it stands against"
        )
        yield _section(section, " ".join(said), report.metric)


def _geometry_tables(report: Report) -> Iterator[str]:
    for data, scores in report.run_scores.items():
        if len(text := tables.geometry_text(with_geometry(scores))):
            said = (
                f"The geometry of the features on {data}, at the epoch that validation chose. "
                f"Within / between is t{GEOMETRY['within_between'].description[1:]}"
            )
            yield _emphasised(text, said, {}, {}, naming=int((~text.columns.isin(_TITLES)).sum()))


def report_latex(report: Report) -> str:
    """An overview of each comparison on several data sets, and then the tables that `cpl report` prints."""
    report.require_results()
    found = [table for comparison in report.compared for table in _comparison_tables(report, comparison)]
    return "\n".join([*found, *_run_tables(report), *_factor_tables(report), *_geometry_tables(report)])
