"""A score or a measure of geometry over the epochs, with a method's seeds and folds in one band."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator

from cpl_core.analysis.geometry.samples import GEOMETRY, OF_SAMPLES, TRAINING, geometry_curves
from cpl_core.analysis.metrics import METRICS
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.drawing.legends import Legend, line_height, text_width
from cpl_core.exports.series.choice import Series
from cpl_core.exports.series.figures import Captioned, captioned
from cpl_core.runs.reader import Run
from cpl_core.viewer.palette import NEUTRAL, RUN_COLOURS

# It falls a hundredfold within the first epochs.
_LOGARITHMIC = "within_between"


def _run_curves(run: Run, metric: str, part: str) -> dict[str, np.ndarray]:
    """(T,) by the title of its panel."""
    if (name := metric.removeprefix(TRAINING)) in GEOMETRY:
        curves = geometry_curves(run)
        if name not in OF_SAMPLES:
            return {"": curves[name]}
        return {"Held-out samples": curves[name], "Training samples": curves[TRAINING + name]}
    measures = [run.measures(index) for index in range(len(run.epochs))]
    parts = [own for own in dict.fromkeys(["val", part]) if own in measures[-1]] or ["train"]
    return {
        SET_TITLES[own].capitalize(): METRICS[metric].factor
        * np.array([groups.get(own, {}).get(metric) for groups in measures], float)
        for own in parts
    }


class _Band(NamedTuple):
    """One series in one panel: the (T,) epochs that all its runs have reached, and their (R, T) values there."""

    epochs: np.ndarray
    values: np.ndarray


def _panels(series: Series, metric: str, part: str) -> dict[str, list[_Band]]:
    """By its title, a band for each series. Seeds differ in their snapshots, so their curves are interpolated."""
    found = [[(run.epochs, _run_curves(run, metric, part)) for run in runs] for runs in series.runs.values()]
    drawable = [
        title for runs in found for _, curves in runs for title in curves if np.isfinite(curves[title]).any()
    ]
    panels: dict[str, list[_Band]] = {title: [] for title in drawable or [""]}
    for runs in found:
        shared = np.unique(np.concatenate([epochs for epochs, _ in runs]))
        shared = shared[shared <= min(epochs[-1] for epochs, _ in runs)]
        for title, bands in panels.items():
            values = [
                np.interp(shared, epochs, own.get(title, [np.nan] * len(epochs))) for epochs, own in runs
            ]
            bands.append(_Band(shared, np.array(values)))
    return panels


def _fit_to_trained(axes: Axes, bands: Sequence[_Band]) -> None:
    """The untrained network's values lie so far off that they would flatten the rest."""
    scale = axes.yaxis.get_transform()
    values = np.concatenate([band.values[:, band.epochs >= 1].ravel() for band in bands])
    values = scale.transform(values[np.isfinite(values) & ((values > 0) | (axes.get_yscale() != "log"))])
    if len(values) and (span := np.ptp(values)):
        axes.set_ylim(*scale.inverted().transform([values.min() - 0.08 * span, values.max() + 0.2 * span]))


def _write_last_values(axes: Axes, bands: Sequence[_Band], digits: int) -> None:
    """Beside the panel, in each line's colour, and moved apart where they would cover each other."""
    lasts = zip((band.values[:, -1].mean() for band in bands), RUN_COLOURS, strict=False)
    ends = sorted(((last, colour) for last, colour in lasts if np.isfinite(last)), key=lambda end: end[0])
    to_axes = axes.transData + axes.transAxes.inverted()
    step = 0.72 * line_height() * axes.figure.dpi / axes.bbox.height
    steps = step * np.arange(len(ends))
    wanted = np.array([to_axes.transform((0, value))[1] for value, _ in ends]) - steps
    # The mean of pushing them apart upwards and downwards.
    heights = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    write = partial(axes.text, transform=axes.transAxes, va="center", size="small", weight="bold")
    for (value, colour), height in zip(
        ends, heights.clip(0, 1 - step * (len(ends) - 1)) + steps, strict=True
    ):
        write(1.02, height, f"{value:.{digits}f}", color=colour)


def _empty_panels(labels: Sequence[str], count: int, width: float) -> tuple[Figure, Sequence[Axes]]:
    """Side by side on one scale, above their legend, and each with room on its right for the last values."""
    lines = [Line2D([], [], color=colour, linewidth=1.1) for colour in RUN_COLOURS[: len(labels)]]
    legend, line = Legend(lines, labels, width), line_height()
    left, beside = 1.5 * line + text_width("0.000"), text_width("00.000")
    above, below = 1.5 * line, 2.4 * line + legend.height
    height = above + 0.4 * width**0.8 + 3 * line + below
    figure, gap = Figure((width, height)), beside / ((width - left) / count - beside)
    figure.subplots_adjust(left / width, below / height, 1 - beside / width, 1 - above / height, gap)
    legend.draw(figure, loc="lower center")
    return figure, figure.subplots(1, count, sharex=True, sharey=True, squeeze=False)[0]


def _figure(series: Series, metric: str, part: str, width: float) -> Figure:
    name, panels = metric.removeprefix(TRAINING), _panels(series, metric, part)
    figure, row = _empty_panels(list(series.runs), len(panels), width)
    is_log = name == _LOGARITHMIC and "" not in panels
    row[0].set_yscale("log" if is_log else "linear")
    row[0].set_ylabel((GEOMETRY.get(name) or METRICS[name]).title, labelpad=2)
    for axes, (title, bands) in zip(row, panels.items(), strict=True):
        for (epochs, values), colour in zip(bands, RUN_COLOURS, strict=False):
            axes.plot(epochs, values.mean(axis=0), color=colour, linewidth=1.1)
            axes.fill_between(epochs, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.18, lw=0)
        axes.set_title(title, pad=3)
        axes.set_xlabel("Epoch", labelpad=1)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 5, 10]))
        axes.margins(x=0)
        axes.tick_params(length=0, pad=2)
        axes.grid(color=NEUTRAL, alpha=0.2, linewidth=0.4)
    if name in METRICS or is_log:
        _fit_to_trained(row[0], [band for bands in panels.values() for band in bands])
    # Asking for the limits also settles them, which placing the last values needs.
    low, high = row[0].get_ylim()
    if is_log:
        steps = (1,) if high > 100 * low else (1, 2, 5)
        row[0].yaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:g}")
        row[0].minorticks_off()
    for axes, bands in zip(row, panels.values(), strict=True):
        _write_last_values(axes, bands, 2 if name in GEOMETRY else METRICS[name].digits)
    return figure


def curves(series: Series, metric: str, part: str, width: float, theme: str = "light") -> Captioned:
    """Held-out beside training samples, or for a score the validation beside the test set."""
    name = metric.removeprefix(TRAINING)
    said = [f"{(GEOMETRY.get(name) or METRICS[name]).title} over the epochs."]
    said += [GEOMETRY[name].description] if name in GEOMETRY else []
    if any(len(runs) > 1 for runs in series.runs.values()):
        said.append(
            "Each line is the mean over the seeds or folds, in a band from the lowest to the highest."
        )
    said.append("The numbers beside the lines are those of the last epoch.")
    return captioned(series, said, partial(_figure, series, metric, part, width), theme)
