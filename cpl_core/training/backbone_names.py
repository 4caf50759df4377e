"""What is known of a backbone by its name. torch loads only where the name is timm's."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cpl_core.errors import UserError, first_line
from cpl_core.given import Given
from cpl_core.own_code import code_name, is_reference, load_reference, placed_reference, require_code_allowed
from cpl_core.runs.schema import RunInfo

_LOCAL = "local-dir:"
OWN_BACKBONES = ("mlp", "cnn")
# Models cut an image into patches, or halve it several times.
_MULTIPLES = (1, 4, 8, 14, 16, 32, 64, 96, 224)


def is_own(backbone: str | None) -> bool:
    """Whether it is a user's function, or as a run stores one: its name and two brackets."""
    return is_reference(backbone) or str(backbone).endswith("()")


def own_backbone(asked: Any) -> Any:
    """A function, or FILE.py:function, under the name that a run stores. Anything else stays, and nothing is loaded."""
    if hasattr(asked, "state_dict") and not isinstance(asked, type):
        raise UserError(
            "Each run builds its own network, so pass a function: backbone=lambda n_inputs: MyNet(n_inputs)"
        )
    if callable(asked):
        return Given(f"{code_name(asked)}()", asked)
    if is_reference(asked):
        return Given(f"{asked.rpartition(':')[2]}()", placed_reference(asked, Path.cwd()))
    return asked


def own_function(backbone: str | None) -> Callable[[int], Any]:
    if not isinstance(backbone, Given):
        raise UserError(f"There is no backbone {backbone!r}. Write your own as FILE.py:function.")
    require_code_allowed()
    return load_reference(backbone.value) if isinstance(backbone.value, str) else backbone.value


def placed(name: str, folder: Path = Path()) -> str:
    """A file or folder on this machine by its whole path. Any other name stays as it is."""
    path = folder / Path(name.removeprefix(_LOCAL)).expanduser()
    return _LOCAL * name.startswith(_LOCAL) + str(path.resolve()) if os.path.exists(path) else name  # noqa: PTH110


def placed_settings(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With the backbone's and the weights' paths counted from `folder`."""
    return settings | {
        name: placed(placed_reference(value, folder), folder)
        for name in ("backbone", "weights")
        if type(value := settings.get(name)) is str and value not in OWN_BACKBONES
    }


def local_digest(name: str | None) -> str | None:
    """Of the file, or the folder's files, that `name` leads to. None for a name on a hub."""
    path = Path((name or "").removeprefix(_LOCAL))
    if not path.is_absolute() or not path.exists():
        return None
    files = [path] if path.is_file() else sorted(one for one in path.glob("[!.]*") if one.is_file())
    return hashlib.sha256(
        "".join(_file_digest(one, one.stat().st_mtime_ns) for one in files).encode()
    ).hexdigest()[:16]


@cache
def _file_digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_same_weights(info: RunInfo, name: str | None) -> None:
    """A run stores no frozen model, so it needs the very one again."""
    if info.weights_digest and local_digest(name) != info.weights_digest:
        raise UserError(
            f"This run needs {name} as it was in training, but that is gone or has changed. Restore it."
        )


def timm_config(name: str) -> dict[str, Any]:
    import timm

    if name.startswith(("hf-hub:", "hf_hub:", _LOCAL)):
        return _published_config(name)
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:
        config = None
    if config is None and Path(name).suffix in (".safetensors", ".pth", ".pt", ".bin", ".ckpt"):
        raise UserError("A file of weights does not say its model. Write --backbone resnet18 --weights FILE.")
    if config is None:
        raise UserError(
            f"There is no backbone {name!r}. Use mlp, cnn, a timm name such as resnet18.a1_in1k, "
            "hf-hub:OWNER/MODEL, local-dir:FOLDER, or FILE.py:function."
        )
    return config.to_dict()


@cache
def _published_config(name: str) -> dict[str, Any]:
    import timm
    import torch

    try:
        with torch.device("meta"), torch.random.fork_rng(devices=[]):
            model: Any = timm.create_model(name)
    except Exception as error:
        # The hub's client raises its own kinds of error, which change between versions.
        raise UserError(
            f"{name} could not be loaded: {first_line(error)} It needs a config.json in timm's format."
        ) from error
    return timm.models.PretrainedCfg().to_dict() | model.pretrained_cfg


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
