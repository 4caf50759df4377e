"""Hugging Face's text encoders as backbones. No code that comes with a model is ever run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cpl_core.errors import UserError, first_line
from cpl_core.settings import Settings
from cpl_core.training.backbones import Network
from cpl_core.training.devices import to_device
from cpl_core.training.inputs.feeds import Feed
from cpl_core.watching import Watcher

# Fills a batch's shorter texts, whatever token the encoder itself pads with.
PADDING = -1
_BATCH = 64
# Texts are embedded in the order of their length, within blocks of this many.
_BLOCK = 2048


@contextmanager
def _library(name: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError:
        raise UserError('Text needs the text extra. In the clone, run: pip install ".[text]"') from None
    transformers.logging.disable_progress_bar()
    try:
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
    return tokenizer, min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 10**6))


def tokenise(name: str, texts: list[str], most: int) -> tuple[list[np.ndarray], int]:
    """Each text's token ids, and the length at which they are cut."""
    tokenizer, limit = _tokenizer(name)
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
        with _library(name) as transformers:
            if fetch_weights:
                model = transformers.AutoModel.from_pretrained(name, **safely)
            else:
                config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
                model = transformers.AutoModel.from_config(config, **safely)
            self.model = model.get_encoder() if model.config.is_encoder_decoder else model
            self.all_layers, self._pad = all_layers, getattr(model.config, "pad_token_id", None) or 0
            with torch.no_grad():
                self.width = self.eval()(torch.ones(1, 2, dtype=torch.long)).shape[1]

    def forward(self, tokens: Tensor) -> Tensor:
        is_token = tokens != PADDING
        states = self.model(
            input_ids=tokens.masked_fill(~is_token, self._pad),
            attention_mask=is_token.long(),
            output_hidden_states=self.all_layers,
        )
        shares = (is_token / is_token.sum(dim=1, keepdim=True))[..., None]
        last = states.last_hidden_state
        if not self.all_layers:
            return (last * shares).sum(dim=1)
        layers = [one for one in states.hidden_states if one.shape == last.shape]
        return torch.stack([normalize((one * shares).sum(dim=1), dim=1) for one in layers]).mean(dim=0)


class TokenFeed(Feed):
    """A batch is (B, L), as long as its longest text."""

    on_images, is_heavy, takes_half, sample_shape = False, True, True, (1,)

    def __init__(self, tokens: list[np.ndarray], device: torch.device) -> None:
        self.tokens, self.device = tokens, device

    def batches(self, rows: np.ndarray, sizes: Sequence[int], augment: bool = False) -> Iterator[Tensor]:
        for batch in np.split(rows, np.cumsum(sizes)[:-1]):
            texts = [torch.from_numpy(self.tokens[row]).long() for row in batch]
            yield to_device(nn.utils.rnn.pad_sequence(texts, True, PADDING), self.device)

    def evaluation_size(self) -> int:
        return _BATCH

    def network(self, settings: Settings, fetch_weights: bool) -> Network:
        encoder = Encoder(str(settings.backbone), all_layers=False, fetch_weights=fetch_weights)
        body = nn.Sequential(encoder, nn.Dropout(settings.dropout or 0.0))
        return Network(body.train(), encoder.width, settings.dim)


def frozen_encoder(name: str) -> Encoder:
    with torch.random.fork_rng(devices=[]):
        return Encoder(name, all_layers=True).eval()


def embeddings(name: str, feed: TokenFeed, watcher: Watcher) -> Iterator[np.ndarray]:
    """Blocks of (n, width), in float32."""
    encoder, count = frozen_encoder(name).to(feed.device), len(feed.tokens)
    for start in range(0, count, _BLOCK):
        order = np.argsort([len(one) for one in feed.tokens[start : start + _BLOCK]], kind="stable")
        found: list[np.ndarray] = []
        for batch in feed.in_order(start + order):
            with torch.inference_mode():
                found.append(encoder(batch).cpu().numpy())
            watcher.progress(f"Embeddings of {name}", start + sum(map(len, found)), count)
        yield np.concatenate(found)[np.argsort(order)]
