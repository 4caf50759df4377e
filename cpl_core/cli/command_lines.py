"""A request as the command line that makes it."""

from collections.abc import Mapping
from typing import Any

from cpl_core.common.errors import quoted
from cpl_core.experiments.comparison.request import ComparisonRequest
from cpl_core.exports.arguments import option_words
from cpl_core.jobs.requests import sweep_of
from cpl_core.settings import TrainingRequest


def _sweep_options(sweep: Mapping[str, tuple[Any, ...]]) -> list[tuple[str, str]]:
    return [
        ("sweep", f"{name.replace('_', '-')}={option_words(name, values)[1]}")
        for name, values in sweep.items()
    ]


def train_arguments(request: TrainingRequest) -> list[str]:
    """The arguments after `cpl` that make this request."""
    chosen = [
        ("out", request.out),
        *request.data.model_dump(exclude_defaults=True, exclude={"source"}).items(),
        *(("method", method) for method in request.methods),
        *(("seed", seed) for seed in request.seeds if request.seeds != (0,)),
        *request.settings.model_dump(exclude_defaults=True).items(),
        *_sweep_options(sweep_of(request)),
        *request.model_dump(include={"device", "umap", "stack"}, exclude_defaults=True).items(),
    ]
    return [
        "train",
        str(request.data.source),
        *(word for name, value in chosen for word in option_words(name, value)),
    ]


def _quoted(arguments: list[str]) -> str:
    """For this system's shell."""
    return " ".join(map(quoted, ["cpl", *arguments]))


def command_line(request: TrainingRequest) -> str:
    return _quoted(train_arguments(request))


def comparison_line(request: ComparisonRequest) -> str | None:
    """None where its data sets are read with different options, which one command cannot say."""
    readings = [spec.model_dump(exclude_defaults=True, exclude={"source"}) for spec in request.data]
    if any(reading != readings[0] for reading in readings):
        return None
    chosen = [
        *readings[0].items(),
        *(("method", method) for method in request.methods),
        *request.model_dump(exclude={"data", "methods", "settings", "sweep"}, exclude_defaults=True).items(),
        *request.settings.items(),
        *_sweep_options(request.sweep),
    ]
    words = [word for name, value in chosen for word in option_words(name, value)]
    return _quoted(["compare", *(str(spec.source) for spec in request.data), *words])
