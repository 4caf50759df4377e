"""The one interface behind which each kind of input becomes what a network takes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cpl_core.backbones import backbone_of
from cpl_core.common.errors import UserError
from cpl_core.data.kinds import Kind
from cpl_core.data.samples import Samples
from cpl_core.runs.schema import RunInfo
from cpl_core.settings import Settings
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.backbones.base import Backbone
    from cpl_core.training.inputs.feeds import Feed


class InputPipeline(Kind):
    # The settings that only this kind reads.
    reads: tuple[str, ...] = ()

    def defaults(self, settings: Settings, inputs: Any) -> dict[str, object]:
        """For settings that are left open, where this kind has its own."""
        return {}

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        """The fields of `RunInfo` that say how inputs are prepared. `training` masks the samples that train."""
        raise NotImplementedError

    def recipe_notes(self, info: RunInfo) -> list[str]:
        return []

    def width(self, info: RunInfo) -> int | None:
        """The numbers in one prepared sample. None where only the built backbone knows."""
        return None

    def feed(
        self, inputs: Any, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        raise NotImplementedError


def frozen_part(info: RunInfo, settings: Settings) -> Any:
    """The very one that the run was trained on, or None. It has `activations`, as a backbone does."""
    backbone = backbone_of(settings, str(info.kind))
    if frozen := backbone.cut(settings).frozen:
        require_same_weights(info, backbone, settings)
    require_same_download(info, backbone, settings)
    return frozen and frozen(info)


def require_same_weights(info: RunInfo, backbone: "Backbone", settings: Settings) -> None:
    """A run stores no frozen model, so it needs the very one again."""
    if info.weights_digest and backbone.local_digest(settings) != info.weights_digest:
        raise UserError(
            f"This run needs {settings.weights or backbone.name} as it was in training, but that is gone or has "
            "changed. Restore it."
        )


def require_same_download(info: RunInfo, backbone: "Backbone", settings: Settings) -> None:
    """The same for a model on a hub, which must be loaded to tell."""
    if info.hub_digest and backbone.hub_digest(settings) != info.hub_digest:
        raise UserError(
            f"{backbone.name} has changed on its hub since this run was trained, so its grades would be wrong. "
            "Train again, or put the earlier version back in Hugging Face's cache and set HF_HUB_OFFLINE=1."
        )
