"""Run views as the one safetensors file that the player reads. source/player/scene.js is the other side."""

import base64
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cpl_core.analysis.geometry.readings import readings
from cpl_core.analysis.geometry.samples import GEOMETRY
from cpl_core.analysis.scores.grouping import differing_choices
from cpl_core.methods.catalog import METHODS
from cpl_core.runs.explanations import Explanation
from cpl_core.runs.files import array_bytes
from cpl_core.runs.private_paths import short_paths
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import Measures, Tracked
from cpl_core.viewer.columns import rater_columns, scene_columns
from cpl_core.viewer.distributions import is_arc, rater_rows
from cpl_core.viewer.palette import (
    COLOUR_KEYS,
    RATED_COLOUR_KEYS,
    RATERS_COLOUR,
    RUN_COLOURS,
    class_colours,
    class_marks,
)
from cpl_core.viewer.views import LOG_STEPS, RunView, panel_notes, run_names

_MOST_PUSHES = 11


def _curves(measures: Sequence[Measures]) -> dict[str, dict[str, list[float | None]]]:
    """By group and name, a value for each snapshot."""
    curves: dict[str, dict[str, list[float | None]]] = {}
    for index, groups in enumerate(measures):
        for group, values in groups.items():
            for name, value in values.items():
                curve = curves.setdefault(group, {}).setdefault(name, [None] * len(measures))
                curve[index] = None if value is None or not math.isfinite(value) else float(f"{value:.6g}")
    return curves


def _run_ids(runs: Sequence[Run]) -> list[str]:
    """The same in any scene, and without a word of the user's folders. Only a run's twin is counted."""
    marks = [zlib.crc32(ascii([run.path.parts[-2:], run.info.data.fingerprint]).encode()) for run in runs]
    return [f"r{mark:x}" + "x" * marks[:place].count(mark) for place, mark in enumerate(marks)]


def _describe_run(view: RunView) -> dict[str, Any]:
    run, info, measures = view.run, view.run.info, view.measures
    if view.raters:
        closeness = view.raters.closeness.tolist()
        measures = [own | {"raters": {"closeness": at}} for own, at in zip(measures, closeness, strict=True)]
    return {
        "title": run.title,
        "method": info.method,
        "status": run.status,
        "message": run.progress.message,
        "epochs": view.epochs,
        "recorded": len(run.epochs),
        "bestEpoch": run.epochs[run.progress.best or 0],
        "dim": view.dim,
        "cosine": info.similarity == "cosine",
        "isArc": is_arc(view),
        "hasProxies": info.has_proxies,
        # A head that was recorded from a user's own loop may decide by any rule, so its regions are unknown.
        "nearestProxyWins": info.has_proxies
        and (info.method in METHODS or bool(info.nearest_proxy_wins))
        and info.settings.get("decision") != "median",
        "isHardLayout": info.has_proxies and not info.method.startswith(("upl-", "soft-")),
        "hasModel": bool(info.kind) and run.progress.status != "running",
        "hasPredictions": run.has_predictions,
        "hiddenClass": view.hidden_class,
        "curves": _curves(measures),
        "raters": view.raters.names if view.raters else [],
    }


def _describe_explanation(explanation: Explanation) -> dict[str, Any]:
    """Of a row's columns, only those that push most."""
    described = explanation.model_dump(exclude={"picture"}, exclude_defaults=True)
    if explanation.start is not None:
        ranked = sorted(
            zip(explanation.inputs, explanation.pushes, strict=True), key=lambda pair: -abs(pair[1])
        )
        if len(rest := ranked[_MOST_PUSHES:]) > 1:
            ranked[_MOST_PUSHES:] = [
                (f"{len(rest):,} other columns", round(sum(push for _, push in rest), 4))
            ]
        described["inputs"], described["pushes"] = zip(*ranked, strict=True)
    return described


def _describe_block(block: Tracked) -> dict[str, Any]:
    sheet = block.thumbnails and "data:image/jpeg;base64," + base64.b64encode(block.thumbnails).decode()
    # A table may name its images by their whole paths.
    return block.texts.model_dump() | {"ids": short_paths(block.texts.ids), "sheet": sheet}


