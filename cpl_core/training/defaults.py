"""The settings that are chosen from the data and the backbone."""

import math
from pathlib import Path
from typing import Any

from cpl_core.backbones import backbone_of, checked_backbone
from cpl_core.backbones.base import Cut
from cpl_core.backbones.custom import custom_reference
from cpl_core.data.kinds import Kind
from cpl_core.data.samples import Inputs
from cpl_core.settings import DEFAULT_EPOCHS, Settings
from cpl_core.training.inputs import input_pipeline
from cpl_core.training.schedule import batch_shape

_USUAL_TRAINING_SHARE = 0.7
_USUAL_DECAY = 0.01


def with_backbone(settings: Settings, kind: Kind) -> Settings:
    """With the backbone filled in and checked. Nothing is loaded."""
    return checked_backbone(settings, kind.name)


def gives_vectors(kind: Kind, cut: Cut) -> bool:
    """Whether the learning part takes one vector a sample."""
    return kind.name == "vectors" or bool(cut.frozen and cut.learning.layers)


def resolve_settings(settings: Settings, inputs: Inputs) -> Settings:
    """The same settings with every open one filled in, and `least_steps` turned into epochs."""
    settings = with_backbone(settings, kind := input_pipeline(inputs))
    settings = (backbone := backbone_of(settings, kind.name)).with_cut(settings)
    # From the size alone, so that every seed and fold gets the same settings.
    samples = (settings.train_size or 0) / _USUAL_TRAINING_SHARE or len(inputs)
    chosen: dict[str, object] = {"weight_decay": _USUAL_DECAY}
    chosen |= backbone.defaults(settings, samples, gives_vectors(kind, backbone.cut(settings)))
    chosen |= kind.defaults(settings, inputs)
    if settings.epochs == DEFAULT_EPOCHS and settings.least_steps is None:
        settings = settings.model_copy(update={"epochs": chosen.get("epochs", DEFAULT_EPOCHS)})
    filled = settings.model_copy(
        update={name: value for name, value in chosen.items() if getattr(settings, name) is None}
    )
    steps, _ = batch_shape(round(samples * _USUAL_TRAINING_SHARE), filled.batch_size or 1)
    epochs = max(filled.epochs, math.ceil((filled.least_steps or 0) / steps))
    return filled.model_copy(update={"epochs": epochs, "least_steps": 0})


def setting_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Python's keywords as fields of `Settings`."""
    fields = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    return fields | ({"backbone": custom_reference(fields["backbone"])} if "backbone" in fields else {})
