"""Sentences, through a Hugging Face encoder: its cached embeddings, or the whole of it fine-tuned."""

import re
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cpl_core.backbones.encoder import MULTILINGUAL_ENCODER, TextEncoder
from cpl_core.common.errors import counted
from cpl_core.data.kinds import TextKind
from cpl_core.data.samples import Samples
from cpl_core.runs.schema import RunInfo, TextRecipe
from cpl_core.settings import Settings
from cpl_core.training.inputs.array_cache import cached_rows
from cpl_core.training.inputs.base import (
    InputPipeline,
    frozen_part,
    require_same_download,
    require_same_weights,
)
from cpl_core.watching import Watcher

if TYPE_CHECKING:
    import torch

    from cpl_core.training.inputs.feeds import Feed

_MOST_UNKNOWN = 0.1


class TextPipeline(TextKind, InputPipeline):
    reads = ("max_tokens", "text_prefix")

    def recipe(self, settings: Settings, samples: Samples, training: np.ndarray) -> dict[str, object]:
        return {"text": TextRecipe(column=str(samples.inputs.name))}

    def recipe_notes(self, info: RunInfo) -> list[str]:
        wants_prefix = re.search(r"\be5-", str(info.settings["backbone"])) and not info.settings.get(
            "text_prefix"
        )
        return ['The e5 encoders expect a prefix. Add --text-prefix "query: "'] * bool(wants_prefix)

    def feed(
        self, inputs: pd.Series, info: RunInfo, settings: Settings, device: "torch.device", watcher: Watcher
    ) -> "Feed":
        from cpl_core.backbones.transformers import tokenise, unknown_share
        from cpl_core.training.inputs.frozen_feeds import frozen_feed
        from cpl_core.training.inputs.tokens import TokenFeed, embeddings

        encoder = TextEncoder(name := str(settings.backbone))
        is_frozen = bool(encoder.cut(settings).frozen)
        (require_same_weights if is_frozen else require_same_download)(info, encoder, settings)
        tokens, limit = tokenise(name, (settings.text_prefix + inputs).tolist(), settings.max_tokens)
        if (unknown := unknown_share(name, tokens)) > _MOST_UNKNOWN:
            watcher.note(
                f"{name} does not know {unknown:.0%} of these texts' words or signs, and cannot tell those apart. "
                f"For other scripts and for emoji, train with --backbone {MULTILINGUAL_ENCODER}"
            )
        if long := sum(len(ids) == limit for ids in tokens):
            watcher.note(
                f"{counted(long, 'text')} reach the limit of {limit} tokens, and what follows is not read. "
                "--max-tokens raises it, as far as the encoder allows."
            )
        feed = TokenFeed(tokens, device)
        if not is_frozen:
            return feed
        texts = sha256(b"".join(sha256(ids.tobytes()).digest() for ids in tokens)).hexdigest()
        key = "embeddings-3", texts, name, info.weights_digest or info.hub_digest
        cached = cached_rows(
            key, len(inputs), lambda: embeddings(name, frozen_part(info, settings), feed, watcher)
        )
        return frozen_feed(cached, device)
