"""A comparison's pictures: the differences from the control, the mean ranks, and the map of gains."""

import io
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cpl_core.analysis import comparisons, verdicts
from cpl_core.analysis.significance import LEVEL, critical_difference
from cpl_core.exports.canvas import styled
from cpl_core.exports.fonts import legible
from cpl_core.methods.catalog import method_title
from cpl_core.runs.comparison import FIGURES, PLAIN, Comparison
from cpl_core.runs.files import write_bytes
from cpl_core.viewer.palette import GAIN_COLOURS, VERDICT_COLOURS

_MOST_PANELS = 24


def _differences_figure(comparison: Comparison) -> Figure | None:
    info, plain = comparison.info, comparison.scores_in(PLAIN)
    tables = {
        str(data): comparisons.differences(own, info.control, info.folds)
        for data, own in list(plain.groupby("data", sort=False))[:_MOST_PANELS]
    }
    if not tables:
        return None
    columns = min(len(tables), 2)
    rows = -(-len(tables) // columns)
    figure = Figure((6 * columns, rows * (1.2 + 0.18 * len(info.methods))), layout="constrained")
    for place, (data, table) in enumerate(tables.items()):
        axes, shown = figure.add_subplot(rows, columns, place + 1), table.dropna(subset="difference")
        colours = [VERDICT_COLOURS[word] for word in shown["verdict"]]
        axes.hlines(range(len(shown)), shown["ci_low"], shown["ci_high"], colours)
        axes.scatter(shown["difference"], range(len(shown)), 14, colours)
        axes.axvline(0, color=VERDICT_COLOURS["within the noise"], linestyle=":", linewidth=0.8)
        axes.set_yticks(range(len(shown)), map(method_title, shown.index))
        axes.set(
            ylim=(len(shown), -1), xlabel="MAE minus the control's, with its 95% interval (lower is better)"
        )
        axes.set_title(textwrap.fill(verdicts.verdict(legible(data), table, info.control), 76), loc="left")
    return figure


def _ranks_figure(comparison: Comparison) -> Figure | None:
    """The critical-difference diagram."""
    ranked = verdicts.ranked_methods(comparison.scores_in(PLAIN))
    if min(ranked.shape) < 2:
        return None
    means, critical = ranked.mean().sort_values(), critical_difference(*reversed(ranked.shape))
    ties = comparisons.rank_ties(means, critical)
    figure = Figure((6, 1.3 + 0.18 * (len(means) + len(ties) / 2)), layout="constrained")
    axes = figure.subplots()
    axes.vlines(means, -len(ties) / 2 - 0.5, range(len(means)), "#8a8f98", linewidth=0.5)
    axes.scatter(means, range(len(means)), 14, VERDICT_COLOURS["better"], zorder=3)
    for place, (low, high) in enumerate(ties):
        axes.plot([low, high], [(place - len(ties)) / 2] * 2, color="#1f2430", linewidth=2.5)
    axes.set_yticks(range(len(means)), [f"{method_title(name)}  {rank:.1f}" for name, rank in means.items()])
    axes.set(xlim=(1, len(means)), ylim=(len(means), -len(ties) / 2 - 0.5))
    axes.set_xlabel(f"Mean rank by MAE. A bar joins ranks within the critical difference, {critical:.1f}.")
    axes.set_title(textwrap.fill(verdicts.rank_verdict(ranked, comparison.info.control), 70), loc="left")
    return figure


def _draw_gains(axes: Axes, gains: pd.DataFrame, titles: dict[str, str], reach: float) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    text = verdicts.gains_text(gains, titles).set_index("Method")
    colours = LinearSegmentedColormap.from_list("gains", GAIN_COLOURS)
    axes.imshow(comparisons.gain_grid(gains, "gain"), colours, vmin=-reach, vmax=reach, aspect="auto")
    is_clear = comparisons.gain_grid(gains, "p_holm").to_numpy() < LEVEL
    for (row, column), cell in np.ndenumerate(text.to_numpy()):
        axes.text(
            column, row, cell, ha="center", va="center", weight="bold" if is_clear[row, column] else None
        )
    axes.set_xticks(range(text.shape[1]), [textwrap.fill(legible(title), 10) for title in text.columns])
    axes.set_yticks(range(len(text)), text.index)


def _map_figure(comparison: Comparison) -> Figure | None:
    info = comparison.info
    titles = {name: verdicts.condition_title(changed) for name, changed in info.conditions.items()}
    found = {name: comparisons.gains(comparison.scores, info.folds, name) for name in comparisons.AGAINST}
    found = {name: gains for name, gains in found.items() if len(gains)}
    if len(titles) < 2 or not found:
        return None
    layouts = max(gains["method"].nunique() for gains in found.values())
    figure = Figure(
        (max(6, 1.8 + 0.7 * len(titles)), len(found) * (0.8 + 0.26 * layouts)), layout="constrained"
    )
    reach = max(0.01, *(gains["gain"].abs().max() for gains in found.values()))
    for axes, (name, gains) in zip(
        figure.subplots(len(found), squeeze=False)[:, 0], found.items(), strict=True
    ):
        _draw_gains(axes, gains, titles, reach)
        axes.set_title(
            f"MAE gained over {comparisons.AGAINST[name]}. Blue is better; * is beyond the noise.", loc="left"
        )
    return figure


_DRAWERS = dict(zip(FIGURES, (_differences_figure, _ranks_figure, _map_figure), strict=True))


def picture_bytes(comparison: Comparison, name: str) -> bytes | None:
    """One of `FIGURES`, or None if the comparison has no data for it."""
    with styled("light", 8, "".join([*comparison.info.data, *comparison.info.conditions])):
        if (figure := _DRAWERS[name](comparison)) is None:
            return None
        figure.savefig(file := io.BytesIO(), format="png", dpi=160)
    return file.getvalue()


def save_figures(comparison: Comparison) -> None:
    for name in FIGURES:
        if picture := picture_bytes(comparison, name):
            write_bytes(comparison.path / name, picture)
        else:
            (comparison.path / name).unlink(missing_ok=True)
