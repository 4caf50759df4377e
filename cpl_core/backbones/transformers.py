"""Hugging Face's text encoders and their tokenizers, as torch modules. No code that comes with a model is ever run."""

import hashlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cpl_core.backbones.activations import thinned
from cpl_core.backbones.pretrained import require_hub, tensors_digest
from cpl_core.common.errors import UserError, first_line

# Fills a batch's shorter texts, whatever token the encoder itself pads with.
PADDING = -1
# Texts are tokenised this many at a time.
_BLOCK = 2048


@contextmanager
def _library(name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise UserError('Text needs the text extra. In the clone, run: pip install ".[text]"') from None
    transformers.logging.disable_progress_bar()
    try:
        require_hub(name)
        yield transformers
    except Exception as error:
        # The hub's client raises its own kinds of error, which change between versions.
        raise UserError(
            f"{name} could not be loaded as a text encoder: {first_line(error)} "
            "Check the name and the connection to huggingface.co, or give a model's folder."
        ) from error


@lru_cache(maxsize=2)
def _tokenizer(name: str) -> tuple[Any, int]:
    """With the most tokens that its model takes."""
    with _library(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Without its files, the library makes up one that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise UserError(
            f"{name} has no tokenizer, so every word would be unknown. Save that into the folder too, with "
            "tokenizer.save_pretrained."
        )
    # A model that takes any length, such as XLNet, says -1.
    limits = tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or -1
    return tokenizer, min([10**6, *(limit for limit in limits if limit > 0)])


def unknown_share(name: str, tokens: list[np.ndarray]) -> float:
    """The mean share of a text's own tokens that the encoder's vocabulary lacks."""
    tokenizer = _tokenizer(name)[0]
    added = tokenizer.num_special_tokens_to_add()
    return float(
        np.mean([(ids == tokenizer.unk_token_id).sum() / max(1, len(ids) - added) for ids in tokens])
    )


def tokenise(name: str, texts: list[str], most: int) -> tuple[list[np.ndarray], int]:
    """Each text's token ids, and the length at which they are cut."""
    tokenizer, limit = _tokenizer(name)
    # Some systems save an accent apart from its letter, and a tokenizer may then not know the word.
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    tokens = [
        np.array(ids or [0], np.int32)
        for start in range(0, len(texts), _BLOCK)
        for ids in tokenizer(
            texts[start : start + _BLOCK], truncation=True, max_length=min(most, limit)
        ).input_ids
    ]
    return tokens, min(most, limit)


class Encoder(nn.Module):
    """(B, L) token ids to (B, width): the mean over the tokens.

    Frozen, it averages that over all layers, since the last alone keeps the topic and loses much of the tone.
    """

    def __init__(self, name: str, all_layers: bool, fetch_weights: bool = True) -> None:
        super().__init__()
        safely = {"trust_remote_code": False, "dtype": torch.float32}
        drawn: set[str] = set()
        with _library(name) as transformers:
            if fetch_weights:
                model, found = transformers.AutoModel.from_pretrained(
                    name, output_loading_info=True, **safely
                )
                drawn = set(found["missing_keys"])
            else:
                config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
                model = transformers.AutoModel.from_config(config, **safely)
            # Those that the download holds. Any other, such as BERT's pooler, is drawn at random and never used.
            self.downloaded = [weight for key, weight in model.named_parameters() if key not in drawn]
            self.model = model.get_encoder() if model.config.is_encoder_decoder else model
            self.all_layers, self._pad = all_layers, getattr(model.config, "pad_token_id", None) or 0
            with torch.no_grad():
                self.width = self.eval()(torch.ones(1, 2, dtype=torch.long)).shape[1]

    def _means(self, tokens: Tensor, with_layers: bool) -> tuple[Tensor, list[Tensor]]:
        is_token = tokens != PADDING
        states = self.model(
            input_ids=tokens.masked_fill(~is_token, self._pad),
            attention_mask=is_token.long(),
            output_hidden_states=with_layers,
        )
        shares = (is_token / is_token.sum(dim=1, keepdim=True))[..., None]
        last = states.last_hidden_state
        layers = [
            (layer * shares).sum(dim=1) for layer in states.hidden_states or () if layer.shape == last.shape
        ]
        if self.all_layers:
            return torch.stack([normalize(layer, dim=1) for layer in layers]).mean(dim=0), layers
        return (last * shares).sum(dim=1), layers

    def forward(self, tokens: Tensor) -> Tensor:
        return self._means(tokens, self.all_layers)[0]

    def activations(self, tokens: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """The words' own embeddings stand for the input."""
        output, (embedded, *layers) = self._means(tokens, with_layers=True)
        named = {f"encoder layer {place}": layer for place, layer in enumerate(layers, start=1)}
        return output, {"input": embedded} | thinned(named)


def frozen_encoder(name: str) -> Encoder:
    with torch.random.fork_rng(devices=[]):
        return Encoder(name, all_layers=True).eval()


def download_digest(name: str, with_weights: bool) -> str:
    """Of its vocabulary, and perhaps its weights."""
    words = repr(sorted(_tokenizer(name)[0].get_vocab().items()))
    weights = tensors_digest(frozen_encoder(name).downloaded) if with_weights else ""
    return hashlib.sha256(f"{words}{weights}".encode(errors="replace")).hexdigest()[:16]
