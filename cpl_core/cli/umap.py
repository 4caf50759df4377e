from typing import Annotated

import typer

from cpl_core.cli.console import progress_bars
from cpl_core.cli.report import FolderArgument, runs_in


def umap(
    folder: FolderArgument,
    neighbors: Annotated[int, typer.Option(help="Each sample tries to keep this many neighbours.")] = 15,
    min_dist: Annotated[float, typer.Option(help="Samples may pack this tightly.")] = 0.1,
) -> None:
    """Compute the UMAP view for the runs that lack it at these settings."""
    from cpl_core.projections.umap_cache import UmapSettings
    from cpl_core.projections.umap_fit import project_runs

    settings, runs = UmapSettings(neighbors=neighbors, min_dist=min_dist), runs_in(folder)
    with progress_bars() as watcher:
        project_runs(runs, settings, watcher)
