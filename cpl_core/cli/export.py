from pathlib import Path
from typing import Annotated, Literal

import typer

from cpl_core.cli.console import say
from cpl_core.cli.report import ControlOption, FolderArgument, MetricOption, runs_in
from cpl_core.errors import UserError, unknown

OutputOption = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]


def export(
    folder: FolderArgument,
    output: OutputOption,
    method: Annotated[list[str] | None, typer.Option(help="Only these methods, in this order.")] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Only these seeds.")] = None,
    epochs: Annotated[str | None, typer.Option(help="The rows of a figure, such as 1,13,48.")] = None,
    view: Annotated[
        Literal["linear", "umap"], typer.Option(help="For figures, clips and points.")
    ] = "linear",
    theme: Annotated[Literal["light", "dark"], typer.Option(help="For figures and clips.")] = "light",
    width: Annotated[float | None, typer.Option(help="A figure's width in inches.")] = None,
    table: Annotated[
        Literal["results", "points", "curves"], typer.Option(help="Which numbers a .csv holds.")
    ] = "results",
    control: ControlOption = None,
    metric: MetricOption = "mae",
) -> None:
    """Write runs as .html (the player), .svg .pdf .png (a figure), .gif .mp4 (a clip), .csv .tex or .npz."""
    from cpl_core.exports.formats import ExportOptions, export_bytes, fitting_runs
    from cpl_core.runs.files import write_bytes

    options = ExportOptions.model_validate(
        {"epochs": epochs.split(",") if epochs else (), "view": view, "theme": theme, "width": width}
        | {"table": table, "control": control, "metric": metric}
    )
    runs = [run for run in runs_in(folder) if not seed or run.info.seed in seed]
    if not runs:
        raise UserError(f"No run in {folder} has that seed. cpl report --json lists them.")
    if method:
        present = dict.fromkeys(run.info.method for run in runs)
        if absent := [name for name in method if name not in present]:
            raise unknown("run of the method", absent[0], present)
        runs = [run for name in dict.fromkeys(method) for run in runs if run.info.method == name]
    kind = output.suffix.lower().removeprefix(".")
    kept = fitting_runs(runs, kind, options)
    if len(kept) < len(runs):
        say(
            f"Note: this shows the first {len(kept)} of {len(runs)} runs. Choose with --method and --seed.",
            "yellow",
        )
    write_bytes(output, export_bytes(kept, kind, options))
    say(f"Wrote {output}")
