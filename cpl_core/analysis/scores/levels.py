"""What differs between rows of results: which settings are factors of their own, and their levels in few words.

A row is its method and its choices. It lacks the settings that it never read.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cpl_core.analysis.scores.grouping import VERSION
from cpl_core.methods.catalog import CONSTANT, method_title
from cpl_core.runs.reader import DATA_VARIANTS
from cpl_core.settings import MethodOptions, Settings

Row = Mapping[str, Any]
METHOD = "method"
# These change what a run records, and not what it learns.
RECORDING = ("tracked", "snapshots")
_MODEL = ("backbone", "readout", "fine_tune", "freeze")
# What a setting's default depends on. A method may have been given a rate of its own, too.
_LEADERS: dict[str, tuple[str, ...]] = {
    "freeze": ("fine_tune",),
    VERSION: ("weights", "pretrained"),
    **dict.fromkeys(("stages", "image_size", "augment"), _MODEL),
    **dict.fromkeys(("lr", "dropout", "weight_decay", *RECORDING), (METHOD, *_MODEL)),
    "batch_size": (METHOD, *_MODEL, "train_size"),
    "epochs": (METHOD, "batch_size", *_MODEL, "train_size"),
    "proxy_lr_factor": (METHOD,),
}
_TITLES = {VERSION: "version", "lr": "learning rate"}
_SHORT_NAME = 14
# Any other setting is an option of a user's method.
_KNOWN = {*Settings.model_fields, *DATA_VARIANTS}


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Of `judge`."""
    return [{METHOD: method, **choices} for method, choices in table["choices"].items()]


def levels_of(rows: Iterable[Row], name: str) -> list[Any]:
    return list(dict.fromkeys(row[name] for row in rows if name in row))


def varying(rows: Sequence[Row]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if len(levels_of(rows, name)) > 1]


def _is_decided_by(rows: Sequence[Row], name: str, leaders: Sequence[str]) -> bool:
    found = {(tuple(row.get(leader) for leader in leaders), row[name]) for row in rows if name in row}
    return len(found) == len(dict(found))


def followers(rows: Sequence[Row]) -> dict[str, list[str]]:
    """The settings that differ only as their defaults do, each with the fewest others that it follows."""
    rows, found = [row for row in rows if row[METHOD] != CONSTANT], dict[str, list[str]]()
    names = varying(rows)
    for name in dict.fromkeys(name for name in (*_LEADERS, *names) if name in names and name != METHOD):
        is_constant = name in MethodOptions.model_fields or name not in _KNOWN
        possible = _LEADERS.get(name, (METHOD,) * is_constant)
        leaders = [leader for leader in possible if leader in names and leader not in found]
        if _is_decided_by(rows, name, leaders):
            for leader in leaders.copy():
                if _is_decided_by(rows, name, fewer := [other for other in leaders if other != leader]):
                    leaders = fewer
            found[name] = leaders
    return found


def factor_title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " "))


def _beginnings(name: str) -> list[str]:
    """A model's name cut after each word, from the first that tells enough. It then lacks its owner and its tag."""
    own = name.rpartition("/")[2] or name
    cuts = [own[: word.end()] for word in re.finditer(r"[^._-]+", own)]
    short = [cut for cut in cuts if len(cut) <= _SHORT_NAME and "." not in cut]
    return [*cuts[max(0, len(short) - 1) :], name]


def _short_name(name: str, names: Sequence[str]) -> str:
    taken = {cut for other in names if other != name for cut in _beginnings(other)}
    return next((cut for cut in _beginnings(name) if cut not in taken), name)


def level_titles(name: str, levels: Sequence[Any]) -> dict[Any, str]:
    """No two levels get the same title."""

    def title(level: Any) -> str:
        if name == METHOD:
            return method_title(level)
        if level is None or level == "":
            return "all" if name == "train_size" else "none"
        if isinstance(level, bool):
            return "yes" if level else "no"
        if name in ("backbone", "weights"):
            return _short_name(str(level), [str(other) for other in levels])
        return str(level).removesuffix(".0") if isinstance(level, float) else str(level)

    return {level: title(level) for level in levels}


def named_levels(rows: Sequence[Row]) -> dict[str, list[str]]:
    """By each setting that tells the rows apart, their levels' titles. A row that never read it has an empty one."""
    hidden = {METHOD, *(name for name, leaders in followers(rows).items() if METHOD not in leaders)}
    titles = {name: level_titles(name, levels_of(rows, name)) for name in varying(rows) if name not in hidden}
    return {name: [own[row[name]] if name in row else "" for row in rows] for name, own in titles.items()}


def short_settings(table: pd.DataFrame, without: str | None = None) -> list[str]:
    """Of `judge`: what tells each row from its method's others, such as "backbone resnet18, readout map"."""
    named = {name: titles for name, titles in named_levels(rows_of(table)).items() if name != without}
    return [
        ", ".join(level_text(name, titles[place]) for name, titles in named.items() if titles[place])
        for place in range(len(table))
    ]


def level_text(name: str, title: str) -> str:
    """A level in a sentence or a legend, where no column names its factor."""
    return title if name in (METHOD, VERSION) else f"{factor_title(name)} {title}"
