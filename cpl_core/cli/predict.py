from pathlib import Path
from typing import Annotated, Any

import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.export import OutputOption
from cpl_core.cli.options import DeviceOption, PluginOption, data_spec, options_of
from cpl_core.errors import UserError
from cpl_core.settings import DataSpec

_READING = (
    "images",
    "image_column",
    "text_column",
    "id_column",
    "decimal",
    "encoding",
    "sheet",
    "root",
    "header",
    "missing",
    "label",
)


@options_of(DataSpec, "Reading the data", _READING)
def predict(
    run: Annotated[Path, typer.Argument(help="A finished run's folder.")],
    data: Annotated[
        str, typer.Argument(help="A table, an .npz, an image, a folder of images, or a .txt of sentences.")
    ],
    output: OutputOption,
    device: DeviceOption = "auto",
    plugin: PluginOption = None,
    **options: Any,
) -> None:
    """Write each new sample's predicted class, and a probability for each class, as CSV.

    Where a table holds the grade, the measures are printed too.
    """
    from cpl_core.analysis.tables import measures_table
    from cpl_core.exports.spreadsheets import csv_bytes
    from cpl_core.runs.files import write_bytes
    from cpl_core.runs.reader import open_run

    if output.suffix.lower() != ".csv":
        raise UserError("Predictions are written as CSV. Give -o a name that ends in .csv.")
    if output.resolve() == Path(data).resolve():
        raise UserError(f"{output} is the data itself, which would be lost. Give -o another name.")
    trained = open_run(run)
    from cpl_core.training.prediction import apply_run

    with progress_bars() as watcher:
        predictions = apply_run(trained, data_spec(data, options), device, watcher, plugin or ())
    write_bytes(output, csv_bytes(table := predictions.table()))
    if measures := predictions.measures():
        print_table(f"Measured on the {measures['graded']:,} graded samples", measures_table(measures))
    say(f"Wrote {len(table):,} predictions to {output}")
