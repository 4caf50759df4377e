"""What is known of a backbone by its name. torch loads only where the name is timm's."""

from contextlib import suppress
from functools import cache
from typing import Any

from cpl_core.errors import UserError

OWN_BACKBONES = ("mlp", "cnn")
# Models cut an image into patches, or halve it several times.
_MULTIPLES = (1, 4, 8, 14, 16, 32, 64, 96, 224)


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


def size_option(name: str, size: tuple[int, int]) -> dict[str, Any]:
    """What timm must be told to build a model of a fixed size for images of another (width, height)."""
    config = timm_config(name)
    is_other = config["fixed_input_size"] and size[::-1] != tuple(config["input_size"][1:])
    return {"img_size": size[::-1]} if is_other else {}


@cache
def accepted_size(name: str, wanted: tuple[int, int]) -> tuple[int, int]:
    """The (width, height) nearest to `wanted` that the model takes. It is tried on tensors with no memory."""
    import timm
    import torch

    if wanted[::-1] == tuple(timm_config(name)["input_size"][1:]):
        return wanted
    for multiple in _MULTIPLES:
        width, height = (multiple * max(1, round(side / multiple)) for side in wanted)
        # A model refuses a size with any kind of error. If it refuses all, building it says why.
        with suppress(Exception), torch.device("meta"), torch.no_grad(), torch.random.fork_rng(devices=[]):
            body = timm.create_model(name, num_classes=0, **size_option(name, (width, height)))
            body.eval()(torch.zeros(1, 3, height, width))
            return width, height
    return wanted
