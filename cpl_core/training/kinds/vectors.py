"""Tables and arrays of vectors. A frame's columns are floats, or text categories in lower case."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.encoding import encode_columns, fit_columns
from cpl_core.data.kind import Kind
from cpl_core.errors import UserError
from cpl_core.runs.previews import SHOWN_CHARACTERS, SHOWN_COLUMNS
from cpl_core.runs.schema import RunInfo, SampleTexts
from cpl_core.settings import Settings
from cpl_core.training.backbone_names import is_own
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.feeds import Feed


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
        from cpl_core.training.feeds import VectorFeed

        return VectorFeed(encode_columns(inputs, info.columns or []), device)
