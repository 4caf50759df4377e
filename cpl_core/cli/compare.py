from pathlib import Path
from typing import Annotated, Any

import typer

from cpl_core.cli.console import progress_bars, say
from cpl_core.cli.options import (
    AddressOption,
    DeviceOption,
    StackOption,
    WorkersOption,
    data_spec,
    given,
    options_of,
)
from cpl_core.cli.report import ControlOption
from cpl_core.cli.sweeps import read_sweep
from cpl_core.experiments.comparison.request import OWN_DEFAULTS, PROTOCOL, ComparisonRequest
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


@options_of(Settings, _TRAINING, _REPEATABLE, OWN_DEFAULTS)
@options_of(DataSpec, _READING)
@options_of(ComparisonRequest, (*PROTOCOL, "record"))
def compare(
    data: Annotated[list[str], typer.Argument(help="Name one or more data sets, as for cpl train.")],
    out: Annotated[Path, typer.Option(help="Store the results in this folder.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Test this method. Repeat it for several, write all for every one, or write FILE.py:Class for your "
            f"own. The default is the paper's eight, classification, regression, {', '.join(RIVALS)}."
        ),
    ] = None,
    control: ControlOption = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            help="Compare again with each value of an option, as in dim=2,16. Repeat it for several options."
        ),
    ] = None,
    device: DeviceOption = "auto",
    workers: WorkersOption = None,
    address: AddressOption = None,
    stack: StackOption = None,
    **options: Any,
) -> None:
    """Find out which method does best on your data, and keep the winner.

    Every method is tuned alike on the same folds, and the differences are tested. What you set is not tuned.

    cpl compare wines.csv --label quality --out runs/verdict
    """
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
