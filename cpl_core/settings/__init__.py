"""The options, each described once. The command line, study files and the Train page are made from these models."""

from cpl_core.settings.data import DEFAULT_FOLDS, PATH_FIELDS, DataSpec
from cpl_core.settings.request import STACK_HELP, Device, Seed, TrainingRequest
from cpl_core.settings.strict import Strict
from cpl_core.settings.training import (
    CROPPING,
    DEFAULT_EPOCHS,
    HARDSHIPS,
    LEAST_STEPS,
    TRACKED_HELD_OUT,
    TRACKED_TRAINING,
    USUAL_TRACKED,
    MethodOptions,
    Settings,
    named_values,
)

__all__ = [
    "CROPPING",
    "DEFAULT_EPOCHS",
    "DEFAULT_FOLDS",
    "HARDSHIPS",
    "LEAST_STEPS",
    "PATH_FIELDS",
    "STACK_HELP",
    "TRACKED_HELD_OUT",
    "TRACKED_TRAINING",
    "USUAL_TRACKED",
    "DataSpec",
    "Device",
    "MethodOptions",
    "Seed",
    "Settings",
    "Strict",
    "TrainingRequest",
    "named_values",
]
