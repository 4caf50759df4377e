"""What is kept of one pass over the validation set: every sample's answer, and the features of some."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from cpl_core.callbacks.forward import Shape
from cpl_core.callbacks.labels import IGNORED
from cpl_core.common.errors import UserError
from cpl_core.common.limits import MAX_CLASSES

Columns = dict[str, np.ndarray]


def _joined(blocks: Sequence[Columns]) -> Columns:
    """The columns that all blocks have in one width."""
    names = [
        name
        for name, first in blocks[0].items()
        if all(name in block and block[name].shape[1:] == first.shape[1:] for block in blocks)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in names}


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


@dataclass
class PassSamples:
    """Of n samples: ids (n,), and in `entries` each (n,) entry of the batches that could be their labels.

    `answers` may hold outputs (n, ...) and predicted (n,). `details` holds, for some of the samples, ids,
    features and perhaps tokens.
    """

    ids: np.ndarray
    entries: Columns
    answers: Columns
    details: Columns

    @classmethod
    def join(cls, blocks: Sequence["PassSamples"]) -> Self:
        """In the order of their ids, and each once: ranks repeat samples to fill their last batches."""
        ids, firsts = np.unique(np.concatenate([block.ids for block in blocks]), return_index=True)
        entries, answers, details = (
            _joined([getattr(block, name) for block in blocks]) for name in ("entries", "answers", "details")
        )
        if "features" not in details:
            raise UserError(
                "The number of features changes from batch to batch. Name a pooled layer, with layer=."
            )
        details = _rows(details, np.unique(details["ids"], return_index=True)[1])
        return cls(ids, _rows(entries, firsts), _rows(answers, firsts), details)

    def thinned(self, most: int, seed: int, label: str | None = None) -> Self:
        """With the details of `most` samples from all over the set, and of one for each value of a possible label.

        A hash of the ids chooses, so that all ranks and passes agree, whatever the order of their batches.
        """
        ids = self.details["ids"]
        order = np.argsort(pd.util.hash_array(ids + (seed << 32)))
        places = np.searchsorted(self.ids, ids[order])
        is_first = np.zeros(len(ids), bool)
        for name, values in self.entries.items():
            firsts = np.unique(values[places], return_index=True)[1]
            is_first[firsts] |= len(firsts) <= MAX_CLASSES + 1 and label in (None, name)
        if label is None:
            kept = order[is_first | (np.arange(len(ids)) < most)]
        else:
            kept = order[np.argsort(~is_first, kind="stable")[:most]]
        return type(self)(self.ids, self.entries, self.answers, _rows(self.details, np.sort(kept)))

    def labelled(self, label: str) -> Self:
        has_label = np.isfinite(self.entries[label]) & (self.entries[label] != IGNORED)
        ids, entries, answers = (
            self.ids[has_label],
            _rows(self.entries, has_label),
            _rows(self.answers, has_label),
        )
        return type(self)(ids, entries, answers, _rows(self.details, np.isin(self.details["ids"], ids)))


@dataclass
class ValidationPass:
    """`layout` is a Method's, if the features are its input. `linear_shapes` are as `Forward` gives them."""

    epoch: float
    blocks: list[PassSamples] = field(default_factory=list)
    # Whether the logged numbers are of just these samples, and not of one rank's share or of another loader.
    is_logged: bool = False
    dataset_size: int | None = None
    layout: Columns | None = None
    linear_shapes: list[Shape] = field(default_factory=list)
    logged: dict[str, float] = field(default_factory=dict)

    def add(self, batch: PassSamples, most: int, seed: int) -> None:
        self.blocks.append(batch)
        # Now and then, so that the features of a large set never fill the memory.
        if len(self.blocks) * len(batch.ids) > 4 * most + len(self.blocks[0].ids) // 50:
            self.blocks = [PassSamples.join(self.blocks).thinned(most, seed)]
