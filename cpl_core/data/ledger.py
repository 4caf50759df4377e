"""The rule of every reader: each row or file is either used, or counted and named in the notes.

A reader says how many it found, and drops them only through this module. `check_accounts` holds it to that.
"""

from collections.abc import Sequence

import pandas as pd

from cpl_core.common.errors import counted, listed

_MOST_NAMED = 100


class LeftOut(str):
    """A note that accounts for `dropped` rows or files."""

    dropped: int


def _account(notes: list[str], dropped: int, text: str) -> None:
    note = LeftOut(text)
    note.dropped = dropped
    notes.append(note)


def leave_out(
    notes: list[str], names: Sequence[object], noun: str, reason: str = "", advice: str = ""
) -> None:
    """Files, or rows that are better known by a name than by their number."""
    if len(names):
        verb = "Dropped" if noun == "row" else "Left out"
        opening = " ".join(filter(None, [verb, counted(len(names), noun), reason]))
        _account(notes, len(names), f"{opening}: {listed(names, _MOST_NAMED)}. {advice}".strip())


def without_rows(table: pd.DataFrame, rows: pd.Index, reason: str, notes: list[str]) -> pd.DataFrame:
    """`rows` are labels of the table's index, which are the row numbers that the user sees."""
    if rows.empty:
        return table
    named = listed(rows, _MOST_NAMED).replace("'", "")
    _account(
        notes, len(rows), f"Dropped {len(rows):,} of {len(table):,} rows because they {reason}: row {named}."
    )
    return table.drop(index=rows)


def from_file(name: str, notes: list[str]) -> list[str]:
    """The notes on a second file, each saying which."""
    marked: list[str] = []
    for note in notes:
        _account(marked, getattr(note, "dropped", 0), f"In {name}: {note}")
    return marked


def check_accounts(found: int, used: int, notes: Sequence[str]) -> None:
    dropped = sum(note.dropped for note in notes if isinstance(note, LeftOut))
    if found != used + dropped:
        raise RuntimeError(
            f"Of {found:,} rows or files, {used:,} are used and {dropped:,} are reported as left out. "
            "That is a fault in cpl-explorer, and no result would be right."
        )
