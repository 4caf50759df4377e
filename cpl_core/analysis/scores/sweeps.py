"""The settings that were swept, and a metric's curve over each. `table` is `judge`'s."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from cpl_core.analysis.scores.levels import followers, rows_of, short_settings
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import PROBLEM
from cpl_core.methods.catalog import CONSTANT, method_title


def changes_problem(settings: Collection[str]) -> bool:
    """Whether one of them changes what is learned from or scored on, and not just the model."""
    return any(name in PROBLEM or name == "bins" for name in settings)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def swept(table: pd.DataFrame) -> list[str]:
    """The numeric settings that some method has more than one value of."""
    values: dict[tuple[str, object], set[float]] = defaultdict(set)
    for method, choices in table["choices"][table.index != CONSTANT].items():
        for name in choices:
            if _is_number(choices[name]):
                values[name, method].add(choices[name])
    names = dict.fromkeys(name for (name, _), found in values.items() if len(found) > 1)
    following = followers(rows_of(table))
    return [name for name in names if name not in following]


def curves(table: pd.DataFrame, setting: str, metric: str) -> dict[str, np.ndarray]:
    """By label, (points, 3): the setting's value, and the metric's mean and standard deviation."""
    found: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    rows, factor = table[table.index != CONSTANT].dropna(subset=metric), MEASURES[metric].factor
    columns = rows[["choices", metric, f"{metric}_sd"]].itertuples()
    for (method, choices, mean, sd), rest in zip(columns, short_settings(rows, setting), strict=True):
        if _is_number(choices.get(setting)):
            label = ", ".join(filter(None, [method_title(method), rest]))
            found[label].append((choices[setting], mean * factor, sd * factor))
    return {label: np.nan_to_num(sorted(points)) for label, points in found.items()}
