"""The levels of the swept settings: which one the plain condition has, and which can supply the winner."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from cpl_core.analysis.scores.sweeps import changes_problem
from cpl_core.backbones.custom import is_custom
from cpl_core.experiments.comparison.entries import Entry, holds_results
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.experiments.comparison.spaces import Trial, trials_for
from cpl_core.experiments.comparison.tasks import ComparisonPlan
from cpl_core.experiments.comparison.winner.choosing import Choice
from cpl_core.runs.comparison import PLAIN, Comparison, is_comparison
from cpl_core.runs.private_paths import file_name


def with_first_backbone(request: ComparisonRequest, out: Path) -> ComparisonRequest:
    """Whoever sweeps backbones has not asked for the default one too, unless the folder began with it."""
    first, *others = request.sweep.get("backbone", [None])
    has_default = (
        is_comparison(out) and holds_results(out) and "backbone" not in Comparison(out).info.settings
    )
    if not others or has_default or request.given().get("backbone"):
        return request
    return request.model_copy(
        update={
            "settings": request.settings | {"backbone": first},
            "sweep": request.sweep | {"backbone": tuple(others)},
        }
    )


def _resolved(comparison: ComparisonPlan, data: str, condition: str) -> dict[str, Any]:
    return comparison.plan(Entry(data, condition, "", 0, 0)).settings.model_dump(mode="json")


def plain_levels(comparison: ComparisonPlan, data: str) -> dict[str, Any]:
    """Of the settings that this command or an earlier one sweeps. One that is tuned has no one level."""
    held = Comparison(comparison.out).info.conditions if is_comparison(comparison.out) else {}
    if not (swept := {*comparison.request.sweep, *(name for changed in held.values() for name in changed)}):
        return {}
    settings, given = comparison.plan(Entry(data, PLAIN, "", 0, 0)).settings, comparison.settings[PLAIN]
    for method in comparison.networks.values():
        first, *others = trials_for(method, settings, given, comparison.request.trials)
        swept -= {name for trial in others for name in trial if trial[name] != first[name]}
    return {name: value for name, value in _resolved(comparison, data, PLAIN).items() if name in swept}


def without_plain_levels(comparison: ComparisonPlan) -> ComparisonPlan:
    """A level that the plain condition has already is not tried twice."""
    request = comparison.request
    plain = {data: plain_levels(comparison, data) for data in comparison.specs}
    sweep: dict[str, tuple[Any, ...]] = {}
    for condition, changed in request.conditions().items():
        for name, value in changed.items():
            if changes_problem(changed) or any(
                name not in levels
                or _resolved(comparison, data, condition) != _resolved(comparison, data, PLAIN)
                for data, levels in plain.items()
            ):
                sweep[name] = (*sweep.get(name, ()), value)
    return _with_sweep(comparison, sweep)


def _with_sweep(comparison: ComparisonPlan, sweep: dict[str, tuple[Any, ...]]) -> ComparisonPlan:
    return replace(comparison, request=comparison.request.model_copy(update={"sweep": sweep}))


def with_held_levels(comparison: ComparisonPlan, stored: Comparison) -> ComparisonPlan:
    """With those that earlier commands added to the folder. A user's code runs only where the command names it."""
    sweep = dict(comparison.request.sweep)
    for condition, changed in stored.info.conditions.items():
        for name, value in changed.items():
            is_code = name == "backbone" and is_custom(value)
            if condition not in comparison.settings and not (is_code or changes_problem(changed)):
                sweep[name] = (*sweep.get(name, ()), value)
    return _with_sweep(comparison, sweep)


def level_of(changed: dict[str, Any]) -> dict[str, Any]:
    """What a condition changes, as a winner stores it: with no path."""
    return {name: file_name(value) for name, value in to_jsonable_python(changed, fallback=str).items()}


def named_trials(changed: dict[str, Any], choice: Choice) -> dict[str, Trial]:
    return {method: trial | level_of(changed) for method, trial in choice.trials.items()}
