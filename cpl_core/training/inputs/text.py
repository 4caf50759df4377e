"""Sentences, through a Hugging Face encoder: its cached embeddings, or the whole of it fine-tuned."""

from collections.abc import Iterator
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.kind import Kind, Preprocessing
from cpl_core.errors import UserError, counted
from cpl_core.runs.schema import RunInfo, SampleTexts, TextRecipe
from cpl_core.settings import DEFAULT_EPOCHS, Settings
from cpl_core.training.backbone_names import OWN_BACKBONES, is_own, local_digest, placed, require_same_weights
from cpl_core.training.inputs.array_cache import cached_rows
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SHOWN_CHARACTERS = 2000
_FINE_TUNING_EPOCHS = 3


class Inputs(Kind):
    name, title = "text", "text: a table with its text column, or a .txt file of one text a line"

    def digest(self, inputs: pd.Series) -> Iterator[bytes]:
        yield "\0".join(["text", *inputs]).encode(errors="replace")

    def notes(self, inputs: pd.Series) -> list[str]:
        repeats = int(inputs.duplicated().sum())
        return [
            f"Found {counted(repeats, 'repeated text')}. Copies across the split flatter the result."
        ] * bool(repeats)

    def preview(self, inputs: pd.Series, rows: np.ndarray, texts: SampleTexts) -> None:
        texts.columns, texts.is_prose = [str(inputs.name)], True
        texts.cells = [[text[:SHOWN_CHARACTERS]] for text in inputs.iloc[rows]]

    def examples(self, inputs: pd.Series, firsts: dict[str, int]) -> pd.DataFrame:
        return pd.DataFrame({"class": list(firsts), "text": inputs.iloc[list(firsts.values())].tolist()})

    def with_backbone(self, settings: Settings) -> Settings:
        if settings.backbone in OWN_BACKBONES or is_own(settings.backbone) or settings.weights:
            raise UserError(
                f"For text, --backbone names a Hugging Face encoder, such as {DEFAULT_ENCODER}, or its folder. "
                "--weights does not apply."
            )
        if not settings.pretrained:
            raise UserError("A text encoder needs its pretrained weights. Leave out --no-pretrained.")
        chosen = {"backbone": placed(settings.backbone or DEFAULT_ENCODER), "freeze": not settings.fine_tune}
        is_open = settings.epochs == DEFAULT_EPOCHS and settings.least_steps is None
        return settings.model_copy(
            update=chosen | ({"epochs": _FINE_TUNING_EPOCHS} if settings.fine_tune and is_open else {})
        )

    def defaults(self, settings: Settings, inputs: pd.Series) -> dict[str, object]:
        return {"lr": 1e-3, "dropout": 0.5} if settings.freeze else {"lr": 1e-4}

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        weights = local_digest(settings.backbone)
        return {"text": TextRecipe(column=str(samples.inputs.name)), "weights_digest": weights}

    def feed(
        self, inputs: pd.Series, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        from cpl_core.training.encoders import TokenFeed, embeddings, tokenise
        from cpl_core.training.inputs.feeds import VectorFeed

        name = str(settings.backbone)
        if settings.freeze:
            require_same_weights(info, name)
        tokens, limit = tokenise(name, inputs.tolist(), settings.max_tokens)
        if long := sum(len(one) == limit for one in tokens):
            watcher.note(
                f"{counted(long, 'text')} reach the limit of {limit} tokens, and what follows is not read. "
                "--max-tokens raises it, as far as the encoder allows."
            )
        feed = TokenFeed(tokens, device)
        if not settings.freeze:
            return feed
        key = (
            "embeddings-1",
            sha256(b"".join(self.digest(inputs))).hexdigest(),
            name,
            info.weights_digest,
            limit,
        )
        return VectorFeed(cached_rows(key, len(inputs), lambda: embeddings(name, feed, watcher)), device)

    def preprocessing(self, info: RunInfo, settings: Settings) -> Preprocessing:
        """What the encoder's tokenizer gives, each (B, L)."""
        import torch

        from cpl_core.training.encoders import PADDING, TokenFeed, frozen_encoder, tokenise
        from cpl_core.training.inputs.feeds import VectorFeed

        name, cpu = str(settings.backbone), torch.device("cpu")
        if settings.freeze:
            require_same_weights(info, name)
        frozen = frozen_encoder(name) if settings.freeze else None
        feed = VectorFeed(np.zeros((1, frozen.width)), cpu) if frozen else TokenFeed([], cpu)
        # With some padding, or the encoder would be traced without its mask.
        examples = {
            "input_ids": torch.ones(3, 4, dtype=torch.long),
            "attention_mask": torch.ones(3, 4).tril(1).long(),
        }
        about: dict[str, object] = {
            "tokenizer": name,
            "max_tokens": tokenise(name, [], settings.max_tokens)[1],
        }
        return Preprocessing(
            examples, lambda ids, mask: ids.masked_fill(mask == 0, PADDING), frozen, feed, about, True
        )
