"""How long work reports on itself."""


class Watcher:
    """Ignores everything. A subclass draws progress bars or updates a job; it may raise to stop the work."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def progress(self, task: str, done: float, total: float) -> None:
        """How far one named task has come."""

    def training(self, run: str, share: float, done: float, total: float) -> None:
        """How far one run has come, and how many of the command's runs are done, in fractions."""
        self.progress(run, share, 1)


SILENT = Watcher()
