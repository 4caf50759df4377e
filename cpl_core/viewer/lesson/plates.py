"""The lesson's pictures that stand still, as HTML, so that they can be read at any width."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np
from PIL import Image

from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports import tables
from cpl_core.analysis.reports.report import condition_titles
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.data.builtin.photos import graded_series
from cpl_core.data.splits import TEST
from cpl_core.methods.catalog import method_title
from cpl_core.viewer.lesson.evidence import (
    Moment,
    classic_ranks,
    differences_in,
    figure_and_verdict,
    knees,
    measured,
)
from cpl_core.viewer.palette import VERDICT_COLOURS, class_colours

_SHOWN_METHODS = (
    "upl-euclidean",
    "hard-linear",
    "spaced-linear",
    "hard-semicircular",
    "soft-binomial-euclidean",
    "classification",
    "regression",
)
# A gain in MAE of this size has the full colour.
_LARGE_GAIN = 0.12


def _table(
    caption: str, heads: Iterable[str], rows: Iterable[tuple[str, Iterable[str]]], kind: str = ""
) -> str:
    """A row's cells are HTML already."""
    head = "".join(f'<th scope="col">{escape(name)}</th>' for name in heads)
    body = "".join(f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>' for name, cells in rows)
    return f'<table class="{kind}"><caption>{caption}</caption><thead><tr><td></td>{head}</tr></thead>{body}</table>'


def _shaded(text: object, colour: str, strength: float, kind: str = "") -> str:
    shade = f"color-mix(in srgb, {colour} {60 * min(1, strength):.0f}%, transparent)"
    return f'<td class="{kind}" style="background: {shade}">{text}</td>'


def _image(picture: Image.Image, name: str) -> str:
    picture.save(file := io.BytesIO(), "JPEG", quality=60)
    return f'<img alt="{name}" src="data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}">'


def gallery() -> str:
    series = graded_series()
    columns = [
        f'<div><strong style="border-color: #{bytes(colour).hex()}">{grade} · {name}</strong>'
        f"{''.join(_image(picture, name) for picture in pictures)}</div>"
        for grade, ((name, pictures), colour) in enumerate(
            zip(series.items(), class_colours(len(series)), strict=True)
        )
    ]
    return f'<div class="cpl-gallery">{"".join(columns)}</div>'


def _confusion(title: str, moment: Moment) -> str:
    tracked, count = moment.view.run.tracked, len(moment.view.run.info.classes)
    counts, inside = np.zeros((count, count), int), tracked.parts == TEST
    np.add.at(counts, (tracked.labels[inside], moment.view.arrays["predicted"][moment.position][inside]), 1)
    rows = [
        (str(grade), [_shaded(own or "", "#8a8f98", own / row.sum()) for own in row])
        for grade, row in enumerate(counts)
    ]
    mae = f'<span class="cpl-after">, MAE {moment.measure("mae"):.2f}</span>'
    caption = f"{title}: {moment.measure('accuracy'):.0%} right{mae}"
    return _table(caption, map(str, range(count)), rows)


def confusions(moments: Sequence[Moment]) -> str:
    both = "".join(
        _confusion(f"Predictor {name}", moment) for name, moment in zip("AB", moments, strict=True)
    )
    key = "Each cell counts test samples. Its row is their true grade, and its column the predicted one."
    return f'<div class="cpl-matrices">{both}</div><p class="cpl-faint">{key}</p>'


def _with_verdict(figure: str, verdict: str = "") -> str:
    is_clear = verdict in ("better", "worse")
    text = f"{figure} ({verdict})" if is_clear else figure
    return _shaded(text, VERDICT_COLOURS.get(verdict, "transparent"), is_clear, "cpl-after")


def scores() -> str:
    ranks, (leaves,), on_knees = classic_ranks(), differences_in("bracol-frozen"), knees()
    heads = [
        f"{len(ranks)} tables: mean rank of {ranks.shape[1]}",
        "Coffee leaves: MAE",
        "Leaves: one peak %",
    ]
    heads += ["Knees: MAE", "Knees: far misses %", "Knees: right %"]
    rows = []
    for method in _SHOWN_METHODS:
        leaf, knee = leaves.loc[method], on_knees.loc[method]
        cells = [
            (f"{ranks[method].mean():.1f}", ""),
            (tables.figure_text(leaf["mae"], "mae"), leaf["verdict"]),
            (f"{100 * leaf['unimodal']:.0f}", ""),
            (knee["MAE"], figure_and_verdict(knee["Δ MAE [95% CI]"])[1]),
            *map(figure_and_verdict, knee[["Far misses %", "Accuracy %"]]),
        ]
        rows.append((method_title(method), [_with_verdict(*cell) for cell in cells]))
    key = (
        "A lower rank or MAE is better. "
        "An MAE, or a score on the knees, is coloured if it differs from UPL's by more than the noise."
    )
    return f'{_table("Every method treated alike", heads, rows, "cpl-scores")}<p class="cpl-faint">{key}</p>'


def gains() -> str:
    comparison = measured("map")
    found = rankings.gains(every := comparison_scores(comparison), "control")
    text = tables.gains_text(found, condition_titles(comparison, every)).set_index("Method")
    rows = [
        (
            str(name),
            [
                _shaded(
                    cell,
                    VERDICT_COLOURS["better" if gain > 0 else "worse"],
                    abs(gain) / _LARGE_GAIN,
                    "cpl-after",
                )
                for cell, gain in zip(cells, values, strict=True)
            ],
        )
        for (name, cells), values in zip(
            text.iterrows(), rankings.gain_grid(found, "gain").to_numpy(), strict=True
        )
    ]
    key = "The mean over three small tables. Blue is a gain, orange a loss, and * marks one beyond the noise."
    table = _table("The MAE that each gains over free proxies", text.columns, rows, "cpl-scores")
    return f'{table}<p class="cpl-faint">{key}</p>'


def challenge_links(tasks: dict[str, str]) -> str:
    """The browser fills in each address, which differs between the app and the site."""
    items = "".join(
        f'<li><a data-setup="challenge={name}">{escape(task)}</a></li>' for name, task in tasks.items()
    )
    return f"<ol>{items}</ol>"
