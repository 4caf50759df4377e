"""Tensors of any one shape, which a user's own network takes unchanged."""

import math
from typing import TYPE_CHECKING

import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.data.kinds import TensorKind
from cpl_core.data.samples import Samples
from cpl_core.data.tensors import Tensors
from cpl_core.runs.schema import RunInfo, TensorRecipe
from cpl_core.settings import USUAL_TRACKED, Settings
from cpl_core.training.inputs.base import InputPipeline
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed


class TensorPipeline(TensorKind, InputPipeline):
    def defaults(self, settings: Settings, inputs: Tensors) -> dict[str, object]:
        return {"tracked": USUAL_TRACKED} if math.prod(inputs.shape) <= 3 * 64 * 64 else {}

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
