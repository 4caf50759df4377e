"""The networks between the inputs and the features: one file each, behind the interface in `base.py`."""

from importlib import import_module
from pathlib import Path
from typing import Any

from cpl_core.backbones.base import Backbone
from cpl_core.backbones.custom import CustomBackbone, custom_reference, is_custom
from cpl_core.backbones.encoder import DEFAULT_ENCODER, TextEncoder
from cpl_core.backbones.pretrained import placed
from cpl_core.backbones.timm import TimmModel
from cpl_core.common.errors import UserError
from cpl_core.own_code.loading import CodeReference, placed_reference
from cpl_core.settings import Settings

# By name, "module:Class" in this package.
BUILTIN_BACKBONES = {
    "mlp": "mlp:Mlp",
    "residual-mlp": "residual_mlp:ResidualMlp",
    "cnn": "cnn:Cnn",
}
_DEFAULTS = {"vectors": "mlp", "images": "cnn", "text": DEFAULT_ENCODER, "tensors": "mlp"}


def backbone_of(settings: Settings, kind: str = "vectors") -> Backbone:
    """The one place where a backbone's name is read. Any that is not ours is a hub's, for this kind of input."""
    asked = custom_reference(settings.backbone or _DEFAULTS[kind])
    if is_custom(asked):
        return CustomBackbone(str(asked), asked if isinstance(asked, CodeReference) else None)
    if asked in BUILTIN_BACKBONES:
        module, _, name = BUILTIN_BACKBONES[asked].partition(":")
        return getattr(import_module(f"{__name__}.{module}"), name)()
    return TextEncoder(asked) if kind == "text" else TimmModel(asked)


def checked_backbone(settings: Settings, kind: str) -> Settings:
    """With the backbone filled in. One that suits neither this kind nor the settings is an error."""
    backbone = backbone_of(settings, kind)
    if kind not in backbone.takes:
        raise UserError(
            f"For text, --backbone names a Hugging Face encoder, such as {DEFAULT_ENCODER}, or its folder."
            if kind == "text"
            else f"The backbone {backbone.name!r} needs images or text. For a table use mlp, or add --text-column, "
            "or --images and --image-column."
        )
    is_averaged = settings.readout is None or (settings.readout == "mean" and settings.freeze)
    if "stages" not in backbone.reads(settings) and not (is_averaged and settings.stages in (None, "last")):
        raise UserError(
            "--readout and --stages are for a frozen model on images. Add a timm --backbone, and --freeze."
        )
    return backbone.checked(settings.model_copy(update={"backbone": backbone.code or backbone.name}))


def quick_readout(settings: Settings) -> dict[str, Any]:
    """The default for work of many fits. Each takes about a hundred times as long on a frozen model's map."""
    return {"readout": "mean"} if settings.freeze and not (settings.readout or settings.stages) else {}


def placed_settings(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the backbone's and the weights' paths counted from `folder`."""
    return settings | {
        name: placed(placed_reference(value, folder), folder)
        for name in ("backbone", "weights")
        if isinstance(value := settings.get(name), str) and value not in BUILTIN_BACKBONES
    }
