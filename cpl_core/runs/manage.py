"""Renaming and deleting runs."""

import shutil
import uuid
from pathlib import Path

from cpl_core.common.errors import UserError
from cpl_core.runs import schema
from cpl_core.runs.files import patiently, write_bytes
from cpl_core.runs.reader import is_run
from cpl_core.runs.writer import lock_run

MAX_TITLE = 80


def rename_run(path: Path, title: str) -> None:
    """The folder keeps its name, so links and the command that made it still find the run."""
    write_bytes(path / schema.TITLE, " ".join(title.split())[:MAX_TITLE].encode())


def delete_run(path: Path) -> None:
    if not is_run(path):
        raise UserError(f"{path} is not a run's folder, so it is not deleted.")
    lock_run(path).release()
    # Renamed first, so that a crash leaves no half of a run in the list.
    hidden = path.with_name(f".deleted-{uuid.uuid4().hex[:8]}")
    patiently(lambda: path.rename(hidden))
    patiently(lambda: shutil.rmtree(hidden))