def _describe_samples(view: RunView) -> dict[str, Any]:
    info = view.run.info
    return {
        "data": info.data.fingerprint,
        "name": info.data.name,
        "credit": info.data.credit,
        "classes": info.classes,
        "marks": class_marks(info.classes),
        "colours": class_colours(len(info.classes)).tolist(),
        "blocks": [_describe_block(block) for block in view.samples],
    }


def pack_scene(
    views: Sequence[RunView], config: Mapping[str, Any], panels: Sequence[Mapping[str, Any]] = ()
) -> bytes:
    """`config` is the player's Config. `panels` overrides fields of each run, such as its note or view."""
    runs = [view.run for view in views]
    arrays: dict[str, np.ndarray] = {}
    described: list[dict[str, Any]] = []
    sample_sets: list[dict[str, Any]] = []
    places: dict[tuple[str, bytes], int] = {}
    # A lesson has no controls for layers and columns, so they need not travel.
    is_whole, explains = not config.get("lesson"), "why" in config.get("tabs", ["why"])
    table, pictures = (scene_columns if is_whole else rater_columns)(views), dict[str, str]()
    ids, names = _run_ids(runs), run_names(runs)
    for place, (view, note) in enumerate(zip(views, panel_notes(runs), strict=True)):
        columns = {name: view.column(name).astype(np.int32) for name in ("rows", "labels", "parts")}
        # Runs of one seed share their samples, which then travel once.
        key = (view.run.info.data.fingerprint, columns["rows"].tobytes() + columns["parts"].tobytes())
        if key not in places:
            places[key] = len(sample_sets)
            arrays |= {f"samples{places[key]}.{name}": column for name, column in columns.items()}
            arrays[f"samples{places[key]}.groups"] = np.array(
                [own.codes(view) for own in table.values()], np.uint8
            )
            if view.raters:
                arrays[f"samples{places[key]}.votes"] = view.votes.astype(np.float32)
            sample_sets.append(_describe_samples(view))
        arrays |= {f"run{place}.{name}": array for name, array in view.arrays.items()}
        if view.raters:
            arrays[f"run{place}.confusion"] = rater_rows(view.raters.confusion).astype(np.float32)
            arrays[f"run{place}.thresholds"] = view.raters.thresholds.astype(np.float32)
        own = {"id": ids[place], "name": names[place], "note": note, "sampleSet": places[key]}
        own["colour"] = RUN_COLOURS[place % len(RUN_COLOURS)]
        if is_whole:
            own["sentences"] = readings(view.run, view.measures)
        if view.layers and is_whole:
            arrays |= {f"run{place}.layer_{name}": array for name, array in view.layers.arrays.items()}
            own["layers"] = {"names": view.layers.names, "columns": view.layers.columns}
        explained = {view.key_of(row): found for row, found in view.explanations.items() if explains}
        own["explanations"] = {key: _describe_explanation(found) for key, found in explained.items()}
        pictures |= {key: found.picture for key, found in explained.items() if found.picture}
        described.append(_describe_run(view) | own | (dict(panels[place]) if panels else {}))
    differing = differing_choices(runs)
    scene = {
        "config": config,
        # Hosts tell scenes apart by their header alone.
        "checksum": [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays.values()],
        "colourKeys": RATED_COLOUR_KEYS if any(view.raters for view in views) else COLOUR_KEYS,
        "ratersColour": RATERS_COLOUR,
        "columns": [{"name": column.name, "key": column.key} for column in table.values()],
        "pictures": pictures,
        "geometry": {name: measure.title for name, measure in GEOMETRY.items()},
        "logSteps": LOG_STEPS,
        "runs": described,
        "sampleSets": sample_sets,
        "differing": {name: [str(run.choices.get(name, "")) for run in runs] for name in differing},
        "shared": {
            name: str(value)
            for run in runs
            for name, value in run.choices.items()
            if name not in differing and value is not None
        },
    }
    return array_bytes(arrays, {"scene": json.dumps(scene, separators=(",", ":"))})
