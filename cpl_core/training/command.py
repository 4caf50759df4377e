"""What `cpl train` does: each method with each seed, skipping what is finished and resuming the rest."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cpl_core.data.sources import load_dataset
from cpl_core.methods import create_method
from cpl_core.methods.catalog import method_names
from cpl_core.projections.umap_fit import project_runs
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec, Device, Settings, TrainingRequest
from cpl_core.training.devices import choose_device, isolated
from cpl_core.training.inputs import make_feed
from cpl_core.training.plans import SeedPlan, earlier_run
from cpl_core.training.recording import train_run
from cpl_core.watching import SILENT, Watcher


def train(
    data: str | Path,
    out: str | Path,
    *,
    methods: Iterable[str] = (),
    seeds: Iterable[int] = (0,),
    device: Device = "auto",
    umap: bool = True,
    watcher: Watcher = SILENT,
    **options: Any,
) -> list[Run]:
    """`cpl train` from Python. `options` are the fields of `DataSpec` and of `Settings`."""
    options = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    reading = {name: options.pop(name) for name in DataSpec.model_fields if name in options}
    request = TrainingRequest(
        data=DataSpec(source=str(data), **reading),
        out=str(out),
        methods=(methods,) if isinstance(methods, str) else tuple(methods),
        seeds=tuple(seeds),
        settings=Settings(**options),
        device=device,
        umap=umap,
    )
    return carry_out(request, watcher)


def carry_out(request: TrainingRequest, watcher: Watcher = SILENT) -> list[Run]:
    methods, device = method_names(request.methods), choose_device(request.device)
    dataset = load_dataset(request.data)
    for note in dataset.samples.notes:
        watcher.note(note)
    plans = [SeedPlan(dataset, request.data, request.settings, seed) for seed in dict.fromkeys(request.seeds)]
    # Every clash and impossible setting is found before the first run trains.
    for method in methods:
        with isolated(device, on_images=False):
            create_method(method, request.settings.dim, len(dataset.classes))
        for plan in plans:
            earlier_run(request.run_path(method, plan.seed), plan.info(method))

    runs: list[Run] = []

    def report(task: str, share: float) -> None:
        watcher.training(task, share, len(runs) + share, len(plans) * len(methods))

    for plan in plans:
        feed = None
        for method in methods:
            path = request.run_path(method, plan.seed)
            run = earlier_run(path, plan.info(method))
            if run is None or run.progress.status == "running":
                feed = feed or make_feed(dataset.samples.inputs, plan.info(method), device, watcher)
                run = train_run(path, plan, method, feed, partial(report, path.name))
            if run.progress.message:
                watcher.note(f"{path.name}: {run.progress.message}")
            runs.append(run)
    if request.umap:
        project_runs(runs, watcher=watcher)
    return runs
