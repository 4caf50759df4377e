"""What a stored run knows of its training data, and what it says of samples that are unlike it."""

from contextlib import suppress
from typing import Any

import pandas as pd

from cpl_core.analysis.familiarity.summary import Familiar, Marks
from cpl_core.common.errors import UserError, counted
from cpl_core.common.locations import DEMOS
from cpl_core.grading.data_again import plan_again
from cpl_core.grading.plugins import Plugins
from cpl_core.runs import schema
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import Run
from cpl_core.watching import SILENT, Watcher

_MOST_NAMED = 5


def stored_familiar(run: Run) -> Familiar | None:
    return Familiar.read(file) if (file := run.path / schema.FAMILIAR).exists() else None


def familiar_of(run: Run, data: Any = None, plugins: Plugins = (), watcher: Watcher = SILENT) -> Familiar:
    """A run that lacks its summary gets it from its training data, which is at `data` if it has moved."""
    if summary := stored_familiar(run):
        return summary
    if run.info.vote:
        raise UserError(f"{run.path / schema.FAMILIAR} is missing. Run the same cpl compare again.")
    try:
        plan = plan_again(run, data, plugins, "Marking unfamiliar samples")
    except UserError as error:
        raise UserError(f"{error} Do that once, with cpl calibrate.") from error
    # These load torch, which a stored summary does not need.
    from cpl_core.devices import choose_device
    from cpl_core.training.familiarity import summarise
    from cpl_core.training.inputs import make_feed

    feed = make_feed(plan.dataset.samples.all_inputs, run.info, choose_device("auto"), watcher)
    summary = summarise(plan, feed)
    if not run.path.resolve().is_relative_to(DEMOS):
        with suppress(OSError):
            write_bytes(run.path / schema.FAMILIAR, summary.stored())
    return summary


def unfamiliar_note(marks: Marks, ids: pd.Series) -> str:
    count, named = int(marks.unfamiliar.sum()), sorted(marks.reasons)[:_MOST_NAMED]
    cases = ". ".join(f"{str(ids.iloc[place])!r}: {marks.reasons[place]}" for place in named)
    rest = f" And {count - len(named):,} more." * (count > len(named))
    return (
        f"Unfamiliar: {count:,} of {counted(len(ids), 'sample')} {'is' if count == 1 else 'are'} unlike anything that "
        f"the run was trained on, so the grade may be far off, however sure. {cases}.{rest}"
    )
