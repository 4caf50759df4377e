"""A report in the terminal. The commands import this only when they run, since pandas would slow their help."""

from collections.abc import Sequence

from cpl_core.analysis.reports import published, tables
from cpl_core.analysis.reports.factors import factor_tables, winner_title
from cpl_core.analysis.reports.report import Report, Section, condition_titles
from cpl_core.analysis.reports.verdicts import why_kept
from cpl_core.analysis.scores.grouping import left_out_notes
from cpl_core.analysis.scores.measures import MEASURES
from cpl_core.analysis.scores.table import comparison_scores, table_name, with_geometry
from cpl_core.cli.console import print_fitted, print_table, printable, say
from cpl_core.runs.comparison import PLAIN, Comparison
from cpl_core.runs.reader import Run, UnreadableRun


def _print_section(section: Section, metric: str) -> None:
    text, title = tables.main_columns(section.table, metric), MEASURES[metric].title
    print_fitted(section.title, text, list(text.columns).index(title) if title in text else 1)
    if section.finding:
        print(printable(section.finding), end="\n\n")
    if section.data in published.DATA_SETS:
        table = published.published_table()[["Method", published.DATA_SETS[section.data]]]
        print_table(f"Published, not measured here (accuracy % / MAE): {published.SOURCE}", table)


def _print_conditions(report: Report, comparison: Comparison) -> None:
    scores = report.shown(comparison_scores(comparison).set_index("method")).reset_index()
    for data, own in scores.dropna(subset=report.metric).groupby("data", sort=False):
        if own["condition"].nunique() > 1:
            text = tables.conditions_text(own, condition_titles(comparison, own), report.metric)
            print_fitted(f"{data}: {MEASURES[report.metric].title} in each condition", text)


def _print_geometry(report: Report) -> None:
    for data, scores in report.run_scores.items():
        if len(text := tables.geometry_text(with_geometry(scores))):
            naming = int((~text.columns.isin([measure.title for measure in MEASURES.values()])).sum())
            print_fitted(f"{data}: the geometry of the features, at the same epoch", text, naming)


def _print_factors(report: Report) -> None:
    for factors in factor_tables(report):
        if factors.varied:
            title = (
                f"What helps on {factors.data}? Each level's effect, over the rows that agree in all else."
            )
            print_fitted(title, tables.factors_text(factors.table, report.metric), naming=2)
            if factors.notes:
                print(printable("\n".join(factors.notes)), end="\n\n")


def _print_winner(report: Report, comparison: Comparison, data: str) -> None:
    if (best := comparison.best(data)) and (vote := best.info.vote):
        best.check_seal()
        means = comparison.scores_in(PLAIN, data).groupby("method", sort=False).mean(numeric_only=True)
        kept = f"Kept in {best.path}: {winner_title(comparison.info, data, vote)}, which validation chose."
        why = why_kept(vote, report.shown(means), report.metric)
        say(" ".join(filter(None, [kept, why, vote.expectation])))


def print_report(report: Report, geometry: bool = False) -> None:
    for section in report.sections():
        _print_section(section, report.metric)
    for comparison in report.compared if report.part == "test" else ():
        _print_conditions(report, comparison)
    if geometry:
        _print_geometry(report)
    _print_factors(report)
    for note in (*left_out_notes(report.runs), *(f"Note: {doubt}" for doubt in report.doubts())):
        say(note, "yellow")
    for comparison in report.compared:
        for data in comparison.info.data:
            try:
                _print_winner(report, comparison, data)
            except UnreadableRun as error:
                say(str(error), "red")
        for failure in comparison.info.failures:
            say(failure, "red")


def print_results(runs: Sequence[Run], part: str = "test") -> None:
    print_report(Report(runs, part=part))


def print_comparison(comparison: Comparison, methods: Sequence[str] = ()) -> None:
    print_report(Report((), [comparison], methods=[table_name(name) for name in methods]))
