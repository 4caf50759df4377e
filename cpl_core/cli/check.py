from typing import TYPE_CHECKING, Annotated

import pandas as pd
import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import DeviceOption

if TYPE_CHECKING:
    from cpl_core.experiments.check import Agreement


def _table(agreements: list["Agreement"], subject: str, measure: str) -> pd.DataFrame:
    rows = [
        (
            row.title,
            "failed" if row.failure else f"{row.difference:.1e}",
            f"{row.limit:g}",
            "yes" if row.agrees else "NO",
        )
        for row in agreements
    ]
    return pd.DataFrame(rows, columns=[subject, measure, "Limit", "Agrees"])


def check(
    device: DeviceOption = "auto",
    method: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:Class", help="Check this method, and not the device.")
    ] = None,
) -> None:
    """Check that a GPU, or a method of your own, works.

    On a GPU it compares every method and some gradients with the CPU's, resumes a run, and prints the speeds.
    """
    if method:
        from cpl_core.methods.checking import check_method

        for name in method:
            say(str(check_method(name)), "green")
        return
    from cpl_core.experiments.check import check_device

    with progress_bars() as watcher:
        report = check_device(device, watcher)
    print_table(
        f"{report.device} against {report.reference}",
        _table(report.trained, "Trained", "Mean difference in probability"),
    )
    print_table(
        f"One step's gradients: float32 on {report.device} against float64 on the CPU",
        _table(report.gradients, "Network", "Largest relative difference"),
    )
    speeds = [(kind, *(f"{speed:,.0f}" for speed in both)) for kind, both in report.speeds.items()]
    print_table(
        f"Samples trained on in a second. Images train in {report.precision} on {report.device}",
        pd.DataFrame(speeds, columns=["Data", report.device, report.reference]),
    )
    for row in report.trained + report.gradients:
        if row.failure:
            say(f"{row.title}: {row.failure}", "red")
    if not report.agrees:
        say(f"Not everything agrees on {report.device}. Train the rows marked NO with --device cpu.", "red")
        raise typer.Exit(1)
    say(f"Everything agrees on {report.device}.", "green")
