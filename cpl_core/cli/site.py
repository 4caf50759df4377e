from pathlib import Path
from typing import Annotated

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.report import runs_in
from cpl_core.common.errors import UserError, counted
from cpl_core.common.locations import DEMOS


def site(
    out: Annotated[Path, typer.Option(help="Write the site to this folder.")],
    folder: Annotated[
        Path | None, typer.Argument(help="Show the runs in this folder. The default is the demos.")
    ] = None,
) -> None:
    """Write the lesson, the playground and some runs as a static web site."""
    from cpl_core.exports.contents import columns_note
    from cpl_core.exports.site import group_scenes, write_site
    from cpl_core.projections.renewing import renew_pictures

    runs = runs_in(folder or DEMOS)
    for run in runs:
        if not run.epochs:
            say(f"Skipped: {run.path} has no snapshot yet.", "yellow")
    if not (scenes := group_scenes([run for run in runs if run.epochs], folder or DEMOS)):
        raise UserError("These runs have no snapshot yet. Wait for their training, or start it again.")
    with progress_bars() as watcher:
        renew_pictures(runs, watcher=watcher)
        write_site(scenes, out.expanduser(), watcher)
    say(f"Wrote the lesson, the playground and {counted(len(scenes), 'scene')} to {out}.")
    if folder:
        held = columns_note([run.tracked for runs in scenes.values() for run in runs])
        say(f"Note: {held} Publish it only where you would publish those.", "yellow")
    say(f"Try it with: python -m http.server --bind 127.0.0.1 --directory {out}")
