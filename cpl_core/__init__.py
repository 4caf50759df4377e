"""Constrained Proxies Learning: train ordinal classifiers and record how they arrange their classes.

The names below load on first use, so that viewing runs never imports torch.
"""

import sys
from importlib import import_module
from typing import Any

from cpl_core.moved import MovedModules

__version__ = "1.1.0"

sys.meta_path.insert(0, MovedModules)

_HOMES = {
    "CPLClassifier": "estimator",
    "DataSpec": "settings",
    "Layout": "methods.layouts",
    "METHODS": "methods.catalog",
    "Method": "methods.base",
    "Option": "methods.options",
    "ProxyMethod": "methods.proxy",
    "Recorder": "recorder",
    "Settings": "settings",
    "SoftMethod": "methods.proxy",
    "UserError": "errors",
    "audit": "experiments.audit",
    "calibrate": "grading.calibrating",
    "check_method": "methods.checking",
    "compare": "experiments.comparison.command",
    "create_method": "methods",
    "export_onnx": "grading.onnx_export",
    "find_runs": "runs.reader",
    "importance": "grading.importance",
    "open_run": "runs.reader",
    "predict": "grading.prediction",
    "show": "viewer.notebook",
    "train": "training.command",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
