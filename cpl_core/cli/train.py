from typing import Annotated, Any

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import DeviceOption, StackOption, data_spec, given, options_of
from cpl_core.cli.sweeps import read_sweep
from cpl_core.data.builtin import BUILTIN
from cpl_core.settings import DataSpec, Settings, TrainingRequest


@options_of(Settings)
@options_of(DataSpec)
def train(
    data: Annotated[
        str,
        typer.Argument(
            help=f"Name a table, an .npz file, a folder of images or a built-in set: {', '.join(BUILTIN)}."
        ),
    ],
    out: Annotated[str, typer.Option(help="Store the runs in this folder.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Train this method, such as hard-linear. Repeat it for several, write all for every one, or write "
            "FILE.py:Class for your own. The default is the paper's eight. The names are at the end of this help."
        ),
    ] = None,
    seed: Annotated[
        list[int] | None,
        typer.Option(
            help="The seed decides the split and the start. Repeat it for several. The default is 0."
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            help="Train with each value of an option, as in dim=2,16. Repeat it for every combination of several."
        ),
    ] = None,
    device: DeviceOption = "auto",
    umap: Annotated[bool, typer.Option(help="Compute the UMAP view after training.")] = True,
    stack: StackOption = None,
    **options: Any,
) -> None:
    """Train methods on your data, and record them to watch.

    Each method trains once with each seed. The same command again resumes what is unfinished.

    Most work needs only the first panel of options, as in these examples:

    cpl train spiral --dim 2 --out runs/spiral
    cpl train wines.csv --label quality --out runs/wine
    cpl train leaves/ --backbone resnet18.a1_in1k --freeze --out runs/leaves
    """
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
