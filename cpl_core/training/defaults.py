"""The settings that are chosen from the data and the backbone. docs/results.md says how they were tuned."""

import math
from pathlib import Path
from typing import Any

from cpl_core.data.dataset import Inputs
from cpl_core.data.kind import Kind, kind_named, kind_of
from cpl_core.errors import UserError
from cpl_core.settings import DEFAULT_EPOCHS, LEAST_STEPS, Settings
from cpl_core.training.backbone_names import OWN_BACKBONES, is_own, own_backbone
from cpl_core.training.inputs.images import image_recipe as image_recipe
from cpl_core.training.order import batch_shape

_USUAL_TRAINING_SHARE = 0.7


def _batch_size(n_samples: float) -> int:
    """64, but less where an epoch would have too few steps to learn, and more where it would have over a hundred."""
    wanted = max(min(64, n_samples / 24), n_samples / 150)
    return min(1024, max(16, 2 ** round(math.log2(wanted))))


def with_backbone(settings: Settings, kind: Kind) -> Settings:
    """With the backbone filled in and checked. Nothing is loaded."""
    settings = kind.with_backbone(settings.model_copy(update={"backbone": own_backbone(settings.backbone)}))
    is_published = settings.backbone not in OWN_BACKBONES and not is_own(settings.backbone)
    if is_own(settings.backbone) and settings.freeze:
        raise UserError("To keep layers of your own network fixed, call requires_grad_(False) on them.")
    if settings.fine_tune and not is_published:
        raise UserError("--fine-tune needs a pretrained model: add --text-column, or a timm --backbone.")
    if settings.weights and not (is_published and settings.pretrained):
        raise UserError("--weights are for a pretrained timm model. Name it with --backbone.")
    if settings.freeze and settings.backbone in OWN_BACKBONES:
        raise UserError(
            "--freeze needs a pretrained model. Add --backbone resnet18.a1_in1k, or another timm name."
        )
    return settings


def choose_backbone(settings: Settings, on_images: bool) -> str:
    return str(with_backbone(settings, kind_named("images" if on_images else "vectors")).backbone)


def resolve_settings(settings: Settings, inputs: Inputs) -> Settings:
    """The same settings with every open one filled in, and `least_steps` turned into epochs."""
    settings = with_backbone(settings, kind := kind_of(inputs))
    backbone = str(settings.backbone)
    # Each tracked image is a pass through the network at every snapshot.
    is_costly = backbone not in OWN_BACKBONES and not kind.gives_vectors(settings)
    chosen: dict[str, object] = {"tracked": 300 if is_costly else 1000}
    # From the size alone, so that every seed and fold gets the same settings.
    samples = (settings.train_size or 0) / _USUAL_TRAINING_SHARE or len(inputs)
    if is_mlp := kind.gives_vectors(settings) or backbone == "mlp":
        chosen |= {"batch_size": _batch_size(samples), "lr": 3e-3}
        chosen["dropout"] = 0.3 if settings.freeze else 0.1
    else:
        sturdy = backbone == "cnn" or "resnet" in backbone or is_own(backbone)
        chosen |= {"batch_size": 32, "lr": 1e-3 if sturdy else 1e-4, "dropout": 0.0}
    chosen |= kind.defaults(settings, inputs)
    chosen["least_steps"] = LEAST_STEPS if is_mlp and settings.epochs == DEFAULT_EPOCHS else 0
    filled = settings.model_copy(
        update={name: value for name, value in chosen.items() if getattr(settings, name) is None}
    )
    steps, _ = batch_shape(round(samples * _USUAL_TRAINING_SHARE), filled.batch_size or 1)
    epochs = max(filled.epochs, math.ceil((filled.least_steps or 0) / steps))
    return filled.model_copy(update={"epochs": epochs, "least_steps": 0})


def setting_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Python's keywords as fields of `Settings`."""
    fields = {name: str(value) if isinstance(value, Path) else value for name, value in options.items()}
    return fields | ({"backbone": own_backbone(fields["backbone"])} if "backbone" in fields else {})
