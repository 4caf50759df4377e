"""The numbers behind the pictures: a run's arrays, the plotted points and the curves."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

from cpl_core.analysis.geometry.samples import geometry_curves, measures_at
from cpl_core.analysis.per_class import held_out_distributions, nearest_snapshot
from cpl_core.data.splits import PARTS
from cpl_core.projections.depth import depth_view
from cpl_core.projections.linear import linear_view
from cpl_core.projections.umap_cache import UmapSettings, umap_view
from cpl_core.runs.reader import Run
from cpl_core.viewer.state import STARTING_STATE, SceneState
from cpl_core.viewer.views import RunView


def npz_bytes(run: Run, umap: UmapSettings) -> bytes:
    """Every snapshot. docs/reference/run-format.md lists the arrays."""
    indices = range(len(run.epochs))
    planes = linear_view(run, indices)
    arrays = {
        **{name: np.array(value) for name, value in _naming(run).items()},
        "epochs": np.array(run.epochs),
        "labels": run.tracked.labels,
        "parts": run.tracked.parts,
        "ids": np.array(run.tracked.texts.ids),
        "classes": np.array(run.info.classes),
        "layout": np.stack([plane.points[:, :2] for plane in planes]),
        "layout_proxies": np.stack([plane.proxies[:, :2] for plane in planes]),
    }
    answers = ("p", "predicted") if run.has_predictions else ()
    for name in run.shapes(0).keys() & {"features", "proxies", "q", "u", *answers}:
        arrays[name] = np.stack([run.arrays(index, [name])[name] for index in indices])
    arrays |= geometry_curves(run)
    if layers := depth_view(run, planes[run.progress.best or 0]):
        names = {
            "layer_layout": "points",
            "layer_order": "sample_order",
            "layer_neighbour_gap": "neighbour_gap",
        }
        arrays |= {"layer_names": np.array(layers.names)} | {
            name: layers.arrays[own] for name, own in names.items()
        }
    if pictures := umap_view(run, umap):
        arrays |= {"umap": pictures["points"], "umap_proxies": pictures["proxies"]}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _naming(run: Run) -> dict[str, object]:
    return {
        "run": f"{run.path.parent.name}/{run.path.name}",
        "method": run.info.method,
        "seed": run.info.seed,
    }


def points_table(views: Sequence[RunView], picture: str, state: SceneState = STARTING_STATE) -> pd.DataFrame:
    """A row for each sample that the scene shows and for each proxy, in each shown snapshot."""
    blocks = []
    for view in views:
        tracked, classes, levels = view.run.tracked, np.array(view.run.info.classes), state.levels(view)
        samples = {"kind": "sample", "id": tracked.texts.ids, "part": np.array(PARTS)[tracked.parts]}
        samples["class"] = classes[tracked.labels]
        heads = {"kind": "proxy" if view.shows_proxies else "class mean", "class": classes}
        lassoed = {"selected": [key in state.lasso for key in view.keys]} if state.lasso else {}
        for epoch, points, proxies, predicted in zip(
            view.epochs, *view.picture(picture), view.arrays["predicted"], strict=True
        ):
            naming = _naming(view.run) | {"epoch": epoch} | ({"layer": view.layer} if view.layer else {})
            said = classes[predicted] if view.run.has_predictions else ""
            rows = naming | samples | {"prediction": said, "x": points[:, 0], "y": points[:, 1]}
            blocks.append(pd.DataFrame(rows | lassoed)[levels > 0])
            blocks.append(pd.DataFrame(naming | heads | {"x": proxies[:, 0], "y": proxies[:, 1]}))
    return pd.concat(blocks, ignore_index=True).assign(view=picture)


def curves_table(runs: Sequence[Run]) -> pd.DataFrame:
    """A row a snapshot, with columns such as test_mae and loss_basic. The geometry's are named as in an .npz."""
    return pd.DataFrame(
        _naming(run)
        | {"epoch": epoch}
        | {
            name if group == "geometry" else f"{group}_{name}": value
            for group, values in measures.items()
            for name, value in values.items()
        }
        for run in runs
        for epoch, measures in zip(run.epochs, measures_at(run, range(len(run.epochs))), strict=True)
    )


def distributions_table(runs: Sequence[Run], epochs: Sequence[float]) -> pd.DataFrame:
    """A row for each run, epoch, true class and class: the held-out samples' mean P, and Q. By default every epoch."""
    blocks = []
    for run in runs:
        true, other = np.meshgrid(run.info.classes, run.info.classes, indexing="ij")
        for epoch in dict.fromkeys(run.epochs[nearest_snapshot(run, own)] for own in epochs or run.epochs):
            p, q = held_out_distributions([run], epoch)
            cells = {"true_class": true.ravel(), "class": other.ravel(), "p": p.ravel()}
            blocks.append(
                pd.DataFrame(
                    _naming(run) | {"epoch": epoch} | cells | {"q": None if q is None else q.ravel()}
                )
            )
    return pd.concat(blocks, ignore_index=True)
