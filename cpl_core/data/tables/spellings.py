"""One value in the spellings that different formats give it: True and 1, 2 and 2.0, a code and its label."""

import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from cpl_core.data.tables.names import name_key, number_name

TRUTH_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# As pandas and Python write one.
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(?:(\d+):(\d\d):(\d\d(?:\.\d+)?))?")
# By the name of each code, as SPSS and Stata files hold them.
ValueLabels = Mapping[str, str]


def _key(text: str) -> str:
    return TRUTH_VALUES.get(key := name_key(text), key)


def _mapped(column: pd.Series, changes: Mapping[str, str]) -> pd.Series:
    return column.map(changes).fillna(column).astype("str") if changes else column


def both_ways(values: Sequence[str], labels: ValueLabels) -> list[str]:
    """These, with the label of each code among them and the code of each label."""
    keys = set(map(name_key, values))
    pairs = [pair for pair in labels.items() if keys & set(map(name_key, pair))]
    return [*values, *(word for pair in pairs for word in pair if name_key(word) not in keys)]


def as_known(words: pd.Series, known: Collection[str], labels: ValueLabels) -> pd.Series:
    """Each word that is not among the `known` ones becomes the one that means the same, if there is one."""
    if not (strays := set(words.dropna().unique()) - set(known)):
        return words
    by_key = {_key(name): name for name in known}
    for pair in labels.items():
        for one, other in (pair, pair[::-1]):
            if _key(other) in by_key:
                by_key.setdefault(_key(one), by_key[_key(other)])
    return _mapped(words, {word: by_key[_key(word)] for word in strays if _key(word) in by_key})


def _seconds(text: str) -> str | None:
    if not text or not (found := _DURATION.fullmatch(text)):
        return None
    return number_name(
        sum(float(part or 0) * unit for part, unit in zip(found.groups(), (86400, 3600, 60, 1), strict=True))
    )


def holds_durations(column: pd.Series) -> bool:
    """Without days, 13:45:00 may as well be a time of day."""
    cells = column.dropna()
    return bool(
        column.dtype == "str"
        and cells.str.contains(r"days?,? \+?\d+:").any()
        and cells.str.fullmatch(_DURATION.pattern).all()
    )


def as_figures(column: pd.Series, labels: ValueLabels) -> pd.Series:
    """Text, in which labels have become their codes, truth values 1 and 0, and durations seconds."""
    codes = TRUTH_VALUES | {name_key(label): code for code, label in labels.items()}
    words = column[column.str.contains(r"[^\W\d_]|:")].unique()
    return _mapped(
        column, {word: figure for word in words if (figure := codes.get(name_key(word)) or _seconds(word))}
    )
