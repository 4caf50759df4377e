from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import OutputOption, PluginOption, require_new_csv
from cpl_core.cli.report import ControlOption, FolderArgument, MetricOption, results_in, runs_in
from cpl_core.common.errors import UserError, unknown

if TYPE_CHECKING:
    from cpl_core.exports.formats import ExportOptions
    from cpl_core.runs.reader import Run


def export(
    folder: FolderArgument,
    output: OutputOption,
    method: Annotated[
        list[str] | None, typer.Option(help="Take only this method. Repeat it for several, in their order.")
    ] = None,
    seed: Annotated[
        list[int] | None, typer.Option(help="Take only this seed. Repeat it for several.")
    ] = None,
    epochs: Annotated[
        str | None, typer.Option(help="A figure gets a row for each of these epochs, such as 1,13,48.")
    ] = None,
    view: Annotated[
        Literal["linear", "umap"],
        typer.Option(help="Figures, clips and points show the linear or the umap view."),
    ] = "linear",
    theme: Annotated[
        Literal["light", "dark"], typer.Option(help="Figures and clips are light or dark.")
    ] = "light",
    width: Annotated[float | None, typer.Option(help="A figure is this many inches wide.")] = None,
    table: Annotated[
        Literal["results", "factors", "raters", "points", "curves", "distributions"],
        typer.Option(
            help="A .csv file holds the results, factors, raters, points, curves or distributions. "
            "The factors, curves and distributions can be a figure too."
        ),
    ] = "results",
    control: ControlOption = None,
    metric: MetricOption = "mae",
    samples: Annotated[
        bool,
        typer.Option(
            "--samples", help="Write every sample's id, split, label and prediction to a .csv file."
        ),
    ] = False,
    data: Annotated[
        str | None,
        typer.Option(help="For --samples or a .zip file, say where the data is now, if it has moved."),
    ] = None,
    scene: Annotated[
        str, typer.Option(help="Draw the runs as the app shows them at this address, or at its text after #.")
    ] = "",
    plugin: PluginOption = None,
) -> None:
    """Write runs as a page, a figure, a clip, a table or a model.

    The ending of -o decides which:

    .html gives the player as one file.
    .svg, .pdf or .png gives a figure, and .gif or .mp4 a clip.
    .csv or .tex gives a table, and .npz the arrays.
    .onnx gives the model.
    .zip gives a paper's tables, figures and methods, ready to be repeated.
    """
    from cpl_core.exports.formats import (
        ExportOptions,
        check_kind,
        export_bytes,
        export_notes,
        fitting_runs,
        holds_results,
    )
    from cpl_core.runs.files import write_bytes

    options = ExportOptions.model_validate(
        {"epochs": epochs.split(",") if epochs else (), "view": view, "theme": theme, "width": width}
        | {"table": table, "control": control, "metric": metric, "scene": scene}
    )
    kind = output.suffix.lower().removeprefix(".")
    if holds_results(kind, options) and not samples:
        check_kind(kind, options)
        _write_results(folder, output, method or [], seed or [], options, data, plugin or [])
        return
    runs = _chosen(runs_in(folder), folder, method or [], seed or [])
    if samples:
        _write_samples(runs, output, data, plugin or [])
        return
    if kind == "onnx":
        _write_model(runs, output, plugin or [])
        return
    kept = fitting_runs(runs, kind, options)
    if len(kept) < len(runs):
        say(
            f"Note: this shows the first {len(kept)} of {len(runs)} runs. Choose with --method and --seed.",
            "yellow",
        )
    with progress_bars() as watcher:
        if kind in ("html", "npz") or options.picture == "umap":
            from cpl_core.projections.renewing import renew_pictures

            renew_pictures(kept, options.umap, watcher)
        write_bytes(output, export_bytes(kept, kind, options, watcher))
    for note in export_notes(kept, kind, options):
        say(f"Note: {note}", "yellow")
    say(f"Wrote {output}")


