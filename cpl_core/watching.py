"""How long work reports on itself."""

import sys
import time
import warnings
from itertools import takewhile
from traceback import walk_stack

from cpl_core.common.errors import counted

# In seconds: when a task's pace is known well enough to tell, and how long must be left for that to be worth a line.
_SETTLED, _LONG = 10, 60


class Watcher:
    """Ignores everything. A subclass draws progress bars or updates a job; it may raise to stop the work."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def remark(self, text: str) -> None:
        """Something that is no cause for concern."""
        self.note(text)

    def progress(self, task: str, done: float, total: float) -> None:
        """How far one named task has come."""

    def training(self, run: str, share: float, done: float, total: float) -> None:
        """How far one run has come, and how many of the command's runs are done, in fractions."""
        self.progress(run, share, 1)


class Pace:
    """How fast the present task goes, since it first moved. Before that, workers may only have been starting."""

    def __init__(self) -> None:
        self.task, self._start, self._share = "", 0.0, 0.0
        # The time and the share at its first move.
        self._moved: tuple[float, float] | None = None
        self.seconds_left: float | None = None

    def hear(self, task: str, share: float) -> float:
        """Returns the seconds since it was first heard of."""
        now = time.monotonic()
        if task != self.task or self._share - share > 0.5:
            self.task, self._start, self._moved = task, now, None
        elif share > self._share and not self._moved:
            self._moved = now, share
        since, first = self._moved or (now, share)
        spent, gained, self._share = now - since, share - first, share
        self.seconds_left = spent * (1 - share) / gained if gained > 0 and spent > 1 else None
        return now - self._start


class Forecaster(Watcher):
    """Says soon how long a long task will take. If it `repeats`, it says again every minute how far that has come."""

    def __init__(self, repeats: bool = False) -> None:
        self._pace, self._repeats, self._said = Pace(), repeats, 0.0

    def forecast(self, text: str) -> None:
        print(text, file=sys.stderr)

    def progress(self, task: str, done: float, total: float) -> None:
        spent, left = self._pace.hear(task, share := done / total), self._pace.seconds_left
        self._said *= spent >= self._said
        is_first = not self._said and spent > _SETTLED and (left or 0) > _LONG
        if is_first or (self._repeats and spent > self._said + _LONG):
            self._said = spent
            self.forecast(
                f"{task}: {share:.0%} done{f', and about {_duration(left)} to go' if left else ''}."
            )

    def training(self, run: str, share: float, done: float, total: float) -> None:
        """One task for all: a stack's runs advance together, and there can be more than a screen has lines."""
        self.progress(f"Training {counted(int(total), 'run')}", done, total)


def _duration(seconds: float) -> str:
    return (
        counted(max(1, round(seconds / 60)), "minute")
        if seconds < 2 * 3600
        else f"{seconds / 3600:.0f} hours"
    )


class Note(UserWarning):
    """What a command would print as a note."""


class _Warner(Watcher):
    def note(self, text: str) -> None:
        # It is said to come from the caller's own line.
        frames = takewhile(
            lambda pair: pair[0].f_globals.get("__name__", "").startswith("cpl_core"),
            walk_stack(sys._getframe()),
        )
        warnings.warn(text, Note, stacklevel=1 + sum(1 for _ in frames))

    def remark(self, text: str) -> None:
        pass


class _Default(_Warner, Forecaster):
    pass


SILENT = Watcher()
# That of a worker, whose command shows the progress.
NOTES = _Warner()
# That of Python's functions, unless they are given another.
WARNING = _Default()
