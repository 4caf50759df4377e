"""Seeded, stratified splits."""

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed

PARTS = ("train", "val", "test")
# What a reader calls them.
SET_TITLES = {"train": "training set", "val": "validation set", "test": "test set"}
TRAIN, VAL, TEST = range(3)
# Of a sample that --train-size or --hide-class takes out. No such sample is tracked.
UNUSED = -1
PART_NAMES = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], VAL),
    **dict.fromkeys(["test", "testing"], TEST),
}


def read_parts(names: pd.Series) -> np.ndarray:
    parts = names.str.lower().map(PART_NAMES)
    if parts.isna().any():
        strays = names[parts.isna()].fillna("").unique()
        raise UserError(f"The split must say train, val or test in every row, but it has {listed(strays)}.")
    return parts.to_numpy(np.int64)


def split_samples(
    labels: np.ndarray,
    seed: int,
    shares: tuple[float, float],
    groups: np.ndarray | None = None,
    given: np.ndarray | None = None,
) -> np.ndarray:
    """Each sample's part. `shares` are validation's and test's; a part that `given` lacks is cut from train."""
    parts = np.full(len(labels), TRAIN) if given is None else given.copy()
    pool = np.flatnonzero(parts == TRAIN)
    if len(pool) == 0:
        raise UserError("The split has no training samples. Mark some as train.")
    wanted = {
        part: share for part, share in zip((VAL, TEST), shares, strict=True) if share and part not in parts
    }
    if wanted:
        units = np.unique(pool if groups is None else groups[pool], return_inverse=True)[1]
        parts[pool] = _split_units(units, labels[pool], wanted, np.random.default_rng(seed))[units]
    return parts


def _split_units(
    units: np.ndarray, labels: np.ndarray, wanted: dict[int, float], rng: np.random.Generator
) -> np.ndarray:
    """The part of each unit, which is a group or a single sample. A group's stratum is its mean class."""
    sizes = np.bincount(units)
    if len(sizes) <= len(wanted):
        raise UserError(
            f"Only {len(sizes)} samples or groups are there to split. Training, validation and test each need one."
        )
    strata = np.rint(np.bincount(units, weights=labels) / sizes)
    # A unit's place in its shuffled stratum, from 0 to 1. The parts are slices of that range.
    places = np.empty(len(sizes))
    for stratum in np.unique(strata):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        places[members] = (sizes[members].cumsum() - sizes[members] / 2) / sizes[members].sum()
        # The last one always trains, so that no class is unseen.
        places[members[-1]] = 1
    parts, start = np.full(len(sizes), TRAIN), 0.0
    for part, share in wanted.items():
        parts[(start <= places) & (places < start + share)] = part
        start += share
    for part in wanted:
        if part not in parts:
            spare = np.flatnonzero(parts == TRAIN)
            if len(spare) < 2:
                raise UserError("Too few samples or groups are left to train on. Add more, or hold out less.")
            parts[spare[places[spare].argmin()]] = part
    return parts


def untrained_note(classes: list[str], labels: np.ndarray, parts: np.ndarray) -> list[str]:
    """A note if some class has samples, but none that train."""
    unseen = [classes[label] for label in np.setdiff1d(labels, labels[parts == TRAIN])]
    note = f"Class {listed(unseen)} has no sample in the training set, so it is never trained on."
    return [note] if unseen else []


def given_split_notes(parts: np.ndarray, groups: np.ndarray | None) -> list[str]:
    lacking = [SET_TITLES[PARTS[part]] for part in (VAL, TEST) if part not in parts]
    notes = [f"The split has no {title}, so one is cut from its training set." for title in lacking]
    if groups is not None and (straddling := (pd.Series(parts).groupby(groups).nunique() > 1).sum()):
        notes.append(f"{straddling:,} groups lie on more than one side of the given split.")
    return notes
