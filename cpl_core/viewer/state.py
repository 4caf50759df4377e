"""What a viewer has chosen, from the text that source/player/state.js keeps in the address."""

import base64
import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Self
from urllib.parse import parse_qsl

import numpy as np
from pydantic import BaseModel, ConfigDict

from cpl_core.data.splits import PARTS
from cpl_core.runs.reader import Run
from cpl_core.viewer.new_samples import NEW_PART
from cpl_core.viewer.palette import COLOUR_KEYS, class_colours
from cpl_core.viewer.views import RunView

_TEXTS = ("view", "colour", "part", "sample")


class SceneState(BaseModel):
    """The fields that Python has a use for. One that is not in `model_fields_set` is as the scene starts."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    epoch: float = 0.0
    best: bool = False
    view: Literal["linear", "umap", "space"] = "linear"
    colour: Literal["class", "prediction", "error", "peaks", "width"] = "class"
    part: str = "all"
    hidden: tuple[int, ...] = ()
    lock: bool = False
    regions: bool = True
    trails: bool = False
    sample: str = ""
    lasso: frozenset[str] = frozenset()
    zoom: dict[str, tuple[float, float, float]] = {}

    def position(self, epochs: Sequence[float]) -> int:
        """Of the snapshot that is shown: the last one that the clock has reached."""
        return max(0, int(np.searchsorted(epochs, self.epoch + 1e-9, "right")) - 1)

    def of(self, run: Run) -> Self:
        """With the clock where this run is shown."""
        return self.model_copy(update={"epoch": run.epochs[run.progress.best or 0]}) if self.best else self

    def levels(self, view: RunView) -> np.ndarray:
        """(N,): 0 for a sample that is filtered out, 1 outside the lasso, and else 2."""
        parts, caught = view.column("parts"), np.array([key in self.lasso for key in view.keys])
        shown = ~np.isin(view.column("labels"), self.hidden)
        if self.part in PARTS:
            shown &= np.isin(parts, [PARTS.index(self.part), NEW_PART])
        return shown * np.where(caught | ~caught.any(), 2, 1)

    def colours(self, view: RunView, position: int) -> tuple[np.ndarray, np.ndarray]:
        """The samples' (N, 3) colours in bytes, and which of them, (N,), are the unremarkable case."""
        labels, predicted = view.column("labels"), view.arrays["predicted"][position].astype(int)
        codes = {
            "class": labels,
            "prediction": predicted,
            "error": np.minimum(3, np.abs(predicted - labels)),
            "peaks": view.arrays["peak_kind"][position],
            "width": np.minimum(3, view.arrays["width"][position] - 1),
        }[self.colour]
        if key := COLOUR_KEYS.get(self.colour):
            return np.array([colour for _, colour in key])[codes], codes == 0
        return class_colours(len(view.run.info.classes))[codes], np.zeros(len(codes), bool)


STARTING_STATE = SceneState()


def scene_keys(views: Sequence[RunView]) -> list[str]:
    return list(dict.fromkeys(key for view in views for key in view.keys))


def _lasso(text: str, keys: Sequence[str]) -> frozenset[str]:
    text, _, checksum = text.partition(".")
    if checksum and int(checksum, 16) != zlib.adler32(",".join(keys).encode()):
        raise ValueError("It was drawn around other samples.")
    bits = np.unpackbits(np.frombuffer(base64.urlsafe_b64decode(f"{text}==="), np.uint8), bitorder="little")
    return frozenset(key for key, bit in zip(keys, bits, strict=False) if bit)


def read_state(text: str, keys: Sequence[str] = ()) -> SceneState:
    """`text` may be a whole address. The lasso needs the scene's `keys`. A field that makes no sense is left out."""
    found: dict[str, Any] = {}
    for name, value in parse_qsl(text.rpartition("#")[2]):
        with suppress(ValueError, RecursionError):
            read = _lasso(value, keys) if name == "lasso" else value if name in _TEXTS else json.loads(value)
            found |= SceneState(**{name: read}).model_dump(exclude_unset=True)
    return SceneState(**found)
