import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cpl_core.cli.console import print_table, say
from cpl_core.errors import UserError

if TYPE_CHECKING:
    from cpl_core.runs.reader import Run

FolderArgument = Annotated[Path, typer.Argument(help="A run, or a folder with runs at any depth.")]
ControlOption = Annotated[str | None, typer.Option(help="The method that the others are compared with.")]
MetricOption = Annotated[
    Literal["accuracy", "mae", "class_mae", "kappa", "unimodal", "rps"],
    typer.Option(help="What they are compared on."),
]


def runs_in(folder: Path) -> list["Run"]:
    """The runs that open. Each that does not gets a message."""
    from cpl_core.runs.reader import find_runs

    runs, broken = find_runs(folder, check=True)
    for run in broken:
        say(f"Skipped: {run.message}", "yellow")
    if not runs:
        raise UserError(f"There is no readable run in {folder}. Check the path, or make one with cpl train.")
    return runs


def describe(run: "Run") -> dict[str, Any]:
    best = run.progress.best
    return {
        "path": str(run.path),
        "title": run.title,
        **run.info.model_dump(
            mode="json", include={"method", "seed", "classes", "samples", "settings", "median_guess"}
        ),
        "data": run.info.data.name,
        "status": run.status,
        "message": run.progress.message,
        "device": run.progress.device,
        "epoch": run.epochs[-1] if run.epochs else None,
        "best_epoch": None if best is None else run.epochs[best],
        **{group: run.progress.measures.get(group) for group in ("val", "test", "layout")},
    }


def print_results(
    runs: Sequence["Run"], control: str | None = None, metric: str = "mae", part: str = "test"
) -> None:
    from cpl_core.analysis import published, summaries, tables

    for name, group in summaries.by_data_set(runs).items():
        rows = summaries.summarise(group, part)
        against = summaries.choose_control(rows, control)
        title = f"{name}: measured on the {part} part, at the epoch with the lowest validation MAE"
        print_table(title, tables.readable_table(rows, against, metric))
        if name in published.DATA_SETS:
            table = published.published_table()[["Method", published.DATA_SETS[name]]]
            print_table(f"Published, not measured here (accuracy % / MAE): {published.SOURCE}", table)
    for note in summaries.left_out_notes(runs):
        say(note, "yellow")


def report(
    folder: FolderArgument,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a list with an object for each run.")
    ] = False,
    control: ControlOption = None,
    metric: MetricOption = "mae",
    part: Annotated[Literal["val", "test"], typer.Option(help="Use val while you tune.")] = "test",
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the sweeps to this .svg, .pdf or .png.")
    ] = None,
) -> None:
    """Print the results: means over seeds and folds, and paired differences from a control."""
    runs = runs_in(folder)
    if as_json:
        print(json.dumps([describe(run) for run in runs], indent=1))
    else:
        print_results(runs, control, metric, part)
    if plot:
        from cpl_core.exports.sweeps import save_sweeps

        save_sweeps(runs, plot, metric, part)
