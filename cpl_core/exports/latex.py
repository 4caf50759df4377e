"""Tables of text as LaTeX, with the best figure of each column in bold and the verdicts marked."""

from collections.abc import Iterator

import pandas as pd

from cpl_core.analysis import tables
from cpl_core.analysis.metrics import FURTHER_METRICS, METRICS
from cpl_core.analysis.reports import Report
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import Comparison

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "±": r"$\pm$", "Δ": r"$\Delta$"}
)
_MARKS = {"better": r"\rlap{$^{\ast}$}", "worse": r"\rlap{$^{\dagger}$}"}
_KEY = r"Bold is the best; $\ast$ is better than the control by more than the noise, and $\dagger$ worse."
# By a column's title: whether higher is better.
_DIRECTIONS = {metric.title: metric.higher_is_better for metric in METRICS.values()} | {
    "MAE by the median": False,
    "Mean rank": False,
}
# As many as a page has room for.
_MOST_DATA_SETS = 7


def escaped(text: object) -> str:
    return str(text).translate(_ESCAPES)


def _tabular(cells: pd.DataFrame, caption: str) -> str:
    """The cells and the caption are LaTeX already."""
    header, *rows = (
        " & ".join(row) + r" \\" for row in [map(escaped, cells.columns), *cells.itertuples(index=False)]
    )
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{l{'r' * (cells.shape[1] - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def latex_table(table: pd.DataFrame, caption: str) -> str:
    """It needs the booktabs package."""
    return _tabular(table.map(escaped), escaped(caption))


def _best_in_bold(figures: pd.Series, higher_is_better: bool) -> pd.Series:
    """All that are the best as printed, so that no digit that the reader cannot see breaks a tie."""
    means, cells = pd.to_numeric(figures.str.split().str[0]), figures.map(escaped)
    return cells.mask(means == (means.max() if higher_is_better else means.min()), r"\textbf{" + cells + "}")


def _marks(verdicts: pd.Series) -> pd.Series:
    return verdicts.map(lambda word: _MARKS.get(word, ""))


def _emphasised(table: pd.DataFrame, caption: str, metric: str) -> str:
    table = table.drop(
        columns=[METRICS[name].title for name in FURTHER_METRICS if name != metric], errors="ignore"
    )
    cells, caption = table.map(escaped), escaped(caption)
    for title in table.columns.intersection(_DIRECTIONS):
        cells[title] = _best_in_bold(table[title], _DIRECTIONS[title])
    if "Verdict" in table:
        cells[METRICS[metric].title] += _marks(table["Verdict"])
        caption += f" {_KEY}"
    return _tabular(cells, caption)


def _overviews(report: Report, comparison: Comparison) -> Iterator[str]:
    """With several data sets: a row a method, and a column a data set."""
    metric, columns = METRICS[report.metric], {}
    for data, whole in report.judged(comparison):
        table = report.shown(whole)
        figures = table[report.metric].map(lambda value: tables.figure_text(value, report.metric))
        columns[data] = _best_in_bold(figures, metric.higher_is_better) + _marks(table["verdict"])
    wide = pd.concat(columns, axis=1).fillna("").rename(index=lambda name: escaped(method_title(name)))
    control = method_title(report.control_of(comparison))
    caption = escaped(f"{metric.title}, as the mean over the test folds. The control is {control}.")
    for start in range(0, len(columns), _MOST_DATA_SETS) if len(columns) > 1 else ():
        part = wide.iloc[:, start : start + _MOST_DATA_SETS]
        yield _tabular(part.reset_index(names="Method", allow_duplicates=True), f"{caption} {_KEY}")


def report_latex(report: Report) -> str:
    """The overviews, and the tables that `cpl report` prints, each with its title and finding as the caption."""
    report.require_results()
    tested = report.compared if report.part == "test" else ()
    found = [table for comparison in tested for table in _overviews(report, comparison)]
    for section in report.sections():
        caption = section.title
        if section.data:
            control = report.control_of(report.run_scores[section.data])
            caption += f": mean ± standard deviation over n repeats, and paired differences from {control}."
        found.append(_emphasised(section.table, f"{caption} {section.finding}".strip(), report.metric))
    return "\n".join(found)
