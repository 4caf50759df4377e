"""The columns by which a scene's samples can be coloured, filtered and grouped. All its runs share the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from cpl_core.analysis.groups import EMPTY, Groups, group_cells
from cpl_core.viewer.palette import UNGROUPED, group_colours
from cpl_core.viewer.views import RunView

# The code of a sample that lacks the column.
NO_GROUP = 255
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


def scene_columns(views: Sequence[RunView]) -> dict[str, Column]:
    by_column: dict[str, dict[str, str]] = {}
    for view in views:
        texts, keys = view.samples[0].texts, view.keys
        for name, cells in list(zip(texts.columns, zip(*texts.cells, strict=True), strict=True))[
            texts.is_prose :
        ]:
            by_column.setdefault(name, {}).update(zip(keys, cells, strict=False))
    columns = {}
    for name, by_key in by_column.items():
        if groups := _few_groups(tuple(by_key.values())):
            real = [group for group in groups.names if group not in (EMPTY, _OTHERS)]
            colours = dict(zip(real, group_colours(len(real), groups.are_ordered), strict=True))
            key = [(group, colours.get(group, list(UNGROUPED))) for group in groups.names]
            columns[name] = Column(name, key, dict(zip(by_key, groups.codes.tolist(), strict=True)))
    return columns
