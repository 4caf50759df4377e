"""What is known of a backbone by its name. torch loads only where the name is timm's."""

from typing import Any

from cpl_core.errors import UserError

OWN_BACKBONES = ("mlp", "cnn")


def timm_config(name: str) -> dict[str, Any]:
    import timm

    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:
        config = None
    if config is None:
        raise UserError(
            f"There is no backbone {name!r}. Use mlp, cnn, or a timm name such as resnet18.a1_in1k."
        )
    return config.to_dict()
