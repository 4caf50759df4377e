"""Batches of token ids, and a frozen encoder's embeddings of them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from cpl_core.backbones.activations import in_half
from cpl_core.backbones.transformers import PADDING, Encoder
from cpl_core.devices import exact_float32, to_device
from cpl_core.training.inputs.feeds import Feed
from cpl_core.watching import Watcher

_BATCH = 64
# Texts are embedded in the order of their length, within blocks of this many.
_BLOCK = 2048


class TokenFeed(Feed):
    """A batch is (B, L), as long as its longest text."""

    kind = "text"
    on_images, is_heavy, takes_half, sample_shape = False, True, True, (1,)

    def __init__(self, tokens: list[np.ndarray], device: torch.device) -> None:
        self.tokens, self.device = tokens, device

    def read(self, rows: np.ndarray, training: bool) -> Tensor:
        texts = [torch.from_numpy(self.tokens[row]).long() for row in rows]
        return to_device(nn.utils.rnn.pad_sequence(texts, True, PADDING), self.device)

    def descriptors(self, rows: np.ndarray) -> np.ndarray:
        """How rare a text's tokens are, since a vocabulary lists the common ones first; and how often one repeats."""
        texts = (self.tokens[row] for row in rows)
        return np.array(
            [
                [*np.quantile(np.log1p(ids), [0.3, 0.5, 0.7]), 3 * (1 - len(set(ids)) / len(ids))]
                for ids in texts
            ]
        )

    def evaluation_size(self) -> int:
        return _BATCH


def embeddings(
    name: str, encoder: Encoder, feed: TokenFeed, watcher: Watcher
) -> Iterator[dict[str, np.ndarray]]:
    """In blocks: the "output" in float32, and the layers, which are only drawn, in float16."""
    encoder, count = encoder.to(feed.device), len(feed.tokens)
    for start in range(0, count, _BLOCK):
        order = np.argsort([len(ids) for ids in feed.tokens[start : start + _BLOCK]], kind="stable")
        found: list[dict[str, Tensor]] = []
        for batch in feed.in_order(start + order):
            with torch.inference_mode(), exact_float32():
                output, layers = encoder.activations(batch)
                found.append({"output": output} | {name: in_half(layer) for name, layer in layers.items()})
            watcher.progress(f"Embeddings of {name}", start + min(len(order), _BATCH * len(found)), count)
        yield {
            key: torch.cat([own[key] for own in found]).cpu().numpy()[np.argsort(order)] for key in found[0]
        }
