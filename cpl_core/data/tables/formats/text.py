"""Separated text to a grid of cells, whose index is the row number that the user sees."""

import csv
import io
import re
from itertools import islice
from typing import Any

import chardet
import clevercsv
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.tables.formats.headers import HEAD_ROWS, is_number
from cpl_core.data.tables.names import check_width

_UTF_8, _UTF_16 = ["ascii", "utf-8", "utf-8-sig"], ["utf-16", "utf-16-le", "utf-16-be"]
_SEPARATORS, _SNIFFED_LINES = ",;\t|", 20


def decoded(raw: bytes, notes: list[str], encoding: str | None, usual: str | None = None) -> str:
    """A table's few words cannot tell code pages apart, so only one is on offer: the `usual` one, a run's own."""
    choices: Any = {"include_encodings": [*_UTF_8, *_UTF_16, usual or "cp1252"], "no_match_encoding": "utf-8"}
    name = encoding or chardet.detect(raw, max_bytes=len(raw) + 1, **choices)["encoding"]
    if name is None:
        raise ValueError(f"it is not text in UTF-8, UTF-16 or {usual or 'Windows-1252'}")
    text = raw.decode(name)
    if not (encoding or usual or name.lower() in _UTF_8):
        word = re.search(r"\w{0,20}[^\0-\x7f][^\s,;|]{0,20}", text)
        how = f"{name}, which gives words such as {word[0]!r}" if word else name
        notes.append(f"The file is not UTF-8, so it is read as {how}. If that is wrong, name its --encoding.")
    return text


def read_text_grid(text: str) -> tuple[pd.DataFrame, str]:
    """The grid, and its separator."""
    head = list(islice(io.StringIO(text[:4_000_000], newline=None), HEAD_ROWS))
    separator = _separator([line for line in head if line.strip()])
    rows = _split(head, separator)
    width = max(1, *map(len, rows), 1)
    check_width(width)
    has_quotes, content = '"' in text, text.encode(errors="surrogatepass")
    # A large file's copies would fill the memory, and StringIO takes four bytes a letter.
    del text
    grid = pd.read_csv(
        io.TextIOWrapper(io.BytesIO(content), "utf-8", "surrogatepass"),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        names=range(width),
        dtype="str",
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    grid.index += 1
    del content
    if has_quotes:
        _check_quotes(grid, separator)
    _make_room_for_row_names(grid, rows)
    return grid, separator


def _split(lines: list[str], separator: str) -> list[list[str]]:
    lines = [line.strip() for line in lines] if separator == " " else lines
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    # Title lines mislead the sniffer, so it gets the end of the head. But a separator reaches up to the header.
    sample = "".join(line[:4000].rstrip("\n") + "\n" for line in lines[-_SNIFFED_LINES:])
    upward = [line for line in reversed(lines) if not set(_SEPARATORS).isdisjoint(line)]
    reach = {mark: [*(mark in line for line in upward), False].index(False) for mark in _SEPARATORS}
    marks = [mark for mark in reach if reach[mark] == max(reach.values()) or reach[mark] < _SNIFFED_LINES]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=marks) if sample else None
    found = dialect.delimiter if dialect else None
    return " " if lines and found in (None, "", ",") and _is_spaced(lines, found) else found or ","


def _is_spaced(lines: list[str], rival: str | None) -> bool:
    """Whether spaces cut the lines evenly, where a comma can only be a decimal mark."""
    rows = _split(lines, " ")
    width = len(rows[-1])
    # R's header is one cell short.
    first = next(place for place, row in enumerate(rows) if len(row) >= max(2, width - 1) or row is rows[-1])
    is_even = width > 1 and len(rows[first]) > 1 and all(len(row) == width for row in rows[first + 1 :])
    if not rival:
        return is_even
    if first and len({len(row) for row in _split(lines[first - 1 :], rival)}) == 1:
        # What would be a title is the header, over texts that happen to have equally many words.
        return False
    return is_even and all(is_number(cell) for row in rows[first:] for cell in row if rival in cell)


def _check_quotes(grid: pd.DataFrame, separator: str) -> None:
    """A quote that was only meant as text swallows every row up to the next one."""
    spans = pd.concat([grid[place].str.contains("\n", regex=False) for place in grid], axis=1).any(axis=1)
    if not spans.any():
        return
    others = grid[~spans]
    values = [set(others[place].dropna()) for place in grid]
    has_numbers = [any(map(is_number, others[place].dropna().head(HEAD_ROWS))) for place in grid]

    def is_a_row(line: str) -> bool:
        cells = line.split(None if separator == " " else separator)
        fits = [
            cell.strip() in values[place] or (has_numbers[place] and is_number(cell))
            for place, cell in enumerate(cells[: grid.shape[1]])
        ]
        return len(cells) == grid.shape[1] > 1 and 2 * sum(fits) >= len(cells)

    for number, *cells in grid[spans].fillna("").itertuples():
        lines = separator.join(cells).split("\n")
        if 2 * sum(map(is_a_row, lines)) > len(lines):
            raise UserError(
                f'A cell in row {number} opens with a quote ("), which is not closed until row '
                f"{number + len(lines) - 1}, so those rows would be read as one. Remove that quote, or close it."
            )


def _make_room_for_row_names(grid: pd.DataFrame, rows: list[list[str]]) -> None:
    """R writes each row's name first, and no cell above them in the header."""
    filled = [(place, row) for place, row in enumerate(rows) if any(row)]
    width = grid.shape[1]
    if len(filled) < 3 or width < 3 or len(filled[0][1]) != width - 1:
        return
    (place, header), body = filled[0], [row for _, row in filled[1:]]
    names = grid[0].iloc[place + 1 :].replace("", None).dropna()
    is_even = all(len(row) == width for row in body) and any(row[-1].strip() for row in body)
    if is_even and names.is_unique and not names.str.fullmatch(r"-?\d*[.,]\d+").any():
        grid.iloc[place] = ["", *header]
