"""The unit of a comparison's work, and its result, which is stored so that the comparison can resume."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import load

from cpl_core.data.ratings import Ratings, Truth, labels_of
from cpl_core.runs.comparison import PLAIN
from cpl_core.runs.files import array_bytes


@dataclass(frozen=True)
class Entry:
    """One method on one fold."""

    data: str
    condition: str = PLAIN
    method: str = ""
    repeat: int = 0
    fold: int = 0


class Tried(BaseModel):
    settings: dict[str, Any]
    # Over the inner folds that it reached. None if it diverged.
    val_mae: float | None
    inner_folds: int


class OutOfFold(NamedTuple):
    """What single models said of some of their validation samples, and their vote of some test samples.

    All methods on a fold keep the same samples. `test_places` are among the fold's test samples.
    """

    val_p: np.ndarray
    val_predicted: np.ndarray
    val_labels: Truth
    test_p: np.ndarray
    test_places: np.ndarray

    def stored(self) -> str:
        arrays = self._asdict() | {"val_labels": labels_of(self.val_labels).astype(np.uint8)}
        arrays |= self.val_labels.pooled.arrays() if isinstance(self.val_labels, Ratings) else {}
        return b64encode(array_bytes(arrays)).decode()

    @classmethod
    def from_stored(cls, text: str) -> "OutOfFold":
        arrays = load(b64decode(text))
        kept = cls(*(arrays[name] for name in cls._fields))
        return kept._replace(val_labels=Ratings.stored(arrays) or kept.val_labels)


class Result(BaseModel):
    # The winner comes first.
    tried: list[Tried]
    measures: dict[str, float | None]
    # The test samples' places in the data, and their predicted classes.
    rows: list[int]
    predicted: list[int]
    # The winning trial's `OutOfFold`, as safetensors in base 64. Release 1.1 stored none.
    answers: str = ""

    @property
    def out_of_fold(self) -> OutOfFold | None:
        return OutOfFold.from_stored(self.answers) if self.answers else None
