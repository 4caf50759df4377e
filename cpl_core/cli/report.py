import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cpl_core.cli.console import print_table, say
from cpl_core.data.splits import SET_TITLES
from cpl_core.errors import UserError, unknown

if TYPE_CHECKING:
    from cpl_core.runs.comparison import Comparison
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
        title = f"{name}: measured on the {SET_TITLES[part]}, at the epoch with the lowest validation MAE"
        print_table(title, tables.readable_table(rows, against, metric))
        if name in published.DATA_SETS:
            table = published.published_table()[["Method", published.DATA_SETS[name]]]
            print_table(f"Published, not measured here (accuracy % / MAE): {published.SOURCE}", table)
    for note in summaries.left_out_notes(runs):
        say(note, "yellow")


def print_comparison(comparison: "Comparison", control: str | None = None, metric: str = "mae") -> None:
    from cpl_core.analysis import comparisons, verdicts
    from cpl_core.runs.comparison import PLAIN

    info, control = comparison.info, control or comparison.info.control
    if control not in info.methods:
        raise unknown("method in this comparison", control, info.methods)
    for data, scores in comparison.scores_in(PLAIN).groupby("data", sort=False):
        table = comparisons.differences(scores, control, info.folds, metric)
        print_table(
            verdicts.verdict(str(data), table, control, metric), verdicts.differences_text(table, metric)
        )
    ranked = verdicts.ranked_methods(comparison.scores_in(PLAIN), metric)
    if min(ranked.shape) > 1:
        print_table(verdicts.rank_verdict(ranked, control), verdicts.ranks_text(ranked))
    titles = {name: verdicts.condition_title(changed) for name, changed in info.conditions.items()}
    for against, other in comparisons.AGAINST.items() if len(titles) > 1 else ():
        if len(gains := comparisons.gains(comparison.scores, info.folds, against, metric)):
            title = f"Each layout's gain over {other}. Above 0 is better, and * is beyond the noise."
            print_table(title, verdicts.gains_text(gains, titles, metric))
    for failure in info.failures:
        say(failure, "red")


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
    """Print the results: means over seeds and folds, and paired differences from a control. Or a comparison's."""
    from cpl_core.runs.comparison import Comparison, is_comparison

    if is_comparison(folder) and not (as_json or plot or part == "val"):
        print_comparison(Comparison(folder), control, metric)
        return
    runs = runs_in(folder)
    if as_json:
        print(json.dumps([describe(run) for run in runs], indent=1))
    else:
        print_results(runs, control, metric, part)
    if plot:
        from cpl_core.exports.sweeps import save_sweeps

        save_sweeps(runs, plot, metric, part)
