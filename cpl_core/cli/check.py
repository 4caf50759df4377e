from typing import Annotated

import pandas as pd
import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import DeviceOption


def check(
    device: DeviceOption = "auto",
    method: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py:Class", help="Check this method, and not the device.")
    ] = None,
) -> None:
    """Verify a GPU: train every method there and on the CPU, compare them, resume a run, and print the speeds."""
    if method:
        from cpl_core.methods.checking import check_method

        for name in method:
            say(str(check_method(name)), "green")
        return
    from cpl_core.experiments.check import check_device

    with progress_bars() as watcher:
        report = check_device(device, watcher)
    rows = [
        (
            one.title,
            "failed" if one.failure else f"{one.difference:.1e}",
            f"{one.limit:g}",
            "yes" if one.agrees else "NO",
        )
        for one in report.comparisons
    ]
    print_table(
        f"{report.device} against {report.reference}",
        pd.DataFrame(rows, columns=["Trained", "Mean difference in probability", "Limit", "Agrees"]),
    )
    speeds = [(kind, *(f"{speed:,.0f}" for speed in both)) for kind, both in report.speeds.items()]
    print_table(
        f"Samples trained on in a second. Images train in {report.precision} on {report.device}",
        pd.DataFrame(speeds, columns=["Data", report.device, report.reference]),
    )
    for one in report.comparisons:
        if one.failure:
            say(f"{one.title}: {one.failure}", "red")
    if not report.agrees:
        say(f"Not everything agrees on {report.device}. Train the rows marked NO with --device cpu.", "red")
        raise typer.Exit(1)
    say(f"Everything agrees on {report.device}.", "green")
