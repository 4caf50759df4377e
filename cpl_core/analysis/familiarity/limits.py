"""Whether a sample is like those that a model was trained on. Each limit is set on samples that were held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cpl_core.analysis.familiarity.centres import group_means, neighbour_groups

# Of held-out samples, the share that each check may mark.
_MARKED = 0.005
MOST_KNOWN = 500
_MOST_AXES = 32
# Added to each axis's variance before it is evened out, so that a column's rounding is no strangeness.
_LEAST_VARIANCE = 0.05
# In deviations: no value is far outside that is nearer than this to a known one, or to their range.
_LEAST_GAP = 2.0
_MOST_DIGESTS = 2000


def _limit(held_out: np.ndarray) -> float:
    """With room above the highest of only a few."""
    return float(np.quantile(held_out, 1 - _MARKED, method="higher") * (1.05 + min(1, 10 / len(held_out))))


@dataclass
class Region:
    """Where samples of d values lie: known ones or centres of such, along their r main axes. All is in arrays."""

    # (d,), (d, r), and (r + 1,): what each axis counts for, and last all other directions.
    centre: np.ndarray
    axes: np.ndarray
    weights: np.ndarray
    # (m, r), weighted; and (1,), the farthest from them all that is still familiar.
    known: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, known: np.ndarray, held_out: np.ndarray, evens_out: bool, as_centres: bool = False) -> Self:
        """`evens_out` makes a direction count the more the less the samples vary in it, as suits a table's columns.

        With `as_centres`, it holds only the means of small groups of the known samples.
        """
        centred = known - (centre := known.mean(axis=0))
        _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
        axes, variances = axes[:_MOST_AXES].T, np.append(spreads**2 / len(known), 0)[: _MOST_AXES + 1]
        weights = (variances + _LEAST_VARIANCE) ** -0.5 if evens_out else np.ones(len(variances))
        points = centred @ axes * weights[:-1]
        points = group_means(points, neighbour_groups(points)) if as_centres else points
        region = cls(*(array.astype(np.float32) for array in (centre, axes, weights, points, np.zeros(1))))
        region.limit[0] = max(_limit(region.nearest(held_out)[0]), _LEAST_GAP * evens_out, 1e-3)
        return region

    def nearest(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n,) each: the distance to the nearest known sample, and which that is."""
        centred = (samples - self.centre).astype(np.float32)
        along = centred @ self.axes
        beyond = np.square(centred - along @ self.axes.T).sum(axis=1) * self.weights[-1] ** 2
        along *= self.weights[:-1]
        places = (np.square(self.known).sum(axis=1) - 2 * along @ self.known.T).argmin(axis=1)
        return np.sqrt(np.square(along - self.known[places]).sum(axis=1) + beyond), places

    def blame(self, sample: np.ndarray) -> np.ndarray:
        """(d,): each value's part in the squared distance of one sample."""
        (place,) = self.nearest(sample[None])[1]
        gap = sample - self.centre - self.axes @ (self.known[place] / self.weights[:-1])
        along = gap @ self.axes
        beyond = (gap - self.axes @ along) * self.weights[-1] ** 2
        return gap * (self.axes @ (along * self.weights[:-1] ** 2) + beyond)


@dataclass
class Bounds:
    """(columns,) each: a number is unfamiliar below `low` or above `high`. Training's lay from `least` to `most`."""

    least: np.ndarray
    most: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, known: np.ndarray, deviations: np.ndarray, held_out: np.ndarray) -> Self:
        """`known` and `held_out` are (samples, columns), with NaN for what is missing."""
        least, most = np.fmin.reduce(known), np.fmax.reduce(known)
        gaps = np.nan_to_num(np.fmax(least - held_out, held_out - most) / deviations)
        room = max(_LEAST_GAP, _limit(gaps.max(axis=1, initial=0))) * deviations
        return cls(least, most, least - room, most + room)

    def around(self, numbers: np.ndarray) -> "Bounds":
        """With the same room, around the range of these (n, columns)."""
        least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        return Bounds(least, most, least - (self.least - self.low), most + (self.high - self.most))


@dataclass
class Seen:
    """The lowest digests of the training samples, by which their copies are known."""

    digests: np.ndarray
    # (2,): the highest digest that would be among them, and the sum of all the data's.
    marks: np.ndarray
    # (2,): of the held-out samples, how many equal a training sample all the same, and how many there are.
    usual: np.ndarray

    @classmethod
    def fit(cls, every: np.ndarray, trained: np.ndarray, held_out: np.ndarray, known: np.ndarray) -> Self:
        """The last three mask `every` digest. `known` are those that the held-out ones are looked for among."""
        digests = np.unique(every[trained])
        top = digests[_MOST_DIGESTS - 1] if len(digests) > _MOST_DIGESTS else np.iinfo(np.uint64).max
        usual = np.isin(every[held_out], every[known])
        marks = np.array([top, every.sum()], np.uint64)
        return cls(digests[:_MOST_DIGESTS], marks, np.array([usual.sum(), len(usual)]))

    def are_copied(self, digests: np.ndarray) -> bool:
        """Whether these are the same data, or more of them trained than chance explains."""
        if not len(asked := digests[digests <= self.marks[0]]):
            return False
        usual = self.usual[0] / self.usual[1]
        noise = np.sqrt(usual * (1 - usual) * (1 / len(asked) + 1 / self.usual[1]))
        is_same_data = digests.sum() == self.marks[1]
        return bool(is_same_data or np.isin(asked, self.digests).mean() > usual + 0.05 + 3 * noise)
