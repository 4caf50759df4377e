from typing import Annotated, Any

import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import (
    READING_NEW_DATA,
    DeviceOption,
    OutputOption,
    PluginOption,
    RunArgument,
    data_spec,
    options_of,
    require_new_csv,
)
from cpl_core.settings import DataSpec


@options_of(DataSpec, READING_NEW_DATA)
def predict(
    run: RunArgument,
    data: Annotated[
        str,
        typer.Argument(
            help="Name a table, an .npz file, an image, a folder of images, or a .txt file of sentences."
        ),
    ],
    output: OutputOption,
    device: DeviceOption = "auto",
    plugin: PluginOption = None,
    coverage: Annotated[
        float | None,
        typer.Option(
            help="Add calibrated probabilities, and a range that holds the true grade this often, such as 0.9."
        ),
    ] = None,
    by_grade: Annotated[
        bool, typer.Option("--by-grade", help="Reach that coverage within each grade.")
    ] = False,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Leave the range empty where no grade is plausible.")
    ] = False,
    familiarity: Annotated[
        bool,
        typer.Option("--familiarity", help="Add a column that marks the samples unlike those that trained."),
    ] = False,
    **options: Any,
) -> None:
    """Grade new samples with a trained run.

    The .csv file gets each sample's grade and probabilities. Where the data has grades, scores are printed too.

    cpl predict runs/verdict/best new.csv -o graded.csv
    """
    from cpl_core.analysis.confidence.ranges import range_options
    from cpl_core.analysis.confidence.tables import calibration_text, range_notes
    from cpl_core.analysis.reports.tables import measures_table
    from cpl_core.exports.spreadsheets import write_csv
    from cpl_core.runs.reader import open_run

    require_new_csv(output, data)
    trained, ranged = open_run(run), range_options(coverage, by_grade, allow_empty)
    from cpl_core.grading.prediction import apply_run

    with progress_bars() as watcher:
        predictions = apply_run(
            trained, data_spec(data, options), device, watcher, plugin or (), ranged, familiarity
        )
        from cpl_core.devices import device_notes

        for note in device_notes(device):
            watcher.note(note)
    write_csv(output, predictions.table(familiarity))
    if measures := predictions.measures():
        print_table(f"Measured on the {measures['graded']:,} graded samples", measures_table(measures))
    if predictions.calibration and predictions.ranges:
        if len(scores := calibration_text({trained.title: [predictions.calibration]})):
            print_table("On the run's test set, before → after calibration", scores)
        print_table("How often the range holds the true grade", predictions.coverage())
        for note in range_notes(predictions.classes, predictions.ranges):
            say(f"Note: {note}", "yellow")
    if trained.info.vote:
        say(trained.info.vote.expectation)
    say(f"Wrote {len(predictions.outputs.p):,} predictions to {output}")
