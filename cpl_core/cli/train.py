from typing import Annotated, Any

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import RUNNING, DeviceOption, StackOption, data_spec, given, options_of
from cpl_core.cli.sweeps import read_sweep
from cpl_core.data.builtin import BUILTIN
from cpl_core.methods.catalog import METHODS, OWN_LINES
from cpl_core.settings import DataSpec, Settings, TrainingRequest


@options_of(Settings, "Training")
@options_of(DataSpec, "Reading the data")
def train(
    data: Annotated[
        str, typer.Argument(help=f"A table, an .npz, a folder of images, or {', '.join(BUILTIN)}.")
    ],
    out: Annotated[str, typer.Option(help="The folder for the runs.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeat for several. The first eight by default; all; FILE.py:Class for your own; "
            f"or {', '.join(METHODS)}. {' and '.join(OWN_LINES)} are this project's own."
        ),
    ] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Repeat for several.", show_default="0")] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            help="SETTING=A,B: train with each value. Repeat for every combination of several.",
            rich_help_panel=RUNNING,
        ),
    ] = None,
    device: DeviceOption = "auto",
    umap: Annotated[
        bool, typer.Option(help="Compute the UMAP view after training.", rich_help_panel=RUNNING)
    ] = True,
    stack: StackOption = None,
    **options: Any,
) -> None:
    """Train each method with each seed. The same command again skips what is finished and resumes the rest."""
    request = TrainingRequest.model_validate(
        {
            "data": data_spec(data, options),
            "settings": Settings(**given(Settings, options)),
            "out": out,
            "methods": method or (),
            "seeds": seed or (0,),
            "device": device,
            # It comes after the results.
            "umap": False,
            "stack": stack,
        }
    )
    from cpl_core.cli.report_printing import print_results
    from cpl_core.projections.umap_fit import compiling_meanwhile, project_runs
    from cpl_core.training.command import carry_out_sweep
    from cpl_core.training.recording import MethodsFailed

    failure = None
    try:
        with compiling_meanwhile(umap), progress_bars() as watcher:
            runs = carry_out_sweep(request, read_sweep(sweep or []), watcher)
    except MethodsFailed as error:
        runs, failure = list(error.runs), error
    print_results(runs)
    if failure:
        say(str(failure), "red")
    else:
        say(f"Watch them with: cpl app {out}")
    if umap:
        with progress_bars() as watcher:
            project_runs(runs, watcher=watcher)
    if failure or not any(run.status == "finished" for run in runs):
        raise typer.Exit(1)
