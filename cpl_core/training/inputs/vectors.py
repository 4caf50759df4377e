"""Tables and arrays of vectors."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.kinds import VectorKind
from cpl_core.data.tables.encoding import CLIP, ColumnCode, encode_columns, fit_columns
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs.base import InputKind, Preprocessing
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

_NUMBER, _PIECE, _CATEGORY, _MISSING = range(4)
# A table of more values than this keeps its categories as codes.
_MOST_EXPANDED = 2**24
# How far rounding a cell to float32 may move one of the network's inputs.
_MOST_ROUNDING = 1e-4


class Inputs(VectorKind, InputKind):
    reads = ("pieces",)

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {
            "columns": fit_columns(
                pd.DataFrame(samples.inputs)[training], samples.units, settings.pieces, samples.notations
            )
        }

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

    def preprocessing(self, info: RunInfo, settings: Settings) -> Preprocessing:
        """(B, columns): raw numbers, a category's place in its list, and NaN for what is missing."""
        import torch

        from cpl_core.training.inputs.feeds import VectorFeed

        codes = info.codes
        # For each of the network's inputs: its column, its kind, and two numbers.
        plan = [(place, *step) for place, code in enumerate(codes) for step in _input_plan(code)]
        sources, kinds, starts, spans = (torch.tensor(np.array(own)) for own in zip(*plan, strict=True))
        means, scales = (
            torch.tensor([getattr(code, name) for code in codes], dtype=torch.float64)
            for name in ("mean", "scale")
        )

        is_constant, has_one_category = (
            torch.tensor([code.is_constant and (code.categories is None) == of_numbers for code in codes])
            for of_numbers in (True, False)
        )

        def prepare(cells: torch.Tensor) -> torch.Tensor:
            cells = cells.double().masked_fill(has_one_category, 0)
            standard = ((cells - means) / scales).clamp(-CLIP, CLIP).masked_fill(is_constant, 0)
            raw, values = (
                cells.index_select(1, sources),
                standard.masked_fill(cells.isnan(), 0).index_select(1, sources),
            )
            flags = torch.where(kinds == _CATEGORY, (raw == starts).double(), raw.isnan().double())
            numbers = torch.where(kinds == _PIECE, ((values - starts) / spans).clamp(0, 1), values)
            return torch.where(kinds >= _CATEGORY, flags, numbers).float()

        categories = {code.name: code.categories for code in codes if code.categories is not None}
        about: dict[str, object] = {"columns": [code.name for code in codes], "categories": categories}
        about["labels"] = {code.name: code.labels for code in codes if code.labels}
        about["percent"] = {code.name: code.percent for code in codes if code.percent}
        feed = VectorFeed(np.zeros((1, len(plan))), torch.device("cpu"))
        about["dtype"] = dtype = "float32" if all(map(_fits_float32, codes)) else "float64"
        examples = {"inputs": torch.from_numpy(np.zeros((3, len(codes)), dtype))}
        return Preprocessing(examples, prepare, None, feed, about)


def _fits_float32(code: ColumnCode) -> bool:
    """Whether its usual values differ within float32's seven digits. Timestamps and coordinates may not."""
    if code.categories is not None:
        return True
    deviations = np.append(np.linspace(-3, 3, 100), [(low + high) / 2 for low, high in pairwise(code.knots)])
    cells = pd.Series(code.mean + code.scale * deviations)
    return bool(np.abs(code.encode(cells) - code.encode(cells.astype(np.float32))).max() < _MOST_ROUNDING)


def _input_plan(code: ColumnCode) -> list[tuple[int, float, float]]:
    """In the order of `ColumnCode.encode`."""
    if code.categories is not None:
        return [(_CATEGORY, float(place), 1.0) for place in range(len(code.categories))]
    pieces = [(_PIECE, low, max(high - low, 1e-6)) for low, high in pairwise(code.knots)]
    return [(_NUMBER, 0.0, 1.0), *[(_MISSING, 0.0, 1.0)] * code.flags_missing, *pieces]
