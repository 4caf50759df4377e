"""Keeps every released import path working. This table is the one place that knows the old ones."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Where the names of each released module are now. A module that is gone is the first of these under its old name.
# One that only spells a name differently lists itself.
MOVED: dict[str, list[str]] = {
    "analysis.comparisons": ["analysis.differences", "retired.results"],
    "analysis.summaries": [
        "analysis.metrics",
        "analysis.differences",
        "analysis.significance",
        "retired.results",
    ],
    "analysis.tables": ["retired.results"],
    "analysis.verdicts": ["analysis.tables", "analysis.comparisons"],
    "data.cells": ["data.tables.cells"],
    "data.columns": ["data.tables.columns"],
    "data.dicom": ["data.images.dicom"],
    "data.encoding": ["data.tables.encoding"],
    "data.estimator_inputs": ["data.tables.estimator_inputs"],
    "data.folders": ["data.images.folders"],
    "data.headers": ["data.tables.headers"],
    "data.image_arrays": ["data.images.arrays"],
    "data.image_lists": ["data.images.finding"],
    "data.image_sets": ["data.images.sets"],
    "data.images": ["data.images.files"],
    "data.kind": ["retired.kinds", "data.kinds", "training.inputs.base"],
    "data.levels": ["data.images.levels"],
    "data.markers": ["data.tables.markers"],
    "data.names": ["data.tables.names"],
    "data.sheets": ["data.tables.sheets"],
    "data.table_files": ["data.tables.files"],
    "data.table_images": ["data.tables.image_column"],
    "data.table_texts": ["data.tables.text_column"],
    "data.tables": ["data.tables.roles"],
    "data.text_grids": ["data.tables.text_grids"],
    "data.typed_tables": ["data.tables.typed_formats"],
    "exports.guests": ["viewer.new_samples"],
    "exports.numbers": ["retired.results"],
    "exports.palette": ["viewer.palette"],
    "exports.scene": ["viewer.scene"],
    "exports.sweeps": ["retired.results"],
    "exports.views": ["viewer.views"],
    "given": ["reference"],
    "methods.baselines.cnnpor": ["retired.constants"],
    "methods.baselines.poes": ["retired.constants"],
    "methods.catalog": ["methods.spec"],
    "own_code": ["digests.bytecode"],
    "room": ["resources"],
    "runs.previews": ["data.previews"],
    "studies.audit": ["experiments.audit"],
    "studies.check": ["experiments.check"],
    "studies.cluster": ["experiments.workers.cluster"],
    "studies.command": ["experiments.study.command"],
    "studies.comparison.claim": ["experiments.comparison.claim"],
    "studies.comparison.command": ["experiments.comparison.command"],
    "studies.comparison.entries": ["experiments.comparison.entries"],
    "studies.comparison.request": ["experiments.comparison.request"],
    "studies.comparison.rivals": ["experiments.comparison.rivals"],
    "studies.comparison.sources": ["experiments.comparison.sources"],
    "studies.comparison.spaces": ["experiments.comparison.spaces"],
    "studies.comparison.tables": ["experiments.comparison.tables"],
    "studies.comparison.tasks": ["experiments.comparison.tasks"],
    "studies.comparison.tuning": ["experiments.comparison.tuning"],
    "studies.local": ["experiments.workers.local"],
    "studies.plan": ["experiments.study.plan"],
    "studies.task": ["experiments.study.task"],
    "studies.work": ["experiments.workers.work"],
    "training.all_samples": ["grading.all_samples"],
    "training.array_cache": ["training.inputs.array_cache"],
    "training.augment": ["training.inputs.augment"],
    "training.backbone_names": [
        "backbones.custom",
        "backbones",
        "backbones.pretrained",
        "backbones.timm",
        "retired.backbones",
    ],
    "training.backbones": ["backbones.timm", "backbones.network", "backbones", "retired.backbones"],
    "training.calibrating": ["grading.calibrating"],
    "training.defaults": ["training.inputs.images", "retired.backbones"],
    "training.encoders": ["backbones.transformers", "training.inputs.tokens"],
    "training.feeds": ["training.inputs.feeds"],
    "training.grouping": ["training.stack.grouping"],
    "training.importance": ["grading.importance"],
    "training.kinds.images": ["training.inputs.images"],
    "training.kinds.tensors": ["training.inputs.tensors"],
    "training.kinds.text": ["training.inputs.text", "backbones.encoder", "data.previews"],
    "training.kinds.vectors": ["training.inputs.vectors"],
    "training.learner": ["training.learner"],
    "training.loop": ["retired.trainer"],
    "training.needs": ["training.footprint"],
    "training.onnx_export": ["grading.onnx_export"],
    "training.plans": ["training.fit"],
    "training.plugins": ["grading.plugins"],
    "training.prediction": ["grading.prediction", "grading.loading"],
    "training.runner": ["training.runner"],
    "training.stack.networks": ["training.stack.networks"],
    "training.stack.step": ["training.stack.optimizer"],
    "viewer.guests": ["viewer.new_samples"],
    "viewer.lesson.steps": ["retired.lesson"],
    "viewer.palette": ["viewer.palette"],
    "viewer.notebook": ["notebook"],
}
# The present spelling of a name that such a module had.
RENAMED = {
    "OWN_BACKBONES": "BUILTIN_BACKBONES",
    "is_own": "is_custom",
    "own_backbone": "custom_reference",
    "StackedMlps": "StackedNetworks",
    "Fit": "Fitter",
    "Given": "Reference",
    "Brief": "ComparisonPlan",
    "Entrance": "Preprocessing",
    "Pace": "RateAndDecay",
    "Descent": "StackedOptimizer",
    "MAX_GUESTS": "MAX_NEW_SAMPLES",
    "GUEST_PART": "NEW_PART",
    "view_with_guests": "view_with_new_samples",
    "sandbox_palettes": "playground_palettes",
    "stack_room": "stack_memory",
}
# By function, an argument's old name and its present one.
RENAMED_ARGUMENTS = {
    "take_task": ("brief", "comparison"),
    "view_with_new_samples": ("guests", "new_samples"),
    "write_tables": ("brief", "comparison"),
}


def _taking_old_keyword(function: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{new if key == old else key: value for key, value in keywords.items()})

    return call


def _former_name(module: ModuleType, homes: Sequence[str], name: str) -> Any:
    # `from package import submodule` asks for the attribute first, perhaps while the homes are half loaded.
    is_submodule = "__path__" in vars(module) and PathFinder.find_spec(name, module.__path__)
    for home in () if name.startswith("__") or is_submodule else homes:
        names = vars(import_module(f"{__package__}.{home}"))
        for spelling in (name, RENAMED.get(name)):
            if spelling in names:
                return names[spelling]
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")


class _Loader:
    """Loads a module as `present` does, or its successor if it is gone, and lets it answer to its former names."""

    def __init__(self, homes: Sequence[str], present: Any) -> None:
        self._homes, self._present = homes, present

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._present:
            assert module.__spec__
            module.__loader__ = module.__spec__.loader = self._present
            self._present.exec_module(module)
        else:
            # The very same object, so that what a program sets on one is set on the other.
            old_name, module = module.__name__, import_module(f"{__package__}.{self._homes[0]}")
            sys.modules[old_name] = module
            for name in vars(module).keys() & RENAMED_ARGUMENTS.keys():
                vars(module)[name] = _taking_old_keyword(vars(module)[name], *RENAMED_ARGUMENTS[name])
        vars(module)["__getattr__"] = partial(_former_name, module, self._homes)


class MovedModules:
    """A finder for `sys.meta_path`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != __package__ or not any(f"{old}.".startswith(f"{module}.") for old in MOVED):
            return None
        spec = PathFinder.find_spec(name, path)
        if module not in MOVED:
            # A package that is gone holds nothing but its moved modules.
            return spec or ModuleSpec(name, None, is_package=True)
        loader: Any = _Loader(MOVED[module], spec and spec.loader)
        spec = spec if spec and spec.loader else ModuleSpec(name, None)
        spec.loader = loader
        return spec
