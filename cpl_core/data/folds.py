"""Stratified folds that keep each group whole."""

import numpy as np

from cpl_core.common.errors import UserError
from cpl_core.data.splits import TEST, TRAIN, VAL

# Each use of a seed has its own stream; training/schedule.py lists the others.
_OUTER, _INNER = 6, 7


def deal_folds(
    labels: np.ndarray, groups: np.ndarray | None, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(n,): each sample's fold, from 0. No fold is empty if there are `count` samples or groups."""
    units = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    strata = np.rint(np.bincount(units, weights=labels) / sizes).astype(np.int64)
    order, folds = np.lexsort((rng.permutation(len(sizes)), strata, -sizes)), np.empty(len(sizes), np.int64)
    if sizes.max() == 1:
        folds[order] = np.arange(len(sizes)) % count
    else:
        held = np.zeros((strata.max() + 1, count), np.int64)
        starts = np.flatnonzero(np.diff(sizes[order]) | np.diff(strata[order])) + 1
        for alike in np.split(order, starts):
            # The largest groups go first, each to the fold that has least of its class, and then least in all.
            own, size = held[strata[alike[0]]], sizes[alike[0]]
            turns = min(len(alike), (len(alike) + count) // count + np.ptp(own) // size + 1)
            loads = (own + size * np.arange(turns)[:, None]).ravel()
            others = np.tile(held.sum(axis=0) - own, turns)
            folds[alike] = np.lexsort((np.tile(np.arange(count), turns), others, loads))[: len(alike)] % count
            own += size * np.bincount(folds[alike], minlength=count)
    return rng.permutation(count)[folds][units]


def fold_parts(
    labels: np.ndarray,
    groups: np.ndarray | None,
    seed: int,
    fold: int,
    folds: int,
    val_share: float,
    inner_fold: int = 0,
) -> np.ndarray:
    """(n,) parts. `fold` tests. The rest is dealt into folds of about `val_share`, and `inner_fold` validates."""
    units = len(labels) if groups is None else len(np.unique(groups))
    dealt = deal_folds(labels, groups, folds, np.random.default_rng([seed, _OUTER]))
    rest = np.flatnonzero(dealt != fold)
    spare = len(rest) if groups is None else len(np.unique(groups[rest]))
    if units < folds or spare < 2:
        raise UserError(
            f"{units:,} {'samples' if groups is None else 'groups'} are too few for {folds} folds, "
            "with some left to train and to validate on. Add more, or change --folds."
        )
    count = min(spare, round(1 / val_share))
    rng = np.random.default_rng([seed, _INNER, fold])
    inner = deal_folds(labels[rest], None if groups is None else groups[rest], count, rng)
    parts = np.full(len(labels), TEST)
    parts[rest] = np.where(inner == inner_fold % count, VAL, TRAIN)
    return parts
