"""What `cpl compare` does: check everything, share out what is not done yet, and write the results."""

import math
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, product, starmap
from pathlib import Path
from typing import Any

from cpl_core.backbones.custom import is_custom
from cpl_core.common.errors import UserError
from cpl_core.data.in_memory import NAME, spec_fields
from cpl_core.experiments.comparison.claim import claimed, earlier_defaults, require_room, write_info
from cpl_core.experiments.comparison.entries import (
    Entry,
    Result,
    result_files,
    stored_result,
)
from cpl_core.experiments.comparison.folder import store_request
from cpl_core.experiments.comparison.levels import plain_levels, with_first_backbone, without_plain_levels
from cpl_core.experiments.comparison.request import BINS, PROTOCOL, ComparisonRequest
from cpl_core.experiments.comparison.rivals.estimators import is_estimator, referenced
from cpl_core.experiments.comparison.sources import named_specs
from cpl_core.experiments.comparison.spaces import own_space
from cpl_core.experiments.comparison.tables import write_tables
from cpl_core.experiments.comparison.tasks import ComparisonPlan, Outcome, constant_result, take_task
from cpl_core.experiments.comparison.winner.keeping import keep_winners
from cpl_core.experiments.workers.cluster import work_on_cluster
from cpl_core.experiments.workers.local import work_locally
from cpl_core.experiments.workers.work import Work, workers_per_card
from cpl_core.exports.charts.reports import save_figures
from cpl_core.methods.catalog import CONSTANT, CONTROLS, RIVALS, method_title
from cpl_core.methods.own import own_method
from cpl_core.methods.spec import own_options, require_declared
from cpl_core.own_code.reference import Reference
from cpl_core.runs.comparison import PLAIN, Comparison, is_comparison
from cpl_core.runs.migrations import under_earlier_name
from cpl_core.runs.previews import renew_columns
from cpl_core.runs.reader import UnreadableRun
from cpl_core.runs.schema import ComparedData, ComparisonInfo
from cpl_core.settings import DataSpec, Settings
from cpl_core.settings.keywords import require_known
from cpl_core.training.defaults import setting_fields
from cpl_core.training.fit import PlannedRun
from cpl_core.training.footprint import require_disk_for
from cpl_core.training.plans import SeedPlan, report_data
from cpl_core.training.stack.grouping import MOST_RUNS
from cpl_core.watching import SILENT, WARNING, Watcher

MAX_FITS = 2_000_000
# A task is lost whole if it is interrupted, so its trials hold no more than about this many samples together.
_MOST_SAMPLES = 1_000_000
_FOR_VECTORS = "which images give only with --freeze, and then not with --readout map"


def _named_sources(data: Any) -> dict[str, Any]:
    """A file keeps its own name. Data in memory gets its key, or a number."""
    if isinstance(data, Mapping):
        return {str(name): source for name, source in data.items()}
    is_paths = isinstance(data, tuple) and isinstance(data[0], str | Path | DataSpec)
    if is_paths or isinstance(data, list | set | Iterator):
        return {f"{NAME} {place}": source for place, source in enumerate(data, start=1)}
    return {NAME: data}


