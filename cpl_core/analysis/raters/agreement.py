"""What several ratings of each sample say: how well the raters agree, and how a model stands beside one of them.

Each rating is held out in turn and compared with the other raters' ratings of its sample. So a sample that only one
rater graded takes no part.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cpl_core.data.ratings import NO_RATER, Ratings
from cpl_core.runs.schema import Panel, Rater


@dataclass(frozen=True)
class HeldOut:
    """The h entries of `ratings` whose sample another rater graded too. `others` holds those grades, for each."""

    ratings: Ratings
    entries: np.ndarray
    others: Ratings

    @classmethod
    def of(cls, ratings: Ratings) -> "HeldOut":
        samples, grades, raters = ratings.samples, ratings.grades, ratings.raters
        # A rater who graded a sample twice is not compared with themself. A nameless rating is a rater of its own.
        is_named = raters != NO_RATER
        keys = np.where(is_named, samples * (len(ratings.names) + 1) + raters, -1 - np.arange(len(samples)))
        persons = np.unique(keys, return_inverse=True)[1]
        own = sparse.csr_array((np.where(is_named, ratings.counts, 1), (persons, grades)))
        others = sparse.csr_array((ratings.counts, (samples, grades)))[samples] - own[persons]
        # Shares tell of no second rater.
        entries = np.flatnonzero(others.sum(axis=1) > 0.5)
        others = others[entries].tocoo()
        return cls(ratings, entries, Ratings.gathered(others.row, others.col, others.data))

    @property
    def grades(self) -> np.ndarray:
        """(h,)"""
        return self.ratings.grades[self.entries]

    @property
    def samples(self) -> np.ndarray:
        """(h,)"""
        return self.ratings.samples[self.entries]

    @property
    def counts(self) -> np.ndarray:
        """(h,)"""
        return self.ratings.counts[self.entries]

    def as_answers(self) -> tuple[np.ndarray, Ratings, np.ndarray]:
        """The samples that take part, and for each pair of their ratings the other's grade and the held-out one."""
        others, (rows, samples) = self.others, np.unique(self.samples, return_inverse=True)
        weights = self.counts[others.samples] * others.shares
        truth = Ratings(samples[others.samples], others.grades, weights, others.raters)
        return rows, truth, self.grades[others.samples]

    def pairs(self, n_classes: int, by_sample: bool = True) -> np.ndarray:
        """(K, K), by the held-out rating and another's. Each sample adds up to 1, or else each rating does."""
        others, weights = self.others, self.ratings.shares[self.entries] if by_sample else self.counts
        places = self.grades[others.samples] * n_classes + others.grades
        sums = np.bincount(places, weights[others.samples] * others.shares, n_classes**2)
        return sums.reshape(n_classes, -1)


def disagreement(ratings: Ratings) -> np.ndarray:
    """(n,): how many grades apart two raters of each sample are, on average. NaN where there is only one."""
    held_out = HeldOut.of(ratings)
    distances = held_out.others.errors(held_out.grades) * ratings.shares[held_out.entries]
    sums = np.bincount(held_out.samples, distances, len(ratings))
    return np.where(np.bincount(held_out.samples, minlength=len(sums)) > 0, sums, np.nan)


def agreement(ratings: Ratings, n_classes: int) -> float | None:
    """Krippendorff's alpha for ordinal data: 1 where raters always agree, and 0 where they do only by chance.

    None where no sample has two raters, or all give one grade.
    """
    pairs = HeldOut.of(ratings).pairs(n_classes, by_sample=False)
    given = pairs.sum(axis=1)
    ranks = given.cumsum() - given / 2
    costs = np.subtract.outer(ranks, ranks) ** 2
    by_chance = given @ costs @ given
    return float(1 - (given.sum() - 1) * (pairs * costs).sum() / by_chance) if by_chance else None


def rater_confusion(ratings: Ratings, n_classes: int) -> np.ndarray:
    """(K, K): row y is what another rater says where one says y. It is all 0 for a grade that was never compared."""
    pairs = HeldOut.of(ratings).pairs(n_classes)
    return pairs / np.maximum(pairs.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def closeness(confusion: np.ndarray, q: np.ndarray) -> np.ndarray:
    """(…): the probability that a row of the raters' (K, K) confusion shares with that row of (…, K, K) Q.

    It is the mean over the grades that the raters gave: 1 where the two are equal, and 0 where they never overlap.
    """
    return np.minimum(confusion, q).sum(axis=-1)[..., confusion.any(axis=1)].mean(axis=-1)


def _effects(held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """Each rater's term in the least-squares fit of grade = sample + rater, and that less the other raters' mean.

    Raters are compared only with those to whom shared samples link them.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import cg

    ratings, count = held_out.ratings, len(held_out.ratings.names)
    raters, samples, counts = ratings.raters[held_out.entries], held_out.samples, held_out.counts
    rated = sparse.csr_array((counts, (samples, raters)), shape=(len(ratings), count))
    given, together = rated.sum(axis=0), rated.T @ sparse.diags_array(1 / ratings.totals) @ rated
    gaps = held_out.grades - ratings.mean(ratings.grades)[samples]
    above_mean = np.bincount(raters, counts * gaps, count)
    # A constant could be added to all linked raters. The small ridge settles it.
    effects = cg(sparse.diags_array(given + 1e-9) - together, above_mean, rtol=1e-10, atol=1e-9)[0]
    panel = connected_components(together, directed=False)[1]
    sums, sizes = (np.bincount(panel, values)[panel] - values for values in (given * effects, given))
    return effects, effects - sums / np.where(sizes > 0, sizes, np.nan)


def rater_table(ratings: Ratings) -> pd.DataFrame:
    """A row for each named rater. All but `ratings` are in grades, and NaN for one who shares no sample.

    `offset` is how much higher they grade than the others, allowing for who else rated the same samples. `mae` is their
    distance from the others. `spread` is the root mean square of their gap to the others' mean, without any offsets.
    """
    held_out, count = HeldOut.of(ratings), len(ratings.names)
    table = pd.DataFrame({"rater": ratings.names}).reindex(columns=list(Rater.model_fields))
    if not count:
        return table
    table["ratings"] = np.bincount(ratings.raters, ratings.counts, count).astype(int)
    if not len(held_out.entries):
        return table
    effects, table["offset"] = _effects(held_out)
    entries = pd.DataFrame({"sample": ratings.samples, "rater": ratings.raters, "count": ratings.counts})
    levelled = ratings.grades - effects[ratings.raters]
    entries["sum"] = levelled * ratings.counts
    everyone = entries.groupby("sample")[["sum", "count"]].transform("sum")
    own = entries.groupby(["sample", "rater"])[["sum", "count"]].transform("sum")
    others = (everyone - own).iloc[held_out.entries]
    gaps = levelled[held_out.entries] - (others["sum"] / others["count"]).to_numpy()
    raters = ratings.raters[held_out.entries]
    compared = np.bincount(raters, held_out.counts, count)
    table["mae"], squares = (
        np.bincount(raters, held_out.counts * values, count) / np.where(compared > 0, compared, np.nan)
        for values in (held_out.others.errors(held_out.grades), gaps**2)
    )
    return table.assign(spread=np.sqrt(squares))


def panel_of(ratings: Ratings, n_classes: int) -> Panel:
    table = rater_table(ratings).round(6).astype(object)
    return Panel(
        samples=len(ratings),
        ratings=round(ratings.counts.sum()),
        agreement=agreement(ratings, n_classes),
        confusion=rater_confusion(ratings, n_classes).round(5).tolist(),
        raters=table.where(table.notna(), None).to_dict("records"),
    )
