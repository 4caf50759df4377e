from typing import Annotated, Any

import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import READING_NEW_DATA, MovedDataOption, PluginOption, data_spec, options_of
from cpl_core.cli.report import FolderArgument, runs_in
from cpl_core.settings import DataSpec


@options_of(DataSpec, (*READING_NEW_DATA, "group"))
def calibrate(
    folder: FolderArgument,
    on: Annotated[
        str | None,
        typer.Option(help="Calibrate on these graded samples, which the runs have never seen."),
    ] = None,
    data: MovedDataOption = None,
    plugin: PluginOption = None,
    **options: Any,
) -> None:
    """Calibrate a run's probabilities and ranges again.

    A new run is already calibrated on its validation set. The options about columns say how to read --on.
    """
    from cpl_core.analysis.confidence.tables import calibration_text
    from cpl_core.grading.calibrating import calibrate_run

    runs, spec = runs_in(folder), data_spec(on, options) if on else None
    with progress_bars() as watcher:
        done = {
            f"{run.path.parent.name}/{run.path.name}": [calibrate_run(run, spec, data, plugin or (), watcher)]
            for run in runs
        }
    if len(table := calibration_text(done)):
        print_table("On the test set, before → after calibration", table)
    say("Calibrated. Ask for ranges with: cpl predict RUN DATA -o FILE.csv --coverage 0.9")