def compare(
    data: Any,
    out: str | Path,
    *,
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher = WARNING,
    **options: Any,
) -> Comparison:
    """Tune every method alike and test all on the same folds, as `cpl compare` does. The same call resumes it.

    Args:
        data: What `train` takes, or a list or a mapping of several.
        out: The folder for the results, which only ever gains some.
        workers: How many processes. By default one a GPU, or one a core.
        address: A Ray cluster's, to run there.
        watcher: It hears the notes and the progress.
        options: `methods`, `control`, `folds`, `repeats`, `trials`, `inner_folds`, `seed`, `sweep`, `record`,
            `device`, `stack`, and those of `train`. A setting that is given is not tuned. Only the `methods` that are
            named run, and among them may be scikit-learn classifiers and regressors.

    Returns:
        The comparison. Its `scores` have a row for each data set, condition, method, repeat and fold, and
        `best()` is the winner that it kept, which `predict` takes.

    Example:
        result = compare("wines.csv", "runs/verdict", label="quality", methods=["upl-euclidean", "hard-linear"])
        print(result.scores.groupby("method")["mae"].mean())
    """
    fields: dict[str, Any] = dict(options)
    own = {name: fields.pop(name) for name in ComparisonRequest.model_fields if name in fields}
    reading = {name: fields.pop(name) for name in DataSpec.model_fields if name in fields}
    fields = setting_fields(own.get("settings", {}) | fields)
    specs = [
        source
        if isinstance(source, DataSpec)
        else DataSpec(**spec_fields(source, reading, is_custom(fields.get("backbone")), name))
        for name, source in _named_sources(data).items()
    ]
    methods, control = own.get("methods", ()), own.get("control")
    methods = [methods] if isinstance(methods, str | type) or is_estimator(methods) else list(methods)
    methods += [control] if is_estimator(control) and control not in methods else []
    own["methods"] = referenced(methods)
    if not isinstance(control, str | None):
        own["control"] = own["methods"][methods.index(control)] if control in methods else own_method(control)
    if others := fields.keys() - Settings.model_fields.keys():
        networks = ComparisonRequest.model_construct(**own).networks()
        require_known(compare, others, ComparisonRequest, DataSpec, Settings, own=own_options(networks))
    own |= {"data": specs, "out": str(out), "settings": fields}
    return carry_out(ComparisonRequest.model_validate(own), workers, address, watcher)


def _planned(request: ComparisonRequest) -> ComparisonPlan:
    out, study_id = Path(request.out).expanduser().resolve(), uuid.uuid4().hex
    request = with_first_backbone(request, out).placed_in(Path.cwd())
    comparison = ComparisonPlan(
        request.model_copy(update={"out": str(out)}),
        named_specs(request.data, study_id, request.folds),
        study_id,
        earlier_defaults(out),
    )
    require_declared(request.given().keys() - Settings.model_fields.keys(), comparison.networks.values())
    return without_plain_levels(comparison)


def check_comparison(request: ComparisonRequest) -> None:
    """Raises what `carry_out` would before it trains, and writes nothing."""
    comparison = _planned(request)
    require_room(comparison.out, _checked(comparison, SILENT))


def carry_out(
    request: ComparisonRequest,
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher = SILENT,
) -> Comparison:
    """A method or a winner that fails is named in the result's `info.failures`, and the others go on."""
    comparison = _planned(request)
    out, entries, info = comparison.out, _entries(comparison), _checked(comparison, watcher)
    # Where the first method only stands in for a control, the folder's own is the better one.
    with claimed(out, info, keeps_control=not request.control and info.control not in CONTROLS.values()):
        results = {entry: result for entry in entries if (result := stored_result(out, entry))}
        store_request(comparison.request, len(result_files(out)) + len(entries) - len(results))
        if pending := [entry for entry in entries if entry not in results or comparison.lacks_run(entry)]:
            info.failures = _do(comparison, pending, results, workers, address, watcher)
        _renew_columns(comparison, entries)
        if not results:
            raise UserError(f"No method could be trained. {info.failures[0]}")
        results = {entry: results[entry] for entry in entries if entry in results} | _constant_results(
            comparison
        )
        # The networks come first, also those that a later command adds.
        methods = dict.fromkeys([*info.methods, *(entry.method for entry in (*entries, *results))])
        info.methods = sorted(
            methods, key=lambda name: (name == CONSTANT, name in RIVALS or name in comparison.estimators)
        )
        write_tables(comparison, results, info)
        info.finished = True
        write_info(out, info)
        save_figures(Comparison(out))
        if failures := keep_winners(comparison, address, watcher):
            info.failures = [*info.failures, *failures]
            write_info(out, info)
        return Comparison(out)


def _renew_columns(comparison: ComparisonPlan, entries: list[Entry]) -> None:
    for entry in entries:
        if (path := comparison.run_path(entry)) and not comparison.lacks_run(entry):
            plan = comparison.plan(entry)
            # The scores stand without a run that is damaged.
            with suppress(UnreadableRun):
                renew_columns(path, plan.spec.show_columns, partial(getattr, plan, "tracked"))


def _on_vectors(comparison: ComparisonPlan, data: str, condition: str) -> bool:
    return comparison.plan(Entry(data, condition, "", 0, 0)).on_vectors


