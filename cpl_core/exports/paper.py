"""A paper's tables and figures, as one archive."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

from cpl_core.analysis.reports import Report
from cpl_core.analysis.scores import ROW
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports import run_figures
from cpl_core.exports.canvas import figure_bytes, styled
from cpl_core.exports.captions import own_words
from cpl_core.exports.charts import charts_bytes
from cpl_core.exports.comparisons import named_charts
from cpl_core.exports.figure import COLUMN_WIDTH
from cpl_core.exports.latex import escaped, report_latex
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.methods.catalog import method_title
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import class_marks
from cpl_core.viewer.views import panel_notes

_RUN_FIGURES = {
    "curves": (run_figures.curves_figure, "The mean over repeats, in a band from the lowest to the highest."),
    "confusion": (
        run_figures.confusion_figure,
        "Samples of the {set} at the best epoch, summed over repeats. The shade is the share of the true class.",
    ),
    "p-against-q": (
        run_figures.distributions_figure,
        "The mean P of the {set}'s samples of class y (bars), and Q of that class's proxy (line), at the best epoch.",
    ),
}


class _Figure(NamedTuple):
    name: str
    caption: str
    # From "pdf" or "svg" to the file's content.
    draw: Callable[[str], bytes]


def _run_figure(name: str, rows: run_figures.Rows, report: Report, width: float, kind: str) -> bytes:
    words = "".join([*rows, *own_words([runs[0] for runs in rows.values()])])
    with styled("light", 6, words):
        return figure_bytes(_RUN_FIGURES[name][0](rows, report.part, report.metric, width), kind)


def curves_bytes(
    runs: Sequence[Run], kind: str, part: str, metric: str, width: float | None, theme: str
) -> bytes:
    """One line for each run."""
    rows = {f"{run.title} {note}".strip(): [run] for run, note in zip(runs, panel_notes(runs), strict=True)}
    with styled(theme, 6, "".join(own_words(runs))):
        return figure_bytes(run_figures.curves_figure(rows, part, metric, width or COLUMN_WIDTH), kind)


def _run_figures(report: Report, data: str, scores: pd.DataFrame, width: float) -> Iterator[_Figure]:
    rows = {
        f"{method_title(method)} {setting}".strip(): runs
        for (method, setting), runs in scores.groupby(ROW, sort=False)["runs"].sum().items()
        if runs and all(run.epochs for run in runs)
    }
    shown = dict(list(rows.items())[:MAX_RUNS_IN_SCENE])
    for name, (_, caption) in _RUN_FIGURES.items() if shown else ():
        classes = list(next(iter(shown.values()))[0].info.classes)
        said = [f"{data}.", caption.format(set=SET_TITLES[report.part])]
        if name != "curves" and class_marks(classes) != classes:
            said.append(f"The classes, from 0: {', '.join(classes)}.")
        if len(shown) < len(rows):
            said.append(f"These are the first {len(shown)} of {len(rows)} rows.")
        yield _Figure(f"{name} {data}", " ".join(said), partial(_run_figure, name, shown, report, width))


def _figures(report: Report, width: float) -> Iterator[_Figure]:
    for name, chart in named_charts(report):
        yield _Figure(name, chart.title, partial(charts_bytes, [replace(chart, title="")], width=width))
    for data, scores in report.run_scores.items():
        yield from _run_figures(report, data, scores, width)


def paper_bytes(report: Report, width: float | None = None) -> bytes:
    """tables.tex, results.csv, each figure as PDF and SVG, and figures.tex with their captions."""
    file, floats = io.BytesIO(), dict[str, str]()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("tables.tex", report_latex(report))
        archive.writestr("results.csv", csv_bytes(report.numbers()))
        for figure in _figures(report, width or COLUMN_WIDTH):
            # Only these letters are safe both in a file's name and in LaTeX.
            name = re.sub(r"[^a-z0-9]+", "-", figure.name.lower())[:80].strip("-")
            name += f"-{len(floats)}" * (name in floats)
            for kind in ("pdf", "svg"):
                archive.writestr(f"{name}.{kind}", figure.draw(kind))
            picture = rf"\includegraphics[width=\linewidth]{{{name}}}"
            lines = [r"\begin{figure}", picture, rf"\caption{{{escaped(figure.caption)}}}", r"\end{figure}"]
            floats[name] = "\n".join(lines) + "\n"
        archive.writestr("figures.tex", "\n".join(floats.values()))
    return file.getvalue()
