from typing import Annotated, Any

import typer

from cpl_core.cli.console import print_table, progress_bars, say
from cpl_core.cli.options import DeviceOption, OutputOption, data_spec, given, options_of, require_new_csv
from cpl_core.common.errors import counted
from cpl_core.settings import HARDSHIPS, DataSpec, Settings

_READING = [name for name in DataSpec.model_fields if name not in ("source", "fold")]
_TRAINING = [
    name for name in Settings.model_fields if name not in (*HARDSHIPS, "test_share", "tracked", "snapshots")
]


@options_of(Settings, _TRAINING)
@options_of(DataSpec, _READING)
def audit(
    data: Annotated[str, typer.Argument(help="Name the data, as for cpl train.")],
    output: OutputOption,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Grade with this method. Repeat it for several. The default is four of the paper's."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed decides the folds.")] = 0,
    device: DeviceOption = "auto",
    **options: Any,
) -> None:
    """Find the samples whose labels are most likely wrong.

    Each is graded by models that never saw it, and all are written to a .csv file, the most doubtful first.
    """
    spec, settings = data_spec(data, options), Settings(**given(Settings, options))
    require_new_csv(output, data, options["test"])
    from cpl_core.data.sources import load_dataset
    from cpl_core.experiments.audit import audit_dataset, with_folds
    from cpl_core.exports.spreadsheets import csv_bytes
    from cpl_core.methods.own import method_names
    from cpl_core.runs.files import write_bytes

    spec, methods = with_folds(spec), method_names(method) if method else ()
    with progress_bars() as watcher:
        table = audit_dataset(load_dataset(spec), spec, settings, methods, seed, device, watcher).table()
    write_bytes(output, csv_bytes(table))
    print_table("The most doubtful labels", table.head(10).iloc[:, :4].round({"score": 3}))
    say(
        f"Wrote {counted(len(table), 'sample')} to {output}. A doubtful label may be right: look before you change it."
    )
