"""The columns by which a scene's samples can be coloured, filtered and grouped. All its runs share the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from cpl_core.analysis.raters.agreement import disagreement
from cpl_core.analysis.subgroups import EMPTY, Groups, group_cells
from cpl_core.viewer.palette import DISAGREEMENT_COLOURS, UNGROUPED, group_colours
from cpl_core.viewer.views import RunView

# The code of a sample that lacks the column.
NO_GROUP = 255
DISAGREEMENT = "disagreement"
_MOST_GROUPS = 12
_OTHERS = "(others)"
# A column whose commonest values cover less, as one of ids does, groups nothing.
_LEAST_COVERED = 0.1


@dataclass(frozen=True)
class Column:
    name: str
    # The name and the colour of each group, as in COLOUR_KEYS.
    key: list[tuple[str, list[int]]]
    # By a sample's key, its place among them.
    places: dict[str, int]

    def codes(self, view: RunView) -> np.ndarray:
        """(N,)."""
        return np.array([self.places.get(key, NO_GROUP) for key in view.keys], np.uint8)


@lru_cache(maxsize=512)
def _few_groups(cells: tuple[str, ...]) -> Groups | None:
    groups = group_cells(pd.Series(cells))
    if len(groups.names) <= _MOST_GROUPS:
        return groups if len(groups.names) > 1 else None
    counts = np.bincount(groups.codes)
    kept = np.sort(np.argsort(-counts, kind="stable")[: _MOST_GROUPS - 1])
    if counts[kept].sum() < _LEAST_COVERED * len(cells) or counts.max() == 1:
        return None
    places = np.full(len(counts), len(kept))
    places[kept] = np.arange(len(kept))
    return Groups([*(groups.names[code] for code in kept), _OTHERS], places[groups.codes], are_ordered=False)


def rater_columns(views: Sequence[RunView]) -> dict[str, Column]:
    """Where samples differ in how far their raters disagree: not at all, or in one of up to three ranges."""
    by_key = {
        view.key_of(row): gap
        for view in views
        for block in view.samples
        if block.ratings
        for row, gap in zip(block.rows.tolist(), disagreement(block.ratings).round(6).tolist(), strict=True)
    }
    gaps, steps = pd.Series(by_key, dtype=float), len(DISAGREEMENT_COLOURS) - 1
    if gaps.nunique() < 2:
        return {}
    edges = np.unique([0, *np.quantile(gaps[gaps > 0], np.arange(1, steps) / steps, method="lower")])
    levels = pd.Series(np.searchsorted(edges, gaps), gaps.index).where(gaps.notna())
    key = []
    for level, own in gaps.groupby(levels):
        span = " to ".join(dict.fromkeys(f"{end:.3g}" for end in (own.min(), own.max())))
        key.append((f"{span} apart" if level else "all agree", list(DISAGREEMENT_COLOURS[int(level)])))
    codes = (levels.rank(method="dense") - 1).fillna(len(key)).astype(int)
    key += [("one rater", list(UNGROUPED))] * bool(gaps.isna().any())
    return {DISAGREEMENT: Column(DISAGREEMENT, key, dict(zip(by_key, codes.tolist(), strict=True)))}


def scene_columns(views: Sequence[RunView]) -> dict[str, Column]:
    by_column: dict[str, dict[str, str]] = {}
    for view in views:
        texts, keys = view.samples[0].texts, view.keys
        for name, cells in list(zip(texts.columns, zip(*texts.cells, strict=True), strict=True))[
            texts.is_prose :
        ]:
            by_column.setdefault(name, {}).update(zip(keys, cells, strict=False))
    columns = rater_columns(views)
    for name, by_key in by_column.items():
        if groups := _few_groups(tuple(by_key.values())):
            real = [group for group in groups.names if group not in (EMPTY, _OTHERS)]
            colours = dict(zip(real, group_colours(len(real), groups.are_ordered), strict=True))
            key = [(group, colours.get(group, list(UNGROUPED))) for group in groups.names]
            columns[name] = Column(name, key, dict(zip(by_key, groups.codes.tolist(), strict=True)))
    return columns
