from pathlib import Path
from typing import Annotated, Any

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import RUNNING, DeviceOption, StackOption, data_spec, given, options_of
from cpl_core.cli.sweeps import read_sweep
from cpl_core.experiments.comparison.request import PROTOCOL, ComparisonRequest
from cpl_core.methods.catalog import RIVALS
from cpl_core.settings import HARDSHIPS, DataSpec, Settings

_READING = [name for name in DataSpec.model_fields if name not in ("source", "folds", "fold")]
_TRAINING = [name for name in Settings.model_fields if name != "test_share"]
# Each of these may be given several times, which sweeps it.
_REPEATABLE = (*HARDSHIPS, "dim")


def _swept(entries: list[str], settings: dict[str, Any]) -> dict[str, list[str]]:
    sweep: dict[str, list[str]] = {}
    for name in _REPEATABLE:
        if len(values := settings.pop(name, [])) == 1:
            settings[name] = values[0]
        elif values:
            sweep[name] = list(values)
    for name, values in read_sweep(entries).items():
        sweep.setdefault(name, []).extend(values)
    return sweep


@options_of(Settings, "Training: what you give here is not tuned", _TRAINING, _REPEATABLE)
@options_of(DataSpec, "Reading the data", _READING)
@options_of(ComparisonRequest, "The comparison", (*PROTOCOL, "record"))
def compare(
    data: Annotated[list[str], typer.Argument(help="One or more of what cpl train takes.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeat for several; all; or FILE.py:Class. By default the proxy variants, classification, "
            f"regression, {', '.join(RIVALS)}."
        ),
    ] = None,
    control: Annotated[str | None, typer.Option(help="The method that the others are compared with.")] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(help="SETTING=A,B: compare again with each of these values. Repeat for several."),
    ] = None,
    device: DeviceOption = "auto",
    workers: Annotated[
        int | None, typer.Option(min=1, help="By default one a GPU, or one a core.", rich_help_panel=RUNNING)
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="A Ray cluster's address, or auto.", rich_help_panel=RUNNING)
    ] = None,
    stack: StackOption = None,
    **options: Any,
) -> None:
    """Does a layout help on this data? Tune every method alike on the same folds, and test the differences."""
    own = {name: options.pop(name) for name in (*PROTOCOL, "record")}
    settings = given(Settings, options)
    request = ComparisonRequest.model_validate(
        given(ComparisonRequest, own)
        | {"data": [data_spec(source, options) for source in data], "out": str(out), "methods": method or ()}
        | {"sweep": _swept(sweep or [], settings), "settings": settings}
        | {"control": control, "device": device, "stack": stack}
    )
    from cpl_core.cli.report_printing import print_comparison
    from cpl_core.experiments.comparison.command import carry_out

    with progress_bars() as watcher:
        comparison = carry_out(request, workers, address, watcher)
    named = [*map(str, request.networks()), *request.on_vectors(), comparison.info.control]
    print_comparison(comparison, methods=named if method else ())
    say(f"The scores and pictures are in {out}. See them, and play the chosen runs, with: cpl app {out}")
    if comparison.info.failures:
        raise typer.Exit(1)
