from cpl_core.cli.console import print_table, progress_bars
from cpl_core.cli.options import MovedDataOption, PluginOption, RunArgument


def importance(run: RunArgument, data: MovedDataOption = None, plugin: PluginOption = None) -> None:
    """Which of a table's columns matter: how far the validation MAE rises when each is shuffled."""
    from cpl_core.grading.importance import importance

    with progress_bars() as watcher:
        table = importance(run, data=data, plugin=plugin or (), watcher=watcher)
    print_table("The rise in validation MAE when a column is shuffled", table.round(3))
