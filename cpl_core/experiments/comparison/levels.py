"""The levels of the swept settings: which one the plain condition has, and which can supply the winner."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic_core import to_jsonable_python

from cpl_core.analysis.scores.sweeps import changes_problem
from cpl_core.backbones.custom import is_custom
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.experiments.comparison.spaces import trials_for
from cpl_core.runs.comparison import PLAIN
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.schema import ComparisonInfo


def with_first_backbone(request: ComparisonRequest, held: ComparisonInfo | None) -> ComparisonRequest:
    """Whoever sweeps backbones has not asked for the default one too, unless the folder began with it."""
    first, *others = request.sweep.get("backbone", [None])
    if not others or (held and "backbone" not in held.settings) or request.given().get("backbone"):
        return request
    settings, sweep = request.settings | {"backbone": first}, request.sweep | {"backbone": tuple(others)}
    return request.model_copy(update={"settings": settings, "sweep": sweep})


def _resolved(comparison: ComparisonPlan, data: str, condition: str) -> dict[str, Any]:
    return comparison.first_fold(data, condition).settings.model_dump(mode="json")


def plain_levels(comparison: ComparisonPlan, data: str) -> dict[str, Any]:
    """Of the settings that this command or an earlier one sweeps. One that is tuned has no one level."""
    held = comparison.held.conditions if comparison.held else {}
    if not (swept := {*comparison.request.sweep, *(name for changed in held.values() for name in changed)}):
        return {}
    settings, given = comparison.first_fold(data).settings, comparison.settings[PLAIN]
    for method in comparison.networks.values():
        first, *others = trials_for(method, settings, given, comparison.request.trials)
        swept -= {name for trial in others for name in trial if trial[name] != first[name]}
    return {name: value for name, value in _resolved(comparison, data, PLAIN).items() if name in swept}


def _with_conditions(comparison: ComparisonPlan, conditions: Iterable[dict[str, Any]]) -> ComparisonPlan:
    sweep: dict[str, tuple[Any, ...]] = {}
    for changed in conditions:
        sweep |= {name: (*sweep.get(name, ()), value) for name, value in changed.items()}
    return replace(comparison, request=comparison.request.model_copy(update={"sweep": sweep}))


def without_plain_levels(comparison: ComparisonPlan) -> ComparisonPlan:
    """A level that the plain condition has already is not tried twice."""
    plain = {data: plain_levels(comparison, data) for data in comparison.specs}

    def is_new(condition: str, changed: dict[str, Any]) -> bool:
        return changes_problem(changed) or any(
            changed.keys() - levels.keys()
            or _resolved(comparison, data, condition) != _resolved(comparison, data, PLAIN)
            for data, levels in plain.items()
        )

    conditions = comparison.request.conditions().items()
    return _with_conditions(comparison, [changed for name, changed in conditions if is_new(name, changed)])


def with_held_levels(comparison: ComparisonPlan, info: ComparisonInfo) -> ComparisonPlan:
    """With those that earlier commands added to the folder. A user's code runs only where the command names it."""
    asked = comparison.request.conditions()
    held = [
        changed
        for name, changed in info.conditions.items()
        if name not in asked and not (is_custom(changed.get("backbone")) or changes_problem(changed))
    ]
    return _with_conditions(comparison, [*asked.values(), *held])


def level_of(changed: dict[str, Any]) -> dict[str, Any]:
    """What a condition changes, as a winner stores it: with no path."""
    return {name: file_name(value) for name, value in to_jsonable_python(changed, fallback=str).items()}
