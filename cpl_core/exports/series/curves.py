"""A score or a measure of geometry over the epochs, with a method's seeds and folds in one band."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from cpl_core.analysis.geometry.samples import GEOMETRY, OF_SAMPLES, TRAINING, geometry_curves
from cpl_core.analysis.metrics import METRICS
from cpl_core.data.splits import SET_TITLES
from cpl_core.exports.drawing.legends import Legend, line_height, text_width
from cpl_core.exports.series.choice import Series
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


def _band(runs: Sequence[Run], curves: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The (T,) epochs that all have reached, and the curves there, (R, T). Seeds differ in their snapshots."""
    epochs = np.unique(np.concatenate([run.epochs for run in runs]))
    epochs = epochs[epochs <= min(run.epochs[-1] for run in runs)]
    return epochs, np.array(
        [np.interp(epochs, run.epochs, own) for run, own in zip(runs, curves, strict=True)]
    )


def _fit_to_trained(axes: Axes, curves: Sequence[tuple[Sequence[float], np.ndarray]]) -> None:
    """Each curve has its epochs. The untrained network's values lie so far off that they would flatten the rest."""
    scale = axes.yaxis.get_transform()
    values = np.concatenate([curve[np.array(epochs) >= 1] for epochs, curve in curves])
    values = scale.transform(values[np.isfinite(values) & ((values > 0) | (axes.get_yscale() != "log"))])
    if len(values) and (span := np.ptp(values)):
        axes.set_ylim(
            *scale.inverted().transform(np.array([values.min() - 0.08 * span, values.max() + 0.2 * span]))
        )


def _write_last_values(axes: Axes, digits: int) -> None:
    """Beside the panel, in each line's colour, and moved apart where they would cover each other."""
    lines = [line for line in axes.lines if np.isfinite(np.asarray(line.get_ydata())[-1])]
    ends = sorted((float(np.asarray(line.get_ydata())[-1]), place) for place, line in enumerate(lines))
    to_axes = axes.transData + axes.transAxes.inverted()
    step = 0.72 * line_height() * axes.figure.dpi / axes.bbox.height
    steps = step * np.arange(len(ends))
    wanted = np.array([to_axes.transform((0, value))[1] for value, _ in ends]) - steps
    # The mean of pushing them apart upwards and downwards.
    heights = ((np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2).clip(
        0, 1 - step * (len(ends) - 1)
    )
    for (value, place), height in zip(ends, heights + steps, strict=True):
        style: dict[str, Any] = {
            "va": "center",
            "size": "small",
            "color": lines[place].get_color(),
            "weight": "bold",
        }
        axes.text(1.02, height, f"{value:.{digits}f}", transform=axes.transAxes, **style)


def curves_figure(series: Series, metric: str, part: str, width: float) -> Figure:
    """Two panels on one scale: held-out beside training samples, or for a score the validation beside the test set."""
    name = metric.removeprefix(TRAINING)
    found = {label: [_run_curves(run, metric, part) for run in runs] for label, runs in series.runs.items()}
    every = [curves for own in found.values() for curves in own]
    titles = list(
        dict.fromkeys(title for own in every for title in own if np.isfinite(own[title]).any())
    ) or [""]
    figure, line = Figure(), line_height()
    panels = figure.subplots(1, len(titles), sharex=True, sharey=True, squeeze=False)[0]
    panels[0].set_yscale("log" if name == _LOGARITHMIC and titles != [""] else "linear")
    for axes, title in zip(panels, titles, strict=True):
        for (label, runs), colour in zip(series.runs.items(), RUN_COLOURS, strict=False):
            lacking = [np.full(len(run.epochs), np.nan) for run in runs]
            epochs, curves = _band(
                runs, [own.get(title, none) for own, none in zip(found[label], lacking, strict=True)]
            )
            axes.plot(epochs, curves.mean(axis=0), color=colour, linewidth=1.1)
            axes.fill_between(
                epochs, curves.min(axis=0), curves.max(axis=0), color=colour, alpha=0.18, linewidth=0
            )
        axes.set_title(title, pad=3)
        axes.set_xlabel("Epoch", labelpad=1)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 5, 10]))
        axes.margins(x=0)
        axes.tick_params(length=0, pad=2)
        axes.grid(color=NEUTRAL, alpha=0.2, linewidth=0.4)
    if name in METRICS or name == _LOGARITHMIC:
        _fit_to_trained(
            panels[0],
            [
                (run.epochs, curve)
                for label, runs in series.runs.items()
                for run, own in zip(runs, found[label], strict=True)
                for curve in own.values()
            ],
        )
    if panels[0].get_yscale() == "log":
        low, high = panels[0].get_ylim()
        panels[0].yaxis.set(
            major_locator=LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)), major_formatter="{x:g}"
        )
        panels[0].minorticks_off()
    panels[0].set_ylabel((GEOMETRY[name] if name in GEOMETRY else METRICS[name]).title, labelpad=2)
    legend = Legend(list(panels[0].lines), list(series.runs), width)
    left, beside, above, below = (
        1.5 * line + text_width("0.000"),
        text_width("00.000"),
        1.5 * line,
        2.4 * line,
    )
    each, tall = (width - left) / len(titles) - beside, 0.4 * width**0.8 + 3 * line
    height = above + tall + below + legend.height
    figure.set_size_inches(width, height)
    legend.draw(figure, loc="lower center")
    for place, axes in enumerate(panels):
        axes.set_position(
            (
                (left + place * (each + beside)) / width,
                1 - (above + tall) / height,
                each / width,
                tall / height,
            )
        )
        _write_last_values(axes, 2 if name in GEOMETRY else METRICS[name].digits)
    return figure


def curves_caption(series: Series, metric: str) -> str:
    name = metric.removeprefix(TRAINING)
    said = [f"{(GEOMETRY[name] if name in GEOMETRY else METRICS[name]).title} over the epochs."]
    said += [GEOMETRY[name].description] if name in GEOMETRY else []
    if any(len(runs) > 1 for runs in series.runs.values()):
        said.append(
            "Each line is the mean over the seeds or folds, in a band from the lowest to the highest."
        )
    return " ".join([*said, "The numbers beside the lines are those of the last epoch."])
