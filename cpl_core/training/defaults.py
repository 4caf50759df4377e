"""The settings that are chosen from the data and the backbone. docs/results.md says how they were tuned."""

import math

import numpy as np

from cpl_core.data.dataset import Inputs
from cpl_core.data.images import Images
from cpl_core.data.levels import fit_levels
from cpl_core.errors import UserError
from cpl_core.runs.schema import CENTRE_SHARE, ImageRecipe
from cpl_core.settings import CROPPING, DEFAULT_EPOCHS, LEAST_STEPS, Settings
from cpl_core.training.backbone_names import OWN_BACKBONES, accepted_size, timm_config
from cpl_core.training.order import batch_shape

_USUAL_TRAINING_SHARE = 0.7


def _batch_size(n_samples: float) -> int:
    """64, but less where an epoch would have too few steps to learn, and more where it would have over a hundred."""
    wanted = max(min(64, n_samples / 24), n_samples / 150)
    return min(1024, max(16, 2 ** round(math.log2(wanted))))


def choose_backbone(settings: Settings, on_images: bool) -> str:
    backbone = settings.backbone or ("cnn" if on_images else "mlp")
    if backbone != "mlp" and not on_images:
        raise UserError(
            f"The backbone {backbone!r} needs images. For a table use mlp, or add --images and --image-column."
        )
    if settings.freeze and backbone in OWN_BACKBONES:
        raise UserError(
            "--freeze needs a pretrained model. Add --backbone resnet18.a1_in1k, or another timm name."
        )
    return backbone


def resolve_settings(settings: Settings, inputs: Inputs) -> Settings:
    """The same settings with every open one filled in, and `least_steps` turned into epochs."""
    backbone = choose_backbone(settings, isinstance(inputs, Images))
    # Each tracked image is a pass through the network at every snapshot.
    is_costly = backbone not in OWN_BACKBONES and not settings.freeze
    chosen: dict[str, object] = {"backbone": backbone, "tracked": 300 if is_costly else 1000}
    # From the size alone, so that every seed and fold gets the same settings.
    samples = (settings.train_size or 0) / _USUAL_TRAINING_SHARE or len(inputs)
    if is_mlp := settings.freeze or backbone == "mlp":
        chosen |= {"batch_size": _batch_size(samples), "lr": 3e-3}
        chosen["dropout"] = 0.3 if settings.freeze else 0.1
    else:
        sturdy = backbone == "cnn" or "resnet" in backbone
        chosen |= {"batch_size": 32, "lr": 1e-3 if sturdy else 1e-4, "dropout": 0.0}
    if isinstance(inputs, Images):
        native = max(8, round(math.sqrt(math.prod(inputs.size))))
        own_sizes = {"mlp": min(native, 32), "cnn": min(native, 64)}
        chosen["image_size"] = own_sizes.get(backbone) or timm_config(backbone)["input_size"][-1]
    chosen["least_steps"] = LEAST_STEPS if is_mlp and settings.epochs == DEFAULT_EPOCHS else 0
    filled = settings.model_copy(
        update={name: value for name, value in chosen.items() if getattr(settings, name) is None}
    )
    steps, _ = batch_shape(round(samples * _USUAL_TRAINING_SHARE), filled.batch_size or 1)
    epochs = max(filled.epochs, math.ceil((filled.least_steps or 0) / steps))
    return filled.model_copy(update={"epochs": epochs, "least_steps": 0})


def image_recipe(settings: Settings, images: Images, rows: np.ndarray | slice = slice(None)) -> ImageRecipe:
    """Images keep the data's usual proportions, unless the model or the crop needs a square.

    `rows` are those that train.
    """
    config = {} if settings.backbone in OWN_BACKBONES else timm_config(str(settings.backbone))
    side, fixed = settings.image_size or 0, config.get("fixed_input_size", False)
    stretch = math.sqrt(min(4.0, max(0.25, images.size[0] / images.size[1])))
    crops = settings.augment in CROPPING
    stored_size = input_size = (
        (side, side) if fixed or crops else (round(side * stretch), round(side / stretch))
    )
    if config:
        stored_size = input_size = accepted_size(str(settings.backbone), input_size)
    if crops:
        scale = input_size[0] / CENTRE_SHARE * max(stretch, 1 / stretch)
        stored_size = round(scale * stretch), round(scale / stretch)
    mean, std = config.get("mean", (0.5,) * 3), config.get("std", (0.25,) * 3)
    return ImageRecipe(
        stored_size=stored_size,
        input_size=input_size,
        mean=mean,
        std=std,
        keeps_proportions=crops,
        levels=fit_levels(images.ranges[rows]),
    )
