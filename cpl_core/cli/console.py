"""Messages, progress bars and tables in the terminal. Users' text is never read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import pandas as pd


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Without the control characters by which a class name could steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def say(text: str, style: str = "") -> None:
    """On stderr, which keeps stdout for results."""
    _console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def print_table(title: str, frame: "pd.DataFrame") -> None:
    console, table = _console(), Table(*frame.columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in frame.astype("str").itertuples(index=False):
        table.add_row(*map(printable, row))
    for column in table.columns:
        column.overflow = "fold"
    if not console.is_terminal:
        console.width = 400
    console.print(printable(title), style="bold", soft_wrap=True)
    console.print(table)


class _Bars(Watcher):
    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, TaskID] = {}

    def note(self, text: str) -> None:
        self._bars.console.print(f"Note: {printable(text)}", style="yellow", soft_wrap=True)

    def progress(self, task: str, done: float, total: float) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._bars.add_task(printable(task), total=total)
        self._bars.update(self._tasks[task], completed=done, total=total)


@contextmanager
def progress_bars() -> Iterator[Watcher]:
    columns = [
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    ]
    with Progress(*columns, console=_console(stderr=True), refresh_per_second=4) as bars:
        try:
            yield _Bars(bars)
        except KeyboardInterrupt:
            say("Stopped. What was committed is kept, and the same command resumes from there.")
            raise
