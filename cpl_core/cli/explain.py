from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import (
    READING_NEW_DATA,
    DeviceOption,
    MovedDataOption,
    PluginOption,
    data_spec,
    options_of,
    require_other_file,
)
from cpl_core.cli.report import runs_in
from cpl_core.common.errors import UserError, counted
from cpl_core.settings import DataSpec

if TYPE_CHECKING:
    from cpl_core.exports.explanations import Explained
    from cpl_core.grading.explaining.command import Explaining


@options_of(DataSpec, READING_NEW_DATA)
def explain(
    run: Annotated[
        Path, typer.Argument(help="Name a finished run's folder. Without -o, a folder of runs will do.")
    ],
    samples: Annotated[
        str | None,
        typer.Argument(
            metavar="[DATA]", help="Name new samples, as for cpl predict. The default is the run's own."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write this .csv, .npz or .html file.")
    ] = None,
    most: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Explain this many samples. Of a run's own images or texts, the default is the 100 worst graded.",
        ),
    ] = None,
    data: MovedDataOption = None,
    device: DeviceOption = "auto",
    plugin: PluginOption = None,
    **options: Any,
) -> None:
    """Show which columns, words or parts of an image pushed each grade.

    A run keeps the explanations of its own samples for the player, and gets its layers if it lacks them.
    """
    from cpl_core.runs.files import write_bytes

    runs, kind = runs_in(run), output.suffix.lower() if output else ""
    if output and kind not in (".csv", ".npz", ".html"):
        raise UserError("Explanations are written as .csv, .npz or .html. Give -o one of these endings.")
    if samples and not output:
        raise UserError("A run keeps no new samples, so name a file for their explanations with -o.")
    if output and len(runs) > 1:
        raise UserError(f"A file holds one run's explanations. Name its folder, such as {runs[0].path}.")
    if output:
        trained = runs[0].info.data
        require_other_file(output, samples, data, Path(trained.base or ".", trained.spec.get("source", "")))
    spec = data_spec(samples, options) if samples else None
    from cpl_core.grading.explaining.command import Explaining, explain_run

    with progress_bars() as watcher:
        for each in runs:
            explained = explain_run(work := Explaining(each, data, plugin or (), device), spec, most, watcher)
    if output:
        write_bytes(output, _file_bytes(kind, work, explained))
        say(f"Wrote the explanations of {counted(len(explained.ids), 'sample')} to {output}")
    else:
        say(f"Explained {counted(len(runs), 'run')}. The player's Why tab shows it.")


def _file_bytes(kind: str, work: "Explaining", explained: "Explained") -> bytes:
    from cpl_core.exports.contents import ids_text
    from cpl_core.exports.spreadsheets import csv_bytes
    from cpl_core.grading.explaining.page import page_bytes

    def note(text: str) -> None:
        say(f"Note: {text}", "yellow")

    if kind == ".html":
        return page_bytes(work, explained, note)
    info, samples = work.run.info, explained.samples
    ids = ids_text([samples.ids.name if samples else work.run.tracked.texts.id_column])
    words = f", the words of {info.text.column!r}" if info.text else ""
    note(f"It holds samples' {ids}{words} and pushes, and no other column's cells.")
    return csv_bytes(explained.table()) if kind == ".csv" else explained.npz_bytes()
