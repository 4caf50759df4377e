"""A Hugging Face text encoder, frozen or fine-tuned."""

from typing import TYPE_CHECKING, cast

from cpl_core.backbones.base import Cut
from cpl_core.backbones.mlp import Mlp
from cpl_core.backbones.pretrained import PretrainedBackbone, placed
from cpl_core.common.errors import UserError
from cpl_core.settings import DEFAULT_EPOCHS, Settings

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cpl_core.backbones.transformers import Encoder

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FINE_TUNING_EPOCHS = 3


class TextEncoder(PretrainedBackbone):
    takes = ("text",)

    def body(self, settings: Settings, example: "Tensor", fetch_weights: bool) -> tuple["nn.Module", int]:
        from torch import nn

        from cpl_core.backbones.transformers import Encoder

        encoder = Encoder(self.name, all_layers=False, fetch_weights=fetch_weights)
        return nn.Sequential(encoder, nn.Dropout(settings.dropout or 0.0)).train(), encoder.width

    def activations(self, body: "nn.Module", inputs: "Tensor") -> tuple["Tensor", dict[str, "Tensor"]]:
        return cast("Encoder", body.get_submodule("0")).activations(inputs)

    def cut(self, settings: Settings) -> Cut:
        return Cut(lambda info: self._frozen(), Mlp()) if settings.freeze else Cut(None, self)

    def _frozen(self) -> "nn.Module":
        from cpl_core.backbones.transformers import frozen_encoder

        return frozen_encoder(self.name)

    def reads(self, settings: Settings) -> tuple[str, ...]:
        return (*super().reads(settings), "fine_tune")

    def checked(self, settings: Settings) -> Settings:
        if settings.weights:
            raise UserError("--weights does not apply to text. Give --backbone an encoder's folder.")
        if not settings.pretrained:
            raise UserError("A text encoder needs its pretrained weights. Leave out --no-pretrained.")
        chosen: dict[str, object] = {"backbone": placed(self.name), "freeze": not settings.fine_tune}
        if settings.fine_tune and settings.epochs == DEFAULT_EPOCHS and settings.least_steps is None:
            chosen["epochs"] = _FINE_TUNING_EPOCHS
        return settings.model_copy(update=chosen)

    def defaults(self, settings: Settings, samples: float, on_vectors: bool) -> dict[str, object]:
        tuned = {"lr": 1e-3, "dropout": 0.5} if settings.freeze else {"lr": 1e-4}
        return super().defaults(settings, samples, on_vectors) | tuned

    def hub_digest(self, settings: Settings) -> str | None:
        from cpl_core.backbones.transformers import download_digest

        return (
            None if self.local_digest(settings) else download_digest(self.name, with_weights=settings.freeze)
        )