def _entries(comparison: ComparisonPlan) -> list[Entry]:
    request, networks = comparison.request, comparison.networks
    problems = list(product(comparison.specs, request.conditions()))
    if len(problems) * max(1, len(networks)) * request.repeats * request.folds * request.trials > MAX_FITS:
        raise UserError(f"This comparison has over {MAX_FITS:,} trials, which is the limit. Split it.")
    return [
        Entry(data, condition, *rest)
        for data, condition in problems
        for rest in product(
            [*networks, *(request.on_vectors() if _on_vectors(comparison, data, condition) else ())],
            range(request.repeats),
            range(request.folds),
        )
    ]


def _constant_results(comparison: ComparisonPlan) -> dict[Entry, Result]:
    """None where a user's own method has that name."""
    request = comparison.request
    keys = comparison.specs, request.conditions(), [CONSTANT], range(request.repeats), range(request.folds)
    entries = [] if CONSTANT in comparison.networks else list(starmap(Entry, product(*keys)))
    return {entry: constant_result(comparison.plan(entry)) for entry in entries}


class _Notes(Watcher):
    def __init__(self) -> None:
        # Each text, and whether it is only a remark.
        self.heard: dict[str, bool] = {}

    def note(self, text: str) -> None:
        self.heard[text] = False

    def remark(self, text: str) -> None:
        self.heard[text] = True


def _check_own_methods(comparison: ComparisonPlan, plan: SeedPlan, watcher: Watcher) -> None:
    if own := [method for method in comparison.networks.values() if method.own]:
        from cpl_core.methods.checking import check_methods

        for note in check_methods(own, plan.settings, len(plan.dataset.classes)):
            watcher.note(note)


def _code_digests(comparison: ComparisonPlan) -> dict[str, str]:
    """The parts of its fits' identities that no setting names."""
    found: dict[str, str | None] = {name: rival.digest for name, rival in comparison.estimators.items()}
    held = Comparison(comparison.out).info.code if is_comparison(comparison.out) else {}
    for name, method in comparison.networks.items():
        if method.own:
            space = {option: values for option, values in own_space(method).items() if option != "scale"}
            found |= {f"{name}#tries": str(space), f"{name}#full": method.own.digest}
            found |= under_earlier_name(held, name, method.own.digest)
    for data, condition in product(comparison.specs, comparison.settings):
        info = comparison.plan(Entry(data, condition, "", 0, 0)).shared_info
        name, code = (
            "the backbone" if condition == PLAIN else f"the backbone with {condition}",
            info.own_backbone,
        )
        found[name] = info.weights_digest or found.get(name)
        found |= under_earlier_name(held, name, code.digest) if code else {}
        found[f"{name}#full"] = (code.digest if code else info.hub_digest) or found.get(f"{name}#full")
    return {name: digest for name, digest in found.items() if digest}


def _without_vectors(comparison: ComparisonPlan, watcher: Watcher) -> None:
    request = comparison.request
    if comparison.estimators or request.chosen_control() in RIVALS:
        needing = "An estimator" if comparison.estimators else f"The control {request.chosen_control()}"
        raise UserError(f"{needing} needs vectors, {_FOR_VECTORS}.")
    if request.on_vectors():
        watcher.note(f"Trees and logistic regression are left out. They need vectors, {_FOR_VECTORS}.")


