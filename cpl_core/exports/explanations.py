"""Explanations as a table, and as arrays."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image

from cpl_core.data.samples import Samples
from cpl_core.runs.explanations import Explanation

# An exported heat map has this many points along each side of a cell.
_SMOOTHING = 8


def _pushes(explanation: Explanation) -> dict[str, list]:
    if not explanation.heat:
        return {"input": explanation.inputs, "push": explanation.pushes}
    heat = np.array(explanation.heat)
    return {
        "input": [f"row {row}, column {column}" for row, column in np.ndindex(heat.shape)],
        "push": list(heat.flat),
    }


def _smooth(heat: list[list[float]]) -> np.ndarray:
    cells = Image.fromarray(np.array(heat, np.float32))
    return np.asarray(
        cells.resize((_SMOOTHING * cells.width, _SMOOTHING * cells.height), Image.Resampling.BILINEAR)
    )


@dataclass
class Explained:
    ids: list[str]
    explanations: list[Explanation]
    # Where they are new to the run. The explained ones are their first.
    samples: Samples | None = None

    def table(self) -> pd.DataFrame:
        """The columns id, input, push and grade."""
        rows = [
            (name, *pair, explanation.grade)
            for name, explanation in zip(self.ids, self.explanations, strict=True)
            for pair in [*zip(*_pushes(explanation).values(), strict=True), *explanation.columns.items()]
        ]
        return pd.DataFrame(rows, columns=["id", "input", "push", "grade"])

    def npz_bytes(self) -> bytes:
        """docs/reference/predicting.md lists the arrays."""
        found, file = self.explanations, io.BytesIO()
        arrays = {"ids": np.array(self.ids), "grades": np.array([own.grade for own in found])}
        if found[0].heat:
            arrays["heat"] = np.stack([_smooth(own.heat) for own in found])
        else:
            arrays["inputs"] = pd.DataFrame([own.inputs for own in found]).fillna("").to_numpy(str)
            arrays["pushes"] = pd.DataFrame([own.pushes for own in found]).to_numpy(np.float32)
        if found[0].columns:
            arrays["columns"] = np.array(list(found[0].columns))
            arrays["column_pushes"] = np.array([list(own.columns.values()) for own in found], np.float32)
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return file.getvalue()
