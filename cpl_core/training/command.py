"""What `cpl train` does: each method with each seed, skipping what is finished and resuming the rest."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from cpl_core.backbones.custom import custom_reference, is_custom
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.sources import load_dataset
from cpl_core.devices import choose_device, device_notes
from cpl_core.methods.checking import check_methods
from cpl_core.methods.own import method_names
from cpl_core.methods.spec import own_options, require_declared, resolve_methods
from cpl_core.own_code.loading import CodeReference
from cpl_core.own_code.reference import Reference
from cpl_core.projections.umap_fit import compiling_meanwhile, project_runs
from cpl_core.runs.previews import renew_columns
from cpl_core.runs.reader import Run, is_run
from cpl_core.settings import DataSpec, Device, Settings, TrainingRequest
from cpl_core.settings.keywords import require_known
from cpl_core.training.defaults import resolve_settings, setting_fields
from cpl_core.training.fit import PlannedRun, split_as_in
from cpl_core.training.footprint import require_disk_for
from cpl_core.training.plans import SeedPlan, report_data
from cpl_core.training.recording import MethodsFailed, train_runs
from cpl_core.training.sweeping import Sweep, swept_requests
from cpl_core.watching import SILENT, WARNING, Watcher


def read_keywords(
    function: Callable[..., object], data: Any, methods: Any, options: dict[str, Any]
) -> tuple[DataSpec, Settings, list[str | Reference]]:
    """What `function` was called with. The names of the methods that are asked for may be none."""
    reading = {name: options.pop(name) for name in DataSpec.model_fields if name in options}
    fields = setting_fields(options)
    asked = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
    names = method_names(asked) if asked else []
    require_known(function, fields, DataSpec, Settings, own=own_options(names))
    spec = DataSpec(**spec_fields(data, reading, as_tensors=is_custom(fields.get("backbone"))))
    return spec, Settings.with_own(fields), names


def train(
    data: Any,
    out: str | Path,
    *,
    methods: Iterable[str | type] = (),
    seeds: Iterable[int] = (0,),
    sweep: Sweep | None = None,
    device: Device = "auto",
    umap: bool = True,
    stack: int | None = None,
    watcher: Watcher = WARNING,
    **options: Any,
) -> list[Run]:
    """Train each method with each seed, as `cpl train` does. The same call again skips what is finished.

    Args:
        data: A path, a built-in name, a DataFrame, (X, y) or a torch Dataset.
        out: The folder for the runs.
        methods: Names from `METHODS`, or classes of your own. By default the eight proxy variants.
        seeds: Each has its own split.
        sweep: By setting, some values. Every combination is trained, in a folder of its own under `out`.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        umap: Whether to compute the UMAP view too.
        stack: The most runs that train together as one batched model. By default what fits.
        watcher: It hears the notes and the progress.
        options: The fields of `DataSpec` and of `Settings`, and the options that the methods declare.

    Returns:
        A run for each seed and method, as `open_run` gives it.

    Example:
        (run,) = train("wines.csv", "runs/wine", label="quality", methods=["hard-linear"])
        print(run.progress.measures["test"]["mae"])
    """
    spec, settings, names = read_keywords(train, data, methods, options)
    request = TrainingRequest(
        data=spec,
        out=str(out),
        methods=tuple(names),
        seeds=tuple(seeds),
        settings=settings,
        device=device,
        umap=umap,
        stack=stack,
    )
    runs = carry_out_sweep(request, sweep or {}, watcher)
    backbones = map(custom_reference, (sweep or {}).get("backbone", [settings.backbone]))
    plugins = [code.load() for code in (*names, *backbones) if isinstance(code, CodeReference)]
    for run in runs:
        run.plugins = tuple(plugins)
    return runs


def carry_out_sweep(
    request: TrainingRequest, sweep: Sweep, watcher: Watcher = SILENT, without: Collection[Path] = ()
) -> list[Run]:
    """The request at each point of the sweep. A method that fails at one does not stop the others."""
    if not sweep:
        return carry_out(request, watcher, without)
    points = swept_requests(request, sweep)
    # A misspelt level is found before the first point trains.
    for data, own in groupby(points, lambda point: point.data):
        inputs = load_dataset(data).samples.inputs
        for point in own:
            resolve_settings(point.settings, inputs)
    runs, failure = [], None
    for point in points:
        watcher.remark(f"Next: {Path(point.out).name}.")
        try:
            runs += carry_out(point, watcher, without)
        except MethodsFailed as error:
            runs, failure = [*runs, *error.runs], failure or error
    if failure:
        failure.runs = runs
        raise failure
    return runs


def planned_runs(
    request: TrainingRequest, watcher: Watcher = SILENT, without: Collection[Path] = ()
) -> list[PlannedRun]:
    """Those whose folders are in `without` are left out. Nothing is written."""
    methods = resolve_methods(request.methods)
    settings = request.settings.model_copy(update={"backbone": custom_reference(request.settings.backbone)})
    require_declared(dict(request.settings.set), methods)
    dataset = load_dataset(request.data)
    plans = [
        (fold, split_as_in(Path(fold.out).expanduser(), SeedPlan(dataset, fold.data, settings, seed)))
        for seed in dict.fromkeys(request.seeds)
        for fold in request.each_fold()
    ]
    report_data([plan for _, plan in plans], watcher)
    # Every clash and impossible setting is found before the first run trains.
    for note in check_methods(methods, request.settings, len(dataset.classes)):
        watcher.note(note)
    return [
        PlannedRun(fold.run_path(method.name, plan.seed), plan, method)
        for fold, plan in plans
        for method in methods
        if fold.run_path(method.name, plan.seed) not in without
    ]


def carry_out(
    request: TrainingRequest, watcher: Watcher = SILENT, without: Collection[Path] = ()
) -> list[Run]:
    device = choose_device(request.device)
    for note in device_notes(request.device):
        watcher.note(note)
    planned = planned_runs(request, watcher, without)
    pending = [run for run in planned if run.is_pending()]
    for ended in (run for run in planned if run not in pending):
        renew_columns(ended.path, request.data.show_columns, partial(getattr, ended.plan, "tracked"))
    require_disk_for(pending, Path(request.out).expanduser())
    done = len(planned) - len(pending)

    def report(stack: list[PlannedRun], share: float) -> None:
        for run in stack:
            watcher.training(run.path.name, share, done + share * len(stack), len(planned))

    failure = None
    try:
        with compiling_meanwhile(request.umap):
            for stack in train_runs(pending, device, request.stack, watcher, report):
                done += len(stack)
    except MethodsFailed as error:
        failure = error
    # A finished run may be deleted while the others train.
    runs = [Run(run.path) for run in planned if is_run(run.path)]
    for run in runs:
        if run.progress.message:
            watcher.note(f"{run.path.name}: {run.progress.message}")
    if request.umap:
        project_runs(runs, watcher=watcher)
    if failure:
        failure.runs = runs
        raise failure
    return runs
