import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import MovedDataOption, PluginOption
from cpl_core.common.errors import UserError, counted, quoted

if TYPE_CHECKING:
    from cpl_core.runs.comparison import Comparison
    from cpl_core.runs.reader import Run

FolderArgument = Annotated[
    Path, typer.Argument(help="Name a run, or a folder with runs or comparisons at any depth.")
]
ControlOption = Annotated[str | None, typer.Option(help="Compare the other methods with this one.")]
MetricOption = Annotated[
    str,
    typer.Option(
        help="Compare them on mae, accuracy, far_misses, class_mae, kappa, unimodal, rps, within_one, "
        "worst_class_mae or least_sensitivity. Runs also have their geometry, such as within_between."
    ),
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
        **run.info.model_dump(mode="json", include={"method", "seed", "classes", "samples", "median_guess"}),
        "settings": run.used_settings,
        "data": run.info.data.name,
        "status": run.status,
        "message": run.progress.message,
        "device": run.progress.device,
        "epoch": run.epochs[-1] if run.epochs else None,
        "best_epoch": None if best is None else run.epochs[best],
        **{group: run.progress.measures.get(group) for group in ("val", "test", "layout")},
    }


def results_in(folder: Path) -> tuple[list["Run"], list["Comparison"]]:
    """The runs that were trained by themselves, and the finished comparisons. What does not open gets a message."""
    from cpl_core.runs.comparison import Comparison, comparison_folders
    from cpl_core.runs.reader import find_runs

    if not (paths := list(comparison_folders(folder.expanduser()))):
        return runs_in(folder), []
    (runs, broken), finished, faults = find_runs(folder), [], []
    for path in paths:
        try:
            comparison = Comparison(path)
            runs = [run for run in runs if not comparison.recorded(run)]
            comparison.scores  # noqa: B018
            finished.append(comparison)
        except UserError as error:
            faults.append(error)
    if not (runs or finished):
        raise faults[0]
    for message in [*(run.message for run in broken), *faults]:
        say(f"Skipped: {message}", "yellow")
    return runs, finished


def _print_groups(
    runs: list["Run"], column: str, part: str, data: str | None, plugins: list[str], as_json: bool
) -> None:
    from cpl_core.data.splits import SET_TITLES
    from cpl_core.grading.by_group import errors_by

    finished = [run for run in runs if run.progress.status == "finished"]
    if not finished:
        raise UserError("None of these runs has finished. Run their cpl train command again.")
    if len(finished) < len(runs):
        say(
            f"Note: this leaves out {counted(len(runs) - len(finished), 'run')} that did not finish.",
            "yellow",
        )
    with progress_bars() as watcher:
        tables = errors_by(finished, column, part, data, plugins, watcher)
    if as_json:
        rows = [
            {"path": str(run.path), "method": run.info.method, "seed": run.info.seed, **row}
            for run, table in tables
            for row in table.to_dict("records")
        ]
        print(json.dumps(rows, indent=1))
        return
    for run, table in tables:
        text = table[["group", "samples"]].rename(columns=str.capitalize)
        text["MAE [95% CI]"] = [
            f"{row.mae:.3f} [{row.low:.3f}, {row.high:.3f}]" for row in table.itertuples()
        ]
        text["Accuracy %"] = (100 * table["accuracy"]).map("{:.1f}".format)
        print_table(
            f"{run.title}, seed {run.info.seed} ({run.path}): the {SET_TITLES[part]} by {column}", text
        )


def report(
    folder: FolderArgument,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a list with an object for each run.")
    ] = False,
    control: ControlOption = None,
    metric: MetricOption = "mae",
    part: Annotated[
        Literal["val", "test"], typer.Option(help="Score the val or the test set. Use val while you tune.")
    ] = "test",
    plot: Annotated[
        Path | None,
        typer.Option(help="Also draw the differences, ranks and sweeps to this .svg, .pdf or .png."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Print each run's error in each group of this column, input or not.")
    ] = None,
    data: MovedDataOption = None,
    plugin: PluginOption = None,
) -> None:
    """Print the results in a folder: each method's scores, its difference from a control, and the verdict."""
    from cpl_core.analysis.geometry.samples import GEOMETRY_NAMES
    from cpl_core.analysis.reports.report import Report
    from cpl_core.cli.report_printing import print_report
    from cpl_core.runs.comparison import is_comparison

    if by is not None:
        if plot or control or metric != "mae":
            raise UserError("--by gives each run's own MAE, so leave out --plot, --control and --metric.")
        _print_groups(runs_in(folder), by, part, data, plugin or [], as_json)
        return
    if as_json:
        if is_comparison(folder):
            say(
                f"Note: --json lists runs. For the scores: cpl export {quoted(folder)} -o FILE.csv",
                "yellow",
            )
        print(json.dumps([describe(run) for run in runs_in(folder)], indent=1))
    if as_json and not plot:
        return
    runs, compared = results_in(folder)
    if compared and metric in GEOMETRY_NAMES:
        if not runs:
            raise UserError(f"A comparison keeps no geometry. Compare on {metric} with runs of cpl train.")
        say("Note: this leaves out the comparisons, which keep no geometry.", "yellow")
        compared = []
    results = Report(runs, compared, control, metric, part)
    if not as_json:
        print_report(results, geometry=part == "test")
    if plot:
        from cpl_core.exports.charts.reports import save_report_figure

        save_report_figure(results, plot)
