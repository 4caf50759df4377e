"""Samples as training takes them: with ordered classes, their copies and a fingerprint."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpl_core.data.copies.finding import Copies, find_copies
from cpl_core.data.kinds import kind_of
from cpl_core.data.ratings import Ratings, Truth
from cpl_core.data.samples import Samples


@dataclass(eq=False)
class Dataset:
    samples: Samples
    classes: list[str]
    # (n,). With ratings, their medians.
    labels: np.ndarray
    # None where each sample has one.
    ratings: Ratings | None = None

    @property
    def truth(self) -> Truth:
        return self.ratings or self.labels

    @property
    def counts(self) -> np.ndarray:
        """(K,): samples in each class."""
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.samples, self.labels)

    @property
    def notes(self) -> list[str]:
        """What was dropped, what looks wrong, and what becomes of copies."""
        return self.samples.notes + self.copies.notes

    @cached_property
    def row_digests(self) -> np.ndarray:
        return self.samples.kind.row_digests(self.samples.inputs)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that training sees, and not with how the file was saved."""
        digest = hashlib.sha256(self.labels.astype("<i8").tobytes())
        # Codes are the same data whether they go by their names or not.
        codes = {name.casefold(): code for code, name in self.samples.codes.items()}
        classes = [codes.get(name.casefold(), name) for name in self.classes]
        digest.update("\0".join(classes).casefold().encode())
        for inputs in (self.samples.inputs, self.samples.beside):
            for block in () if inputs is None else kind_of(inputs).digest(inputs):
                digest.update(block)
        for extra in (self.samples.groups, self.samples.parts):
            digest.update(b"-" if extra is None else extra.astype("<i8").tobytes())
        if self.samples.weights is not None:
            digest.update(self.samples.weights.astype("<f4").tobytes())
        if self.ratings:
            # Who gave a rating changes nothing that is learned.
            pooled = self.ratings.pooled
            digest.update(
                np.stack([pooled.samples, pooled.grades, pooled.counts.round(6)]).astype("<f8").tobytes()
            )
        return digest.hexdigest()[:16]
