"""Constrained Proxies Learning: train ordinal classifiers and record how they arrange their classes.

The names below load on first use, so that viewing runs never imports torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cpl_core.common.version import __version__ as __version__

if TYPE_CHECKING:
    from cpl_core.common.errors import UserError as UserError
    from cpl_core.experiments.audit import audit as audit
    from cpl_core.experiments.comparison.command import compare as compare
    from cpl_core.grading.calibrating import calibrate as calibrate
    from cpl_core.grading.explaining.command import explain as explain
    from cpl_core.grading.importance import importance as importance
    from cpl_core.grading.onnx_export import export_onnx as export_onnx
    from cpl_core.grading.prediction import predict as predict
    from cpl_core.integrations.estimator import CPLClassifier as CPLClassifier
    from cpl_core.integrations.notebook import playground as playground
    from cpl_core.integrations.notebook import show as show
    from cpl_core.integrations.recorder import Recorder as Recorder
    from cpl_core.methods.base import Method as Method
    from cpl_core.methods.building import create_method as create_method
    from cpl_core.methods.catalog import METHODS as METHODS
    from cpl_core.methods.checking import check_method as check_method
    from cpl_core.methods.layouts import Layout as Layout
    from cpl_core.methods.options import Option as Option
    from cpl_core.methods.proxy import ProxyMethod as ProxyMethod
    from cpl_core.methods.proxy import SoftMethod as SoftMethod
    from cpl_core.runs.reader import find_runs as find_runs
    from cpl_core.runs.reader import open_run as open_run
    from cpl_core.settings import DataSpec as DataSpec
    from cpl_core.settings import Settings as Settings
    from cpl_core.training.command import train as train

_HOMES = {
    "CPLClassifier": "integrations.estimator",
    "DataSpec": "settings",
    "Layout": "methods.layouts",
    "METHODS": "methods.catalog",
    "Method": "methods.base",
    "Option": "methods.options",
    "ProxyMethod": "methods.proxy",
    "Recorder": "integrations.recorder",
    "Settings": "settings",
    "SoftMethod": "methods.proxy",
    "UserError": "common.errors",
    "audit": "experiments.audit",
    "calibrate": "grading.calibrating",
    "check_method": "methods.checking",
    "compare": "experiments.comparison.command",
    "create_method": "methods.building",
    "explain": "grading.explaining.command",
    "export_onnx": "grading.onnx_export",
    "find_runs": "runs.reader",
    "importance": "grading.importance",
    "open_run": "runs.reader",
    "playground": "integrations.notebook",
    "predict": "grading.prediction",
    "show": "integrations.notebook",
    "train": "training.command",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
