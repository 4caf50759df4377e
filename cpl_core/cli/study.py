from pathlib import Path
from typing import Annotated

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import AddressOption, DeviceOption, StackOption, WorkersOption


def study(
    file: Annotated[
        Path, typer.Argument(help="This TOML file lists the methods, seeds, settings and sweeps.")
    ],
    out: Annotated[Path, typer.Option(help="Store the runs in this folder.")],
    device: DeviceOption = "auto",
    workers: WorkersOption = None,
    address: AddressOption = None,
    data: Annotated[
        Path | None,
        typer.Option(help="The file's paths count from this folder, or it holds the published set."),
    ] = None,
    stack: StackOption = None,
) -> None:
    """Train the many runs that a study file lists.

    It skips what is finished, resumes the rest, and carries on past failures.
    """
    from cpl_core.experiments.study.plan import read_study

    plan = read_study(file, data)
    plan = plan.model_copy(update={"stack": stack or plan.stack})
    from cpl_core.cli.report_printing import print_results
    from cpl_core.experiments.study.command import run_study
    from cpl_core.runs.reader import Run

    with progress_bars() as watcher:
        outcomes = run_study(plan, out, device, workers, address, watcher)
    print_results([Run(outcome.path) for outcome in outcomes if not outcome.failure])
    failed = [outcome for outcome in outcomes if outcome.failure]
    for outcome in failed:
        say(f"Failed: {outcome.path}: {outcome.failure}", "red")
    if failed:
        raise typer.Exit(1)
