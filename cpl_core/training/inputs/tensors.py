"""Tensors of any one shape, which a user's own network takes unchanged."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cpl_core.data.dataset import Samples
from cpl_core.data.images.arrays import ImageArray
from cpl_core.data.kind import Kind, Preprocessing
from cpl_core.data.tensors import Tensors, same_draws
from cpl_core.errors import UserError
from cpl_core.runs.previews import thumbnail_sheet
from cpl_core.runs.schema import RunInfo, SampleTexts, TensorRecipe
from cpl_core.settings import Settings
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

# A thumbnail is cut from about this many values across, so that large samples are never all held at once.
_THUMBNAIL_VALUES = 128


class Inputs(Kind):
    name, title = "tensors", "tensors, which cpl_core.predict takes as an array or a Dataset"

    def digest(self, inputs: Tensors) -> Iterator[bytes]:
        yield inputs.digest.encode()

    def joined(self, inputs: Tensors, others: Tensors) -> Tensors | None:
        return inputs.followed_by(others) if inputs.shape == others.shape else None

    def preview(self, inputs: Tensors, rows: np.ndarray, texts: SampleTexts) -> bytes | None:
        """As pictures, where they are shaped like some."""
        shape = inputs.shape
        if len(shape) != 2 and not (len(shape) == 3 and {shape[0], shape[2]} & {1, 3}):
            return None
        thinned = tuple(slice(None, None, math.ceil(side / _THUMBNAIL_VALUES)) for side in shape)
        with same_draws():
            images = ImageArray(np.stack([inputs[row][thinned].astype(np.float32) for row in rows]))
        texts.tile, sheet = thumbnail_sheet(images, np.arange(len(rows)))
        return sheet

    def with_backbone(self, settings: Settings) -> Settings:
        return settings

    def defaults(self, settings: Settings, inputs: Tensors) -> dict[str, object]:
        return {"tracked": 1000} if math.prod(inputs.shape) <= 3 * 64 * 64 else {}

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {"tensors": TensorRecipe(shape=samples.inputs.shape, dtype=samples.inputs.dtype.name)}

    def feed(
        self, inputs: Tensors, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        from cpl_core.training.inputs.feeds import TensorFeed

        if info.tensors and inputs.shape != info.tensors.shape:
            raise UserError(
                f"This run takes samples shaped {info.tensors.shape}, but these are {inputs.shape}."
            )
        return TensorFeed(inputs, device)

    def preprocessing(self, info: RunInfo, settings: Settings) -> Preprocessing:
        import torch

        from cpl_core.training.inputs.feeds import TensorFeed

        assert info.tensors is not None
        zeros = np.zeros((3, *info.tensors.shape), info.tensors.dtype)
        feed = TensorFeed(Tensors(zeros.__getitem__, 1), torch.device("cpu"))
        return Preprocessing({"inputs": torch.from_numpy(zeros)}, lambda inputs: inputs, None, feed, {})
