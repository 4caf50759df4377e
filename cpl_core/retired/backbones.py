"""Questions about a backbone's name, which its `Backbone` now answers."""

from collections.abc import Callable
from typing import Any

from cpl_core.backbones import backbone_of, checked_backbone
from cpl_core.backbones.custom import CustomBackbone
from cpl_core.backbones.timm import TimmModel
from cpl_core.errors import UserError
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs import base


def own_function(backbone: Any) -> Callable[[int], Any]:
    if code := backbone_of(Settings(backbone=backbone)).code:
        return code.load()
    raise UserError(f"There is no backbone {backbone!r}. Write your own as FILE.py:function.")


def own_body(backbone: Any, example: Any) -> tuple[Any, int]:
    settings = Settings(backbone=backbone)
    return CustomBackbone(str(backbone), backbone_of(settings).code).body(settings, example, True)


def choose_backbone(settings: Settings, on_images: bool) -> str:
    return str(checked_backbone(settings, "images" if on_images else "vectors").backbone)


def require_same_weights(info: RunInfo, name: str | None) -> None:
    base.require_same_weights(info, TimmModel(name or ""), Settings())
