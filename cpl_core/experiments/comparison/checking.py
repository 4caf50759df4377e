"""What is checked before a comparison trains, and the description of it that its folder keeps."""

from collections.abc import Iterator
from itertools import product

from cpl_core.common.errors import UserError
from cpl_core.experiments.comparison.entries import Entry
from cpl_core.experiments.comparison.levels import plain_levels
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import BINS, PROTOCOL, ComparisonRequest, in_condition
from cpl_core.experiments.comparison.spaces import own_space
from cpl_core.methods.catalog import RIVALS
from cpl_core.own_code.reference import Reference
from cpl_core.runs.comparison import PLAIN
from cpl_core.runs.migrations import under_earlier_name
from cpl_core.runs.schema import COPIES_MARK, ComparedData, ComparisonInfo
from cpl_core.training.fit import PlannedRun
from cpl_core.training.footprint import require_disk_for
from cpl_core.training.plans import SeedPlan, report_data
from cpl_core.watching import SILENT, Watcher

MAX_FITS = 2_000_000
_FOR_VECTORS = "which images give only with --freeze, and then not with --readout map"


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
    estimators, held = comparison.request.estimators(), comparison.held.code if comparison.held else {}
    found: dict[str, str | None] = {name: rival.digest for name, rival in estimators.items()}
    for name, method in comparison.networks.items():
        if method.own:
            space = {option: values for option, values in own_space(method).items() if option != "scale"}
            found |= {f"{name}#tries": str(space), f"{name}#full": method.own.digest}
            found |= under_earlier_name(held, name, method.own.digest)
    for data, condition in product(comparison.specs, comparison.settings):
        info = comparison.first_fold(data, condition).shared_info
        name, code = in_condition("the backbone", condition), info.own_backbone
        found[name] = info.weights_digest or found.get(name)
        found |= under_earlier_name(held, name, code.digest) if code else {}
        found[f"{name}#full"] = (code.digest if code else info.hub_digest) or found.get(f"{name}#full")
    return {name: digest for name, digest in found.items() if digest}


def _check_vectors(request: ComparisonRequest, plan: SeedPlan, watcher: Watcher) -> None:
    if plan.on_vectors:
        if plan.settings.stages and not {"readout", "stages"} & {*request.given(), *request.sweep}:
            watcher.remark(
                "The frozen model's stages are averaged over each image. --readout map, as in cpl train, is usually "
                "more accurate, but each of the many fits then takes about a hundred times as long."
            )
    elif request.estimators() or request.chosen_control() in RIVALS:
        needing = "An estimator" if request.estimators() else f"The control {request.chosen_control()}"
        raise UserError(f"{needing} needs vectors, {_FOR_VECTORS}.")
    elif request.on_vectors():
        watcher.note(f"Trees and logistic regression are left out. They need vectors, {_FOR_VECTORS}.")


def _checked_data(comparison: ComparisonPlan, data: str, watcher: Watcher) -> ComparedData:
    """Splits every fold in every condition."""
    request, notes = comparison.request, _Notes()
    for condition in comparison.settings:
        plans = [comparison.plan(Entry(data, condition, fold=fold)) for fold in range(request.folds)]
        try:
            report_data(plans, notes if condition == PLAIN else SILENT)
        except UserError as error:
            raise UserError(f"{data}: {error}") from error
        _check_own_methods(comparison, plans[0], watcher)
    _check_vectors(request, plain := comparison.first_fold(data), notes)
    prefix = f"{data}: " if len(comparison.specs) > 1 else ""
    for note, is_remark in notes.heard.items():
        (watcher.remark if is_remark else watcher.note)(prefix + note)
    return ComparedData(
        fingerprint=plain.dataset.fingerprint,
        classes=plain.dataset.classes,
        samples=len(plain.dataset.labels),
        has_ratings=plain.dataset.ratings is not None,
        notes=list(notes.heard),
        plain=plain_levels(comparison, data),
    )


def _runs_to_play(comparison: ComparisonPlan) -> Iterator[PlannedRun]:
    for data, condition in product(comparison.specs, comparison.settings):
        plan = comparison.first_fold(data, condition)
        for name, method in comparison.networks.items():
            if path := comparison.run_path(Entry(data, condition, name)):
                yield PlannedRun(path, plan, method)


def checked_info(comparison: ComparisonPlan, watcher: Watcher) -> ComparisonInfo:
    """Refuses what cannot be done, and writes nothing."""
    request, conditions = comparison.request, comparison.request.conditions()
    problems = list(product(comparison.specs, conditions))
    trials = max(1, len(comparison.networks)) * request.repeats * request.folds * request.trials
    if len(problems) * trials > MAX_FITS:
        raise UserError(f"This comparison has over {MAX_FITS:,} trials, which is the limit. Split it.")
    described = {data: _checked_data(comparison, data, watcher) for data in comparison.specs}
    require_disk_for(_runs_to_play(comparison), comparison.out)
    fingerprints = {
        in_condition(data, condition): comparison.dataset(Entry(data, condition)).fingerprint
        for data, condition in problems
        if condition == PLAIN or BINS in conditions[condition]
    }
    fingerprints |= {data + COPIES_MARK: "together" for data in described.keys() - comparison.ignoring_copies}
    given = request.given().items()
    return ComparisonInfo(
        data=described,
        fingerprints=fingerprints,
        methods=list(comparison.networks),
        conditions=conditions,
        control=request.chosen_control(),
        settings={name: str(value) if isinstance(value, Reference) else value for name, value in given},
        defaults=comparison.defaults,
        code=_code_digests(comparison),
        **request.model_dump(include=set(PROTOCOL)),
    )
