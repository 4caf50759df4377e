from cpl_core.cli.console import print_table, progress_bars
from cpl_core.cli.options import MovedDataOption, PluginOption, RunArgument


def importance(run: RunArgument, data: MovedDataOption = None, plugin: PluginOption = None) -> None:
    """Show which of a table's columns matter to a run.

    Each column is shuffled in turn, and the rise in the validation MAE is printed.
    """
    from cpl_core.grading.importance import importance

    with progress_bars() as watcher:
        table = importance(run, data=data, plugin=plugin or (), watcher=watcher)
    print_table("The rise in validation MAE when a column is shuffled", table.round(3))
