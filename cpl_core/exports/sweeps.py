"""A metric against each swept setting, as a figure."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from cpl_core.analysis.summaries import METRICS, by_data_set, summarise, sweep_curves, swept_settings
from cpl_core.errors import UserError, unknown
from cpl_core.exports.canvas import FIGURE_KINDS, figure_bytes, styled
from cpl_core.exports.fonts import legible
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import RUN_COLOURS


def save_sweeps(runs: Sequence[Run], path: Path, metric: str, part: str) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FIGURE_KINDS:
        raise unknown("kind of figure", kind, FIGURE_KINDS)
    tables = {name: summarise(group, part) for name, group in by_data_set(runs).items()}
    sweeps = [(name, rows, setting) for name, rows in tables.items() for setting in swept_settings(rows)]
    if not sweeps:
        raise UserError("No method here has more than one value of a setting, so there is no sweep to plot.")
    with styled("light", 8, "".join([*tables, *(row.setting for rows in tables.values() for row in rows)])):
        figure = Figure(figsize=(4.5, 3 * len(sweeps)), layout="constrained")
        for axes, (name, rows, setting) in zip(
            figure.subplots(len(sweeps), squeeze=False)[:, 0], sweeps, strict=True
        ):
            axes.set_prop_cycle(color=RUN_COLOURS)
            for label, curve in sweep_curves(rows, setting, metric).items():
                axes.errorbar(
                    *curve.T, label=legible(label), marker="o", markersize=3, capsize=2, linewidth=1
                )
                if curve[-1, 0] >= 50 * curve[0, 0] > 0:
                    axes.set_xscale("log")
                    axes.xaxis.set_major_formatter("{x:g}")
            axes.set(
                title=legible(name), xlabel=setting, ylabel=f"{METRICS[metric].title} ({part}, mean ± sd)"
            )
            axes.legend()
        write_bytes(path, figure_bytes(figure, kind))
