"""Reading --sweep."""

import csv

from cpl_core.common.errors import UserError


def read_sweep(entries: list[str]) -> dict[str, list[str]]:
    from cpl_core.data.classes import split_names

    sweep: dict[str, list[str]] = {}
    for entry in entries:
        name, _, text = entry.partition("=")
        if not text.strip():
            raise UserError(f"Write --sweep as SETTING=A,B, such as train-size=40,160, and not as {entry!r}.")
        name = name.strip().lstrip("-").replace("-", "_")
        # A prefix's spaces are part of it.
        sweep.setdefault(name, []).extend(
            next(csv.reader([text])) if name == "text_prefix" else split_names(text)
        )
    return sweep
