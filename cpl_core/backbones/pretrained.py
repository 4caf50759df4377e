"""What timm's models and text encoders share: weights from a hub or a folder, which may be kept frozen."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from cpl_core.backbones.base import Backbone
from cpl_core.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

LOCAL = "local-dir:"


class PretrainedBackbone(Backbone):
    def __init__(self, name: str) -> None:
        self.name = name

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return ("freeze", "dropout", *["width"] * bool(self.cut(settings).learning.layers))

    def defaults(self, settings: Settings, samples: float, on_vectors: bool) -> dict[str, object]:
        frozen, learning = self.cut(settings)
        return (learning.defaults if frozen else super().defaults)(settings, samples, on_vectors)

    def local_digest(self, settings: Settings) -> str | None:
        return local_digest(settings.weights or self.name)


def require_hub(model: str) -> None:
    """Raises the client's error if a model must be downloaded and the hub is silent.

    Asked for the model itself, the client would wait six minutes for each file, without a word.
    """
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError

    model = model.partition("@")[0]
    files = ("config.json", "model.safetensors", "pytorch_model.bin")
    if not Path(model).exists() and not any(try_to_load_from_cache(model, file) for file in files):
        # Any answer will do. The download itself explains a refusal.
        with suppress(HfHubHTTPError):
            get_hf_file_metadata(hf_hub_url(model, files[0]), timeout=constants.HF_HUB_ETAG_TIMEOUT)


def tensors_digest(tensors: Iterable["Tensor"]) -> str:
    """Of their values alone, since a library may rename or reorder its layers."""
    each = sorted(hashlib.sha256(tensor.detach().float().numpy().tobytes()).digest() for tensor in tensors)
    return hashlib.sha256(b"".join(each)).hexdigest()[:16]


def placed(name: str, folder: Path = Path()) -> str:
    """A file or folder on this machine by its whole path. Any other name stays as it is."""
    path = folder / Path(name.removeprefix(LOCAL)).expanduser()
    return LOCAL * name.startswith(LOCAL) + str(path.resolve()) if os.path.exists(path) else name  # noqa: PTH110


def local_digest(name: str | None) -> str | None:
    """Of the file, or the folder's files, that `name` leads to. None for a name on a hub."""
    path = Path((name or "").removeprefix(LOCAL))
    if not path.is_absolute() or not path.exists():
        return None
    files = [path] if path.is_file() else sorted(filter(Path.is_file, path.glob("[!.]*")))
    return hashlib.sha256(
        "".join(_file_digest(file, file.stat().st_mtime_ns) for file in files).encode()
    ).hexdigest()[:16]


@cache
def _file_digest(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
