"""All that a paper needs, as one archive: tables, figures, a paragraph of methods, and the means to repeat it."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile

from cpl_core.analysis.reports.factors import factor_numbers
from cpl_core.analysis.reports.report import Report
from cpl_core.common.errors import listed
from cpl_core.exports.charts.drawing import charts_bytes
from cpl_core.exports.charts.reports import named_charts
from cpl_core.exports.contents import ids_text
from cpl_core.exports.drawing.canvas import COLUMN_WIDTH
from cpl_core.exports.paper.escaping import escaped
from cpl_core.exports.paper.methods import methods_latex
from cpl_core.exports.paper.repeating import counted_runs, repeating_script, versions_text
from cpl_core.exports.paper.splits import SplitReader, report_splits
from cpl_core.exports.paper.tables import INTERVALS, report_latex
from cpl_core.exports.series.choice import best_series
from cpl_core.exports.series.curves import curves
from cpl_core.exports.series.figures import Captioned
from cpl_core.exports.series.grades import confusion, distributions
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs.reader import Run
from cpl_core.watching import SILENT, Watcher

_GEOMETRY = ("within_between", "sample_order", "first_axis_share", "q_peak")
# By a chart's kind. Its title goes into the braces.
_CAPTIONS = {
    **dict.fromkeys(
        ("differences", "pooled", "factors"),
        "{} Grey marks a difference that is not shown to be more than noise. " + INTERVALS,
    ),
    "map": "Each cell is a method's {} in one condition.",
}
# In inches: a wider figure spans both columns.
_WIDEST_IN_COLUMN = 4.5
_DOCUMENT = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\begin{document}
\section*{Methods}
{\sloppy\input{methods}\par}
\input{tables}
\clearpage
\input{figures}
\end{document}
"""


def _run_figures(report: Report, runs: Sequence[Run], width: float) -> Iterator[tuple[str, Captioned]]:
    series = best_series(runs, report.metric, report.part, report.control)
    shown = [run for own in series.runs.values() for run in own]
    if all(run.has_predictions for run in shown):
        yield "curves", curves(series, report.metric, report.part, width)
        yield "confusion", confusion(series, report.part, width)
        yield "p-against-q", distributions(series, (), width)
    for measure in _GEOMETRY:
        yield measure, curves(series, measure, report.part, width)


def _figures(report: Report, width: float) -> Iterator[tuple[str, Captioned]]:
    for kind, subject, chart in named_charts(report):
        caption = _CAPTIONS.get(kind, "{}").format(chart.title)
        yield (
            f"{kind} {subject}",
            Captioned(caption, partial(charts_bytes, [replace(chart, title="")], width=width)),
        )
    for data, runs in counted_runs(report).items():
        for name, figure in _run_figures(report, runs, width):
            yield f"{name} {data}", figure._replace(caption=f"{figure.caption} The data set is {data}.")


def _floated(name: str, caption: str, width: float) -> str:
    kind = "figure*" if width > _WIDEST_IN_COLUMN else "figure"
    picture = rf"\includegraphics[width=\linewidth,height=0.75\textheight,keepaspectratio]{{{name}}}"
    lines = [rf"\begin{{{kind}}}[htp]", r"\centering", picture, rf"\caption{{{escaped(caption)}}}"]
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def paper_bytes(
    report: Report,
    width: float | None = None,
    read_split: SplitReader | None = None,
    watcher: Watcher = SILENT,
) -> bytes:
    """docs/reference/exports.md lists its files. `watcher` hears what it holds of the samples, and what it lacks."""
    file, floats, width = io.BytesIO(), dict[str, str](), width or COLUMN_WIDTH
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("paper.tex", _DOCUMENT)
        archive.writestr("tables.tex", report_latex(report))
        archive.writestr("methods.tex", methods_latex(report))
        archive.writestr("results.csv", csv_bytes(report.numbers()))
        archive.writestr("factors.csv", csv_bytes(factor_numbers(report)))
        archive.writestr("repeat.sh", repeating_script(report))
        archive.writestr("versions.txt", versions_text(report))
        splits = report_splits(report, read_split)
        # Its name tells a reader who never saw the notes.
        split_name = "split-partial.csv" if splits.gaps else "split.csv"
        archive.writestr(split_name, csv_bytes(splits.table))
        for title, figure in _figures(report, width):
            # Only these letters are safe both in a file's name and in LaTeX.
            name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:80].strip("-")
            name += f"-{len(floats)}" * (name in floats)
            for kind in ("pdf", "svg"):
                archive.writestr(f"{name}.{kind}", figure.draw(kind))
            floats[name] = _floated(name, figure.caption, width)
        archive.writestr("figures.tex", "\n".join(floats.values()))
    columns = [run.tracked.texts.id_column for runs in counted_runs(report).values() for run in runs[:1]]
    watcher.note(f"{split_name} holds samples' {ids_text(columns)} and parts, and no grade or other column.")
    for reason in dict.fromkeys(splits.gaps.values()):
        watcher.note(
            f"It lacks samples of {listed(data for data, own in splits.gaps.items() if own == reason)}. {reason}"
        )
    return file.getvalue()
