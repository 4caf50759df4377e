"""The frozen part of an image model. It sees each image in V views: as it is, and then mirrored."""

import torch
from torch import Tensor, nn

from cpl_core.backbones.activations import in_half, pooled, stage_activations

# By --augment, the axes that each view mirrors.
_VIEWS: dict[str | None, list[list[int]]] = {"flip": [[], [3]], "flips": [[], [3], [2], [2, 3]]}


class FrozenImageModel(nn.Module):
    def __init__(self, model: nn.Module, augment: str | None) -> None:
        super().__init__()
        self.model = model
        self._views: list[list[int]] = _VIEWS.get(augment, [[]])

    def view(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """What is read of one view, and the stages on the way: by name, each (B, its width)."""
        raise NotImplementedError

    def joined(self, views: Tensor) -> Tensor:
        """From the (B, V, …) that is read of all views."""
        raise NotImplementedError

    def activations(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """What the learning part takes, and the stages of the images as they are."""
        outputs, stages = zip(
            *(self.view(images.flip(axes) if axes else images) for axes in self._views), strict=True
        )
        return self.joined(torch.stack(outputs, dim=1)), stages[0]

    def forward(self, images: Tensor) -> Tensor:
        return self.activations(images)[0].float()


class AveragedStages(FrozenImageModel):
    """(B, width): all stages side by side, or the last, each averaged over the image and over the views."""

    def __init__(
        self, model: nn.Module, augment: str | None, only_last: bool, channels_by_size: bool
    ) -> None:
        super().__init__(model, augment)
        self._only_last, self._channels_by_size = only_last, channels_by_size

    def view(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        output, stages = stage_activations(self.model, images, self._channels_by_size)
        return output if self._only_last else torch.cat(list(stages.values()), dim=1), stages

    def joined(self, views: Tensor) -> Tensor:
        return views.mean(dim=1)


class StageMap(FrozenImageModel):
    """(B, V, height, width, channels): one stage's map. `model` is timm's extractor of these stages."""

    def __init__(self, model: nn.Module, augment: str | None, names: list[str]) -> None:
        super().__init__(model, augment)
        self._names = names

    def view(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        is_last = getattr(self.model, "output_fmt", "NCHW") == "NHWC"
        maps = [stage if is_last else stage.permute(0, 2, 3, 1) for stage in self.model(images)]
        return maps[-1], {name: pooled(stage, -1) for name, stage in zip(self._names, maps, strict=True)}

    def joined(self, views: Tensor) -> Tensor:
        """Rounded as the cache stores it, so that an exported or explained model is the one that predicts."""
        return in_half(views)
