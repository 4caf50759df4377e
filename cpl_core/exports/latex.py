"""Tables of text as LaTeX, with the best figure of each column in bold and the verdicts marked."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cpl_core.analysis import tables
from cpl_core.analysis.metrics import METRICS
from cpl_core.analysis.reports import Report
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import PLAIN, Comparison

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "±": r"$\pm$", "Δ": r"$\Delta$"}
)
_MARKS = {"better": r"\ast", "worse": r"\dagger"}
# By a column's title: whether higher is better.
_DIRECTIONS = {metric.title: metric.higher_is_better for metric in METRICS.values()} | {
    "MAE by the median": False,
    "Mean rank": False,
}
# About as many as a page has room for in a line.
_LETTERS = 128


def escaped(text: object) -> str:
    return str(text).translate(_ESCAPES)


def _tabular(cells: pd.DataFrame) -> list[str]:
    """The cells are LaTeX already."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in [map(escaped, cells.columns), *cells.itertuples(index=False)]
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (cells.shape[1] - 1)}}}"
    return [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]


def _floated(blocks: Sequence[pd.DataFrame], caption: str) -> str:
    body = "\n\\par\\smallskip\n".join("\n".join(_tabular(block)) for block in blocks)
    style = r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"
    return "\n".join([r"\begin{table*}", style, rf"\caption{{{caption}}}", body, r"\end{table*}", ""])


def _blocks(text: pd.DataFrame) -> list[list[int]]:
    """The places of the columns, in blocks that fit a page. Each block repeats those that name a row."""
    widths = [2 + max(len(str(cell)) for cell in (title, *column)) for title, column in text.items()]
    naming = [0, 1] if "Setting" in text.columns[:2] else [0]
    blocks = [list(naming)]
    for place in range(len(naming), len(widths)):
        if blocks[-1] != naming and sum(widths[column] for column in [*blocks[-1], place]) > _LETTERS:
            blocks.append(list(naming))
        blocks[-1].append(place)
    return blocks


def _emphasised(
    text: pd.DataFrame, caption: str, directions: Mapping[int, bool], verdicts: Mapping[int, pd.Series]
) -> str:
    """By a column's place: whether higher is better, and its rows' verdicts."""
    cells, said = text.map(escaped), [escaped(caption), *["Bold is the best."] * bool(directions)]
    for place, higher_is_better in directions.items():
        # As printed, so that no digit that the reader cannot see breaks a tie.
        means, own = pd.to_numeric(text.iloc[:, place].str.split().str[0]), cells.iloc[:, place]
        is_best = means == (means.max() if higher_is_better else means.min())
        cells.iloc[:, place] = own.mask(is_best & ~is_best.all(), r"\textbf{" + own + "}")
    for word, mark in _MARKS.items():
        marked = [(row, place) for place, words in verdicts.items() for row in np.flatnonzero(words == word)]
        for row, place in marked:
            cells.iloc[row, place] += rf"\rlap{{$^{mark}$}}"
        said += [f"${mark}$ is {word} than the control by more than the noise."] * bool(marked)
    return _floated([cells.iloc[:, block] for block in _blocks(text)], " ".join(said))


def _section(text: pd.DataFrame, caption: str, metric: str) -> str:
    titles = list(text.columns)
    directions = {place: _DIRECTIONS[title] for place, title in enumerate(titles) if title in _DIRECTIONS}
    is_judged = {"Verdict", METRICS[metric].title} <= set(titles)
    verdicts = {titles.index(METRICS[metric].title): text["Verdict"]} if is_judged else {}
    return _emphasised(text, caption, directions, verdicts)


def _overview(report: Report, comparison: Comparison) -> str:
    """A row a method, and a column a data set."""
    judged = pd.concat({data: report.shown(table) for data, table in report.judged(comparison)}, axis=1)
    figures, words = (judged.xs(name, axis=1, level=1) for name in (report.metric, "verdict"))
    text = figures.map(tables.figure_text, metric=report.metric).rename(index=method_title)
    metric, places = METRICS[report.metric], range(1, 1 + text.shape[1])
    control = method_title(report.control_of(comparison))
    return _emphasised(
        text.reset_index(names="Method", allow_duplicates=True),
        f"{metric.title}, as the mean over the test folds. The control is {control}.",
        dict.fromkeys(places, metric.higher_is_better),
        {place: words.iloc[:, place - 1] for place in places},
    )


def report_latex(report: Report) -> str:
    """An overview of each comparison on several data sets, and then the tables that `cpl report` prints."""
    report.require_results()
    tested = report.compared if report.part == "test" else ()
    found = [_overview(report, own) for own in tested if own.scores_in(PLAIN)["data"].nunique() > 1]
    for section in report.sections():
        caption = section.title
        if section.data:
            control = report.control_of(report.run_scores[section.data])
            caption += f": mean ± standard deviation over n repeats, and paired differences from {control}."
        found.append(_section(section.table, f"{caption} {section.finding}".strip(), report.metric))
    return "\n".join(found)