def _checked(comparison: ComparisonPlan, watcher: Watcher) -> ComparisonInfo:
    """Splits every fold in every condition, so that what cannot be done is refused before anything trains."""
    request, described, regraded, recorded = comparison.request, {}, {}, []
    for data in comparison.specs:
        notes = _Notes()
        for condition in request.conditions():
            plans = [comparison.plan(Entry(data, condition, "", 0, fold)) for fold in range(request.folds)]
            try:
                report_data(plans, notes if condition == PLAIN else SILENT)
            except UserError as error:
                raise UserError(f"{data}: {error}") from error
            _check_own_methods(comparison, plans[0], watcher)
            if BINS in request.conditions()[condition]:
                regraded[f"{data} with {condition}"] = plans[0].dataset.fingerprint
            firsts = [Entry(data, condition, name, 0, 0) for name in comparison.networks]
            recorded += [
                PlannedRun(path, plans[0], comparison.networks[entry.method])
                for entry in firsts
                if (path := comparison.run_path(entry))
            ]
        if not _on_vectors(comparison, data, PLAIN):
            _without_vectors(comparison, notes)
        elif comparison.plan(Entry(data, PLAIN, "", 0, 0)).settings.stages and not {"readout", "stages"} & {
            *request.given(),
            *request.sweep,
        }:
            notes.remark(
                "The frozen model's stages are averaged over each image. --readout map, as in cpl train, is usually "
                "more accurate, but each of the many fits then takes about a hundred times as long."
            )
        for note, is_remark in notes.heard.items():
            (watcher.remark if is_remark else watcher.note)(
                f"{data}: {note}" if len(comparison.specs) > 1 else note
            )
        dataset = comparison.plan(Entry(data, PLAIN, "", 0, 0)).dataset
        described[data] = ComparedData(
            fingerprint=dataset.fingerprint,
            classes=dataset.classes,
            samples=len(dataset.labels),
            has_ratings=dataset.ratings is not None,
            notes=list(notes.heard),
            plain=plain_levels(comparison, data),
        )
    require_disk_for(recorded, comparison.out)
    return ComparisonInfo(
        data=described,
        fingerprints=regraded,
        methods=list(comparison.networks),
        conditions=request.conditions(),
        control=request.chosen_control(),
        settings={
            name: str(value) if isinstance(value, Reference) else value
            for name, value in request.given().items()
        },
        defaults=comparison.defaults,
        code=_code_digests(comparison),
        **request.model_dump(include=set(PROTOCOL)),
    )


def _share_out(comparison: ComparisonPlan, pending: list[Entry], workers: int) -> list[list[Entry]]:
    """A task's folds share their stacks, so tasks are as large as still keeps the workers busy."""
    tasks = []
    for (data, condition, _), group in groupby(
        pending, lambda entry: (entry.data, entry.condition, entry.method)
    ):
        kin = list(group)
        trials = min(MOST_RUNS, _MOST_SAMPLES / len(comparison.plan(kin[0]).dataset.labels))
        most = (
            min(trials / comparison.request.trials, len(pending) / workers)
            if _on_vectors(comparison, data, condition)
            else 1
        )
        count = min(len(kin), math.ceil(len(kin) / most))
        tasks += [kin[len(kin) * place // count : len(kin) * (place + 1) // count] for place in range(count)]
    return tasks


def _do(
    comparison: ComparisonPlan,
    pending: list[Entry],
    results: dict[Entry, Result],
    workers: int | None,
    address: str | None,
    watcher: Watcher,
) -> list[str]:
    """Adds to `results`, and returns what failed."""
    firsts = {(entry.data, entry.condition): entry for entry in pending}
    work = Work[Entry, Outcome](
        len(pending),
        comparison.request.device,
        partial(_share_out, comparison, pending),
        partial(take_task, comparison),
        lambda entry, reason: (entry, reason),
        needs_device=lambda entry: entry.method in comparison.networks,
        cache_key=lambda entry: entry.data,
        per_card=workers_per_card(
            len(pending) * comparison.request.trials, map(comparison.plan, firsts.values())
        ),
        note=watcher.note,
    )
    ended, shown, failures = len(results.keys() - pending), 0.0, []
    total = ended + len(pending)

    def report() -> None:
        nonlocal shown
        shown = min(total, max(shown, ended + comparison.entries_under_way()))
        watcher.progress("Comparing", shown, total)

    report()
    coming = work_on_cluster(work, address, report) if address else work_locally(work, workers, report)
    with closing(coming):
        for entry, result in coming:
            ended += 1
            if scored := result if isinstance(result, Result) else stored_result(comparison.out, entry):
                results[entry] = scored
            if isinstance(result, str) and (not scored or comparison.run_path(entry)):
                where = entry.data if entry.condition == PLAIN else f"{entry.data} with {entry.condition}"
                kept = "Its scores are kept, but its run to play was not recorded. " if scored else ""
                failures.append(f"{method_title(entry.method)} failed on {where}: {kept}{result}")
    return list(dict.fromkeys(failures))
