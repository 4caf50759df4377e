"""The grades that people gave each sample. One label is the case of one rating."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cpl_core.common.errors import counted

NO_RATER = -1
_ARRAYS = ("samples", "grades", "counts", "raters")


@dataclass(frozen=True, eq=False)
class Ratings:
    """Of n samples, in m entries: `counts` times, `raters` gave `samples` the class `grades`.

    The four arrays are (m,), sorted by sample and then by grade, and every sample has an entry. `raters` index `names`.
    Counts that are shares sum to 1, as one rating does.

    >>> ratings = Ratings.gathered(samples=[0, 1, 0, 1, 1], grades=[2, 0, 1, 0, 3])
    >>> ratings.medians.tolist(), ratings.errors(np.array([1, 0])).tolist()
    ([1, 0], [0.5, 1.0])
    """

    samples: np.ndarray
    grades: np.ndarray
    counts: np.ndarray
    raters: np.ndarray
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, truth: "Truth") -> "Ratings":
        if isinstance(truth, Ratings):
            return truth
        count = len(truth)
        return cls(np.arange(count), np.asarray(truth, np.int64), np.ones(count), np.full(count, NO_RATER))

    @classmethod
    def gathered(
        cls,
        samples: np.ndarray | Sequence[int],
        grades: np.ndarray | Sequence[int],
        counts: np.ndarray | None = None,
        raters: np.ndarray | None = None,
        names: Sequence[str] = (),
    ) -> "Ratings":
        """From entries in any order. Equal ones are added up."""
        keys = np.array(
            [samples, grades, np.full(len(samples), NO_RATER) if raters is None else raters], np.int64
        )
        order = np.lexsort(keys[::-1])
        is_new = np.diff(keys[:, order], prepend=-2).any(axis=0)
        sums = np.bincount(is_new.cumsum() - 1, None if counts is None else counts[order]).astype(np.float64)
        samples, grades, raters = np.ascontiguousarray(keys[:, order[is_new]])
        return cls(samples, grades, sums, raters, tuple(names))

    def __len__(self) -> int:
        return int(self.samples[-1]) + 1 if len(self.samples) else 0

    def __getitem__(self, rows: np.ndarray | slice) -> "Ratings":
        """Of these samples, as an array of labels is indexed."""
        entries, sizes = self.entries(rows), np.diff(self.starts)[rows]
        samples = np.repeat(np.arange(len(sizes)), sizes)
        return Ratings(samples, self.grades[entries], self.counts[entries], self.raters[entries], self.names)

    def entries(self, rows: np.ndarray | slice) -> np.ndarray:
        """Those of these samples, in their order."""
        first, sizes = self.starts[:-1][rows], np.diff(self.starts)[rows]
        return np.repeat(first - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())

    @cached_property
    def starts(self) -> np.ndarray:
        """(n + 1,): each sample's first entry, and m."""
        return np.append(0, np.bincount(self.samples).cumsum())

    @cached_property
    def totals(self) -> np.ndarray:
        """(n,): each sample's ratings."""
        return np.bincount(self.samples, self.counts)

    @cached_property
    def shares(self) -> np.ndarray:
        """(m,): each entry's share of its sample's ratings."""
        return self.counts / self.totals[self.samples]

    @property
    def are_labels(self) -> bool:
        """Whether each sample has just one rating."""
        return len(self.samples) == len(self) and bool((self.counts == 1).all())

    @property
    def summary(self) -> str:
        if self.totals.max() < 1.5:
            return f"Each of the {len(self):,} samples has a share for each grade."
        raters = f", by {counted(len(self.names), 'rater')}" * bool(self.names)
        return f"The {len(self):,} samples have {self.counts.sum():,.0f} ratings{raters}."

    @cached_property
    def pooled(self) -> "Ratings":
        """Without the raters, so that a sample has one entry for each of its grades."""
        return Ratings.gathered(self.samples, self.grades, self.counts) if self.names else self

    @cached_property
    def medians(self) -> np.ndarray:
        """(n,): the class that a sample is shown and split by. Of two middle ratings it is the lower."""
        reached = self.counts.cumsum()
        halves = reached[self.starts[1:] - 1] - self.totals / 2
        # Shares do not add up exactly.
        return self.grades[np.searchsorted(reached, halves - 1e-6)]

    @property
    def span(self) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's lowest and highest rating."""
        return self.grades[self.starts[:-1]], self.grades[self.starts[1:] - 1]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(n,): each sample's mean of (m,) values over its ratings."""
        return np.bincount(self.samples, values * self.counts) / self.totals

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """(n,): how many grades each of (n,) classes is off, on average over its sample's ratings."""
        return self.mean(np.abs(predicted[self.samples] - self.grades))

    def hits(self, predicted: np.ndarray) -> np.ndarray:
        """(n,): the share of its sample's ratings that each equals."""
        return self.mean(predicted[self.samples] == self.grades)

    def votes(self, n_classes: int) -> np.ndarray:
        """(n, K): how many gave each grade."""
        places = self.samples * n_classes + self.grades
        return np.bincount(places, self.counts, len(self) * n_classes).reshape(-1, n_classes)

    def regraded(self, grades: np.ndarray) -> "Ratings":
        """With these (m,) classes in place of its own."""
        return Ratings.gathered(self.samples, grades, self.counts, self.raters, self.names)

    def where(self, is_kept: np.ndarray) -> "Ratings":
        """With only the entries in this (m,) mask, and the samples that have any."""
        samples = np.unique(self.samples[is_kept], return_inverse=True)[1]
        return Ratings(samples, self.grades[is_kept], self.counts[is_kept], self.raters[is_kept], self.names)

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """As a file of arrays stores them. The names are UTF-8, with a zero after each."""
        names = np.frombuffer(
            "".join(name.replace("\0", " ") + "\0" for name in self.names).encode(), np.uint8
        )
        stored = {name: getattr(self, name).astype("f8" if name == "counts" else "i4") for name in _ARRAYS}
        return {f"{prefix}rating_{name}": array for name, array in (stored | {"names": names}).items()}

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], prefix: str = "") -> "Ratings | None":
        if f"{prefix}rating_samples" not in arrays:
            return None
        samples, grades, counts, raters, names = (
            arrays[f"{prefix}rating_{name}"] for name in (*_ARRAYS, "names")
        )
        samples, grades, raters = (array.astype(np.int64) for array in (samples, grades, raters))
        return cls(samples, grades, counts, raters, tuple(names.tobytes().decode().split("\0")[:-1]))


# What predictions are scored against: (n,) class indices, or ratings.
Truth: TypeAlias = np.ndarray | Ratings


def labels_of(truth: Truth) -> np.ndarray:
    return truth.medians if isinstance(truth, Ratings) else truth


def joined_truth(parts: Sequence[Truth]) -> Truth:
    """One after the other. They are all labels, or all ratings by the same raters."""
    if not isinstance(first := parts[0], Ratings):
        return np.concatenate([labels_of(part) for part in parts])
    every, offsets = list(map(Ratings.of, parts)), np.cumsum([0, *map(len, parts)])
    samples = np.concatenate([part.samples + offset for part, offset in zip(every, offsets, strict=False)])
    grades, counts, raters = (np.concatenate([getattr(part, name) for part in every]) for name in _ARRAYS[1:])
    return Ratings(samples, grades, counts, raters, first.names)
