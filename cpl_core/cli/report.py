import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cpl_core.cli.console import print_fitted, print_table, printable, progress_bars, say
from cpl_core.cli.options import MovedDataOption, PluginOption
from cpl_core.common.errors import UserError, counted, quoted

if TYPE_CHECKING:
    import pandas as pd

    from cpl_core.analysis.reports.report import Report
    from cpl_core.runs.comparison import Comparison
    from cpl_core.runs.reader import Run

FolderArgument = Annotated[
    Path, typer.Argument(help="A run, or a folder with runs or comparisons at any depth.")
]
ControlOption = Annotated[str | None, typer.Option(help="The method that the others are compared with.")]
MetricOption = Annotated[
    str,
    typer.Option(
        help="What they are compared on: mae, accuracy, far_misses, class_mae, kappa, unimodal, rps, within_one, "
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


def _print_results(title: str, text: "pd.DataFrame", metric: str) -> None:
    from cpl_core.analysis.reports.tables import main_columns
    from cpl_core.analysis.scores.measures import MEASURES

    main = main_columns(text, metric)
    columns = list(main.columns)
    print_fitted(
        title, main, columns.index(MEASURES[metric].title) if MEASURES[metric].title in columns else 1
    )


def _print_levels(report: "Report", comparison: "Comparison") -> None:
    from cpl_core.analysis.reports.report import condition_titles
    from cpl_core.analysis.reports.tables import conditions_text
    from cpl_core.analysis.scores.measures import MEASURES
    from cpl_core.analysis.scores.table import comparison_scores

    scores = report.shown(comparison_scores(comparison).set_index("method")).reset_index()
    for data, own in scores.dropna(subset=report.metric).groupby("data", sort=False):
        if own["condition"].nunique() > 1:
            text = conditions_text(own, condition_titles(comparison, own), report.metric)
            print_fitted(f"{data}: {MEASURES[report.metric].title} in each condition", text)


def _print_factors(report: "Report") -> None:
    from cpl_core.analysis.reports.factors import factor_tables
    from cpl_core.analysis.reports.tables import factors_text

    for factors in factor_tables(report):
        if factors.varied:
            title = (
                f"What helps on {factors.data}? Each level's effect, over the rows that agree in all else."
            )
            print_fitted(title, factors_text(factors.table, report.metric), naming=2)
            if factors.notes:
                print(printable("\n".join(factors.notes)), end="\n\n")


def _print_geometry(report: "Report") -> None:
    from cpl_core.analysis.reports.tables import geometry_text
    from cpl_core.analysis.scores.measures import MEASURES

    for data, scores in report.run_scores.items():
        if len(text := geometry_text(scores)):
            naming = int((~text.columns.isin([measure.title for measure in MEASURES.values()])).sum())
            print_fitted(f"{data}: the geometry of the features, at the same epoch", text, naming)


def print_report(report: "Report") -> None:
    from cpl_core.analysis.reports import published
    from cpl_core.analysis.reports.factors import winner_title
    from cpl_core.analysis.reports.verdicts import why_kept
    from cpl_core.analysis.scores import grouping
    from cpl_core.runs.comparison import PLAIN
    from cpl_core.runs.reader import UnreadableRun

    for section in report.sections():
        _print_results(section.title, section.table, report.metric)
        if section.finding:
            print(printable(section.finding), end="\n\n")
        if section.data in published.DATA_SETS:
            table = published.published_table()[["Method", published.DATA_SETS[section.data]]]
            print_table(f"Published, not measured here (accuracy % / MAE): {published.SOURCE}", table)
    for comparison in report.compared if report.part == "test" else ():
        _print_levels(report, comparison)
    if report.geometry:
        _print_geometry(report)
    _print_factors(report)
    for note in grouping.left_out_notes(report.runs):
        say(note, "yellow")
    for note in report.doubts():
        say(f"Note: {note}", "yellow")
    for comparison in report.compared:
        for data in comparison.info.data:
            try:
                if (best := comparison.best(data)) and best.info.vote:
                    best.check_seal()
                    title = winner_title(comparison.info, data, best.info.vote)
                    means = (
                        comparison.scores_in(PLAIN, data)
                        .groupby("method", sort=False)
                        .mean(numeric_only=True)
                    )
                    why = why_kept(best.info.vote, report.shown(means), report.metric)
                    kept = f"Kept in {best.path}: {title}, which validation chose."
                    say(" ".join(filter(None, [kept, why, best.info.vote.expectation])))
            except UnreadableRun as error:
                say(str(error), "red")
        for failure in comparison.info.failures:
            say(failure, "red")


def print_results(
    runs: Sequence["Run"], control: str | None = None, metric: str = "mae", part: str = "test"
) -> None:
    from cpl_core.analysis.reports.report import Report

    print_report(Report(runs, (), control, metric, part))


def print_comparison(comparison: "Comparison", methods: Sequence[str] = ()) -> None:
    from cpl_core.analysis.reports.report import Report
    from cpl_core.analysis.scores.table import table_name

    print_report(Report((), [comparison], methods=[table_name(name) for name in methods]))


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
    part: Annotated[Literal["val", "test"], typer.Option(help="Use val while you tune.")] = "test",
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
    results = Report(runs, compared, control, metric, part, geometry=part == "test" and not as_json)
    if not as_json:
        print_report(results)
    if plot:
        from cpl_core.exports.charts.reports import save_report_figure

        save_report_figure(results, plot)