def _chosen(
    runs: list["Run"], folder: Path, methods: list[str], seeds: list[int], compared: Sequence[str] = ()
) -> list["Run"]:
    """`compared` are the methods of the folder's comparisons, which may be asked for without having a run."""
    runs = [run for run in runs if not seeds or run.info.seed in seeds]
    if not (runs or compared):
        raise UserError(f"No run in {folder} has that seed. cpl report --json lists them.")
    present = dict.fromkeys([*(run.info.method for run in runs), *compared])
    if absent := [name for name in methods if name not in present]:
        raise unknown("run of the method", absent[0], present)
    return (
        [run for name in dict.fromkeys(methods) for run in runs if run.info.method == name]
        if methods
        else runs
    )


def _write_results(
    folder: Path,
    output: Path,
    methods: list[str],
    seeds: list[int],
    options: "ExportOptions",
    data: str | None,
    plugins: list[str],
) -> None:
    from cpl_core.analysis.reports.report import Report
    from cpl_core.analysis.scores.grouping import left_out_notes
    from cpl_core.exports.formats import report_bytes
    from cpl_core.grading.data_again import WholeSplits
    from cpl_core.runs.comparison import WRITTEN
    from cpl_core.runs.files import write_bytes

    runs, compared = results_in(folder)
    if any(
        output.resolve() == (comparison.path / name).resolve() for comparison in compared for name in WRITTEN
    ):
        raise UserError(f"{output} is one of the comparison's own files. Give -o another name.")
    runs = _chosen(
        runs, folder, methods, seeds, [name for comparison in compared for name in comparison.info.methods]
    )
    report = Report(runs, compared, options.control, options.metric, methods=methods)
    kind, splits = output.suffix.lower().removeprefix("."), WholeSplits(data, plugins)
    with progress_bars() as watcher:
        write_bytes(output, report_bytes(report, kind, options.width, options.table, splits, watcher))
    unused = ["Note: --seed chooses among runs. A comparison's table has all its repeats."] * bool(
        seeds and compared
    )
    for note in left_out_notes(runs) + unused:
        say(note, "yellow")
    say(f"Wrote {output}")


def _write_model(runs: list["Run"], output: Path, plugins: list[str]) -> None:
    if len(runs) > 1:
        raise UserError(f"An .onnx holds one run. Name its folder, such as {runs[0].path}.")
    from cpl_core.grading.onnx_export import export_onnx

    with progress_bars() as watcher:
        about = export_onnx(runs[0], output, plugin=plugins, watcher=watcher)
    for name, value in about.items():
        say(f"{name}: {value if len(value) < 400 else value[:400] + '…'}")
    say(f"Wrote {output}. Its metadata holds the same, and examples/onnx_inputs.py prepares its input.")


def _write_samples(runs: list["Run"], output: Path, data: str | None, plugins: list[str]) -> None:
    """Several runs go one below another, each named in a column of its own."""
    import pandas as pd

    from cpl_core.exports.contents import ids_note
    from cpl_core.exports.spreadsheets import csv_bytes
    from cpl_core.grading.all_samples import sample_table
    from cpl_core.runs.files import write_bytes

    sources = {
        Path(run.info.data.base or ".", run.info.data.spec.get("source", "")).resolve() for run in runs
    }
    require_new_csv(output, *sources, data)
    with progress_bars() as watcher:
        tables = [sample_table(run, data, watcher, plugins) for run in runs]
    if len(runs) > 1:
        tables = [
            table.assign(run=f"{run.path.parent.name}/{run.path.name}")
            for table, run in zip(tables, runs, strict=True)
        ]
    write_bytes(output, csv_bytes(table := pd.concat(tables)))
    say(f"Note: {ids_note([run.tracked.texts for run in runs])}", "yellow")
    say(f"Wrote {len(table):,} samples to {output}")
