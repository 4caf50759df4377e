"""What `cpl compare` does: check everything, share out what is not done yet, and write the results."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cpl_core.backbones.custom import is_custom
from cpl_core.common.errors import UserError
from cpl_core.data.in_memory import NAME, spec_fields
from cpl_core.experiments.comparison.checking import checked_info
from cpl_core.experiments.comparison.claim import claimed, require_room
from cpl_core.experiments.comparison.entries import Entry, Result
from cpl_core.experiments.comparison.folder import (
    count_results,
    held_info,
    store_request,
    stored_result,
    write_info,
)
from cpl_core.experiments.comparison.levels import with_first_backbone, without_plain_levels
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import ComparisonRequest, in_condition
from cpl_core.experiments.comparison.rivals.estimators import is_estimator, referenced
from cpl_core.experiments.comparison.scoring import constant_result
from cpl_core.experiments.comparison.sources import named_specs
from cpl_core.experiments.comparison.tables import write_tables
from cpl_core.experiments.comparison.tasks import comparison_work
from cpl_core.experiments.comparison.winner.keeping import keep_winners
from cpl_core.experiments.workers.sharing import share_out
from cpl_core.exports.charts.reports import save_figures
from cpl_core.methods.catalog import CONSTANT, CONTROLS, RIVALS, method_title
from cpl_core.methods.own import own_method
from cpl_core.methods.spec import own_options, require_declared
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.previews import renew_columns
from cpl_core.runs.reader import UnreadableRun
from cpl_core.settings import DataSpec, Settings
from cpl_core.settings.keywords import require_known
from cpl_core.training.defaults import setting_fields
from cpl_core.watching import SILENT, WARNING, Watcher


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
    out, command_id = Path(request.out).expanduser().resolve(), uuid.uuid4().hex
    request = with_first_backbone(request, held := held_info(out)).placed_in(Path.cwd())
    specs = named_specs(request.data, command_id, request.folds)
    comparison = ComparisonPlan(request.model_copy(update={"out": str(out)}), specs, command_id, held)
    require_declared(request.given().keys() - Settings.model_fields.keys(), comparison.networks.values())
    return without_plain_levels(comparison)


def check_comparison(request: ComparisonRequest) -> None:
    """Raises what `carry_out` would before it trains, and writes nothing."""
    comparison = _planned(request)
    require_room(comparison.out, checked_info(comparison, SILENT))


def carry_out(
    request: ComparisonRequest,
    workers: int | None = None,
    address: str | None = None,
    watcher: Watcher = SILENT,
) -> Comparison:
    """A method or a winner that fails is named in the result's `info.failures`, and the others go on."""
    comparison = _planned(request)
    out, info = comparison.out, checked_info(comparison, watcher)
    entries = list(comparison.entries([*comparison.networks, *request.on_vectors()]))
    # Where the first method only stands in for a control, the folder's own is the better one.
    with claimed(out, info, keeps_control=not request.control and info.control not in CONTROLS.values()):
        results, info.failures = _results(comparison, entries, workers, address, watcher)
        _renew_columns(comparison, entries)
        if not results:
            raise UserError(f"No method could be trained. {info.failures[0]}")
        # A user's own method may have that name.
        for entry in comparison.entries({CONSTANT} - comparison.networks.keys()):
            results[entry] = constant_result(comparison.plan(entry))
        # The networks come first, also those that a later command adds.
        methods = dict.fromkeys([*info.methods, *(entry.method for entry in (*entries, *results))])
        rivals = {*RIVALS, *request.estimators()}
        info.methods = sorted(methods, key=lambda name: (name == CONSTANT, name in rivals))
        write_tables(comparison, results, info)
        info.finished = True
        write_info(out, info)
        save_figures(Comparison(out))
        if failures := keep_winners(comparison, address, watcher):
            info.failures += failures
            write_info(out, info)
        return Comparison(out)


def _results(
    comparison: ComparisonPlan,
    entries: list[Entry],
    workers: int | None,
    address: str | None,
    watcher: Watcher,
) -> tuple[dict[Entry, Result], list[str]]:
    """Those that are stored and those that the workers add, in the order of `entries`; and what failed."""
    out, failures = comparison.out, []
    results = {entry: stored_result(out, entry) for entry in entries}
    store_request(comparison.request, count_results(out) + sum(not result for result in results.values()))
    if pending := [entry for entry in entries if not results[entry] or comparison.lacks_run(entry)]:
        work = comparison_work(comparison, pending, len(entries) - len(pending))
        for entry, result in share_out(work, workers, address, watcher):
            results[entry] = scored = result if isinstance(result, Result) else stored_result(out, entry)
            if isinstance(result, str) and (not scored or comparison.run_path(entry)):
                where = in_condition(entry.data, entry.condition)
                kept = "Its scores are kept, but its run to play was not recorded. " if scored else ""
                failures.append(f"{method_title(entry.method)} failed on {where}: {kept}{result}")
    return {entry: result for entry, result in results.items() if result}, list(dict.fromkeys(failures))


def _renew_columns(comparison: ComparisonPlan, entries: list[Entry]) -> None:
    for entry in entries:
        if (path := comparison.run_path(entry)) and not comparison.lacks_run(entry):
            plan = comparison.plan(entry)
            # The scores stand without a run that is damaged.
            with suppress(UnreadableRun):
                renew_columns(path, plan.spec.show_columns, partial(getattr, plan, "tracked"))
