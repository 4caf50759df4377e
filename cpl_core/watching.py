"""How long work reports on itself."""

import sys
import warnings
from itertools import takewhile
from traceback import walk_stack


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


SILENT = Watcher()
# That of Python's functions, unless they are given another.
WARNING = _Warner()
