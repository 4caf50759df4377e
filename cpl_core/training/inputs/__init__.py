"""Samples to a feed, by a run's recipe: one file for each kind of input. torch loads only where one trains."""

from typing import TYPE_CHECKING

from cpl_core.data.kinds import kind_of
from cpl_core.data.samples import Inputs, WithColumns
from cpl_core.data.tables.encoding import encode_columns
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs import images, tensors, text, vectors
from cpl_core.training.inputs.base import InputPipeline
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

INPUT_PIPELINES = {
    kind.name: kind
    for kind in (
        vectors.VectorPipeline(),
        images.ImagePipeline(),
        text.TextPipeline(),
        tensors.TensorPipeline(),
    )
}


def input_pipeline(inputs: Inputs) -> InputPipeline:
    return INPUT_PIPELINES[kind_of(inputs).name]


def make_feed(inputs: Inputs, info: RunInfo, device: "torch.device", watcher: Watcher) -> "Feed":
    """Training and prediction both come through here."""
    if not isinstance(inputs, WithColumns):
        return input_pipeline(inputs).feed(inputs, info, Settings.with_own(info.settings), device, watcher)
    from cpl_core.training.inputs.beside import with_columns

    return with_columns(
        make_feed(inputs.main, info, device, watcher), encode_columns(inputs.columns, info.codes)
    )
