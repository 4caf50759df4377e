"""Tables and arrays of vectors. A frame's columns are floats, or text categories in lower case."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.kind import Kind, Preprocessing
from cpl_core.data.tables.encoding import CLIP, ColumnCode, encode_columns, fit_columns
from cpl_core.errors import UserError
from cpl_core.runs.previews import SHOWN_CHARACTERS, SHOWN_COLUMNS
from cpl_core.runs.schema import RunInfo, SampleTexts
from cpl_core.settings import Settings
from cpl_core.training.backbone_names import is_own
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

_NUMBER, _PIECE, _CATEGORY, _MISSING = range(4)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.7g}"
    return "" if cell is None or cell is pd.NA else str(cell)[:SHOWN_CHARACTERS]


class Inputs(Kind):
    name, title = "vectors", "a table"

    def digest(self, inputs: pd.DataFrame) -> Iterator[bytes]:
        yield "\0".join(inputs.columns).casefold().encode()
        for _, column in inputs.items():
            if pd.api.types.is_float_dtype(column):
                yield np.nan_to_num(column.to_numpy("<f4"), nan=-np.inf).tobytes()
            else:
                yield "\0".join(column.fillna("").tolist()).encode()

    def joined(self, inputs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame | None:
        return pd.concat([inputs, others], ignore_index=True) if inputs.shape[1] == others.shape[1] else None

    def preview(self, inputs: pd.DataFrame, rows: np.ndarray, texts: SampleTexts) -> None:
        table = inputs.iloc[rows, :SHOWN_COLUMNS]
        texts.columns = [str(name) for name in table.columns]
        texts.cells = [[_cell_text(cell) for cell in row] for row in table.to_numpy(dtype=object)]

    def examples(self, inputs: pd.DataFrame, firsts: dict[str, int]) -> pd.DataFrame:
        return inputs.head(4).copy()

    def with_backbone(self, settings: Settings) -> Settings:
        backbone = settings.backbone or "mlp"
        if backbone != "mlp" and not is_own(backbone):
            raise UserError(
                f"The backbone {backbone!r} needs images or text. For a table use mlp, or add --text-column, "
                "or --images and --image-column."
            )
        return settings.model_copy(update={"backbone": backbone})

    def gives_vectors(self, settings: Settings) -> bool:
        return True

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {
            "columns": fit_columns(pd.DataFrame(samples.inputs)[training], samples.units, settings.pieces)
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
        from cpl_core.training.inputs.feeds import VectorFeed

        return VectorFeed(encode_columns(inputs, info.columns or []), device)

    def preprocessing(self, info: RunInfo, settings: Settings) -> Preprocessing:
        """(B, columns): raw numbers, a category's place in its list, and NaN for what is missing."""
        import torch

        from cpl_core.training.inputs.feeds import VectorFeed

        codes = info.columns or []
        # For each of the network's inputs: its column, its kind, and two numbers.
        plan = [(place, *one) for place, code in enumerate(codes) for one in _input_plan(code)]
        sources, kinds, starts, spans = (torch.tensor(one) for one in zip(*plan, strict=True))
        means, scales = (
            torch.tensor([getattr(code, name) for code in codes], dtype=torch.float64)
            for name in ("mean", "scale")
        )

        def prepare(cells: torch.Tensor) -> torch.Tensor:
            standard = ((cells.double() - means) / scales).float().clamp(-CLIP, CLIP)
            raw, values = (
                cells.index_select(1, sources),
                standard.masked_fill(cells.isnan(), 0).index_select(1, sources),
            )
            flags = torch.where(kinds == _CATEGORY, (raw == starts).float(), raw.isnan().float())
            numbers = torch.where(kinds == _PIECE, ((values - starts) / spans).clamp(0, 1), values)
            return torch.where(kinds >= _CATEGORY, flags, numbers)

        categories = {code.name: code.categories for code in codes if code.categories is not None}
        about: dict[str, object] = {"columns": [code.name for code in codes], "categories": categories}
        feed = VectorFeed(np.zeros((1, len(plan))), torch.device("cpu"))
        return Preprocessing({"inputs": torch.zeros(3, len(codes))}, prepare, None, feed, about)


def _input_plan(code: ColumnCode) -> list[tuple[int, float, float]]:
    """In the order of `ColumnCode.encode`."""
    if code.categories is not None:
        return [(_CATEGORY, float(place), 1.0) for place in range(len(code.categories))]
    pieces = [(_PIECE, low, max(high - low, 1e-6)) for low, high in pairwise(code.knots)]
    return [(_NUMBER, 0.0, 1.0), *[(_MISSING, 0.0, 1.0)] * code.flags_missing, *pieces]
