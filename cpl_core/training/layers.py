"""The tracked samples' way through a trained network."""

import numpy as np
import pandas as pd
import torch

from cpl_core.backbones import backbone_of
from cpl_core.backbones.activations import coarse
from cpl_core.backbones.network import Paired
from cpl_core.backbones.precision import computing_in
from cpl_core.data.tables.encoding import ColumnCode, encode_columns
from cpl_core.projections.depth import project_layers, with_regions
from cpl_core.runs.layers import Layers
from cpl_core.runs.schema import Tracked
from cpl_core.settings import Settings
from cpl_core.training.inputs.feeds import Feed, VectorFeed
from cpl_core.training.model import Model

_REGION_CELLS = 72
# How far the regions reach beyond the samples, as a share of their range.
_MARGIN = 0.15


@torch.no_grad()
def _activations(model: Model, feed: Feed, settings: Settings, rows: np.ndarray) -> dict[str, np.ndarray]:
    """By layer, (n, width), from the input to the last before the features."""
    trained, precision = backbone_of(settings, feed.kind).cut(settings).learning, feed.precision
    body, blocks = model.eval().network.body, []
    for batch in feed.in_order(rows):
        inputs = batch.main if isinstance(batch, Paired) else batch
        seen = {"input": coarse(inputs).clone()}
        with computing_in(precision, feed.device):
            seen |= trained.activations(body, inputs)[1]
        blocks.append({name: units.float().cpu().numpy() for name, units in seen.items()})
    # A user's layer whose first axis is not the batch can pass for one in some batches, but not in all.
    names = [
        name for name, units in blocks[0].items() if all(_is_like(block.get(name), units) for block in blocks)
    ]
    found = {name: np.concatenate([block[name] for block in blocks]) for name in names}
    if frozen := feed.frozen_layers(rows):
        found = frozen | {name: units for name, units in found.items() if name != "input"}
    return {name: np.nan_to_num(units) for name, units in found.items()}


def _is_like(units: np.ndarray | None, first: np.ndarray) -> bool:
    return units is not None and units.shape[1:] == first.shape[1:]


def _regions(
    model: Model, feed: Feed, codes: list[ColumnCode], plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (G, G) predictions around (N, 2) standardised inputs, and that rectangle's corner and sides."""
    spans = np.ptp(plane, axis=0)
    corner, sides = plane.min(axis=0) - _MARGIN * spans, (1 + 2 * _MARGIN) * spans
    steps = (np.arange(_REGION_CELLS) + 0.5) / _REGION_CELLS
    grid = corner + sides * np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
    table = pd.DataFrame(
        {code.name: code.mean + code.scale * own for code, own in zip(codes, grid.T, strict=True)}
    )
    predicted = model.outputs(
        VectorFeed(encode_columns(table, codes), feed.device), np.arange(len(grid))
    ).predicted
    return predicted.reshape(_REGION_CELLS, -1), np.vstack([corner, np.diag(sides)])


def record_layers(
    model: Model, feed: Feed, settings: Settings, tracked: Tracked, codes: list[ColumnCode] | None
) -> Layers:
    """`codes` are those of a table's columns."""
    activations = _activations(model, feed, settings, tracked.rows)
    if not (codes and len(codes) == 2 and all(code.categories is None for code in codes)):
        return project_layers(activations, tracked)
    # Each column's own number comes first, before any pieces and flags.
    plane = activations["input"] = activations["input"][:, [0, codes[0].width]]
    layers = project_layers(activations, tracked)
    return with_regions(layers, plane, [code.name for code in codes], *_regions(model, feed, codes, plane))
