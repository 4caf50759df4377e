"""Tables and arrays of vectors."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.data.kinds import VectorKind
from cpl_core.data.samples import Samples
from cpl_core.data.tables.encoding import encode_columns, fit_columns
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs.base import InputPipeline
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

# A table of more values than this keeps its categories as codes.
_MOST_EXPANDED = 2**24


class VectorPipeline(VectorKind, InputPipeline):
    reads = ("pieces",)

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {"columns": fit_columns(samples.inputs[training], samples.notations, settings.pieces)}

    def width(self, info: RunInfo) -> int:
        return sum(code.width for code in info.columns or ())

    def feed(
        self,
        inputs: pd.DataFrame,
        info: RunInfo,
        settings: Settings,
        device: "torch.device",
        watcher: Watcher,
    ) -> "Feed":
        from cpl_core.training.inputs.feeds import CodedFeed, VectorFeed

        if len(inputs) * self.width(info) > _MOST_EXPANDED and any(code.categories for code in info.codes):
            return CodedFeed(inputs, info.codes, device)
        return VectorFeed(encode_columns(inputs, info.columns or []), device)
