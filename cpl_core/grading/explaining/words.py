"""How far a text's grade moves when each word is left out."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from captum.attr import FeatureAblation
from torch import Tensor

from cpl_core.backbones.transformers import tokenise
from cpl_core.grading.explaining.expected_grade import ExpectedGrade, rounded
from cpl_core.runs.explanations import Explanation
from cpl_core.training.inputs.tokens import TokenFeed

# A Chinese or Japanese sign, a word with its accents and apostrophes, or punctuation.
_SIGNS, _MARKS = "\u3040-\u30ff\u3400-\u9fff", "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0e7f"
_LETTER = rf"(?:[^\W{_SIGNS}]|[{_MARKS}])"
_WORD = re.compile(rf"[{_SIGNS}]|{_LETTER}+(?:['’]{_LETTER}+)*|[^\w\s]+")
# In a long text, neighbouring words are left out together, so that about this many tokens pass through the model.
_TOKENS, _FEWEST_PHRASES = 6000, 12
# In characters. No usual token is longer.
_LONGEST_TOKEN = 32


def _shortest(is_enough: Callable[[int], bool], most: int) -> int:
    """The least length that is enough. One just above it may not be, since half a word has other tokens."""
    found = bisect_left(range(most), True, key=is_enough)
    return next(filter(is_enough, range(max(0, found - _LONGEST_TOKEN), found)), found)


def _read_part(text: str, tokens_of: Callable[[list[str]], list[np.ndarray]]) -> tuple[int, int]:
    """The start and the end of what gives all of a text's tokens. A tokenizer may cut off either side."""
    (whole,) = tokens_of([text])

    def is_whole(part: str) -> bool:
        return np.array_equal(tokens_of([part])[0], whole)

    end = _shortest(lambda length: is_whole(text[:length]), len(text))
    return end - _shortest(lambda length: is_whole(text[end - length : end]), end), end


def _explain_text(model: ExpectedGrade, text: str) -> Explanation:
    name, prefix, most = str(model.settings.backbone), model.settings.text_prefix, model.settings.max_tokens

    def tokens_of(texts: list[str]) -> list[np.ndarray]:
        return tokenise(name, [prefix + own for own in texts], most)[0]

    def grades_of(tokens: list[np.ndarray]) -> Tensor:
        batches = TokenFeed(tokens, torch.device("cpu")).in_order(np.arange(len(tokens)))
        return torch.cat([model(batch) for batch in batches])

    (whole,), limit = tokenise(name, [prefix + text], most)
    # The rest goes first, or it would move up into the room that a word leaves.
    start, end = _read_part(text, tokens_of) if len(whole) == limit else (0, len(text))
    words = list(_WORD.finditer(text))
    read = [place for place, word in enumerate(words) if word.start() < end and word.end() > start]
    count = len(read)
    phrases = np.arange(count) * min(count, max(_FEWEST_PHRASES, _TOKENS // len(whole))) // max(1, count)
    edges = np.clip([start, *(edge for place in read for edge in words[place].span()), end], start, end)
    # A gap, a word, a gap, and so on.
    pieces = [text[first:last] for first, last in pairwise(edges)]

    def with_words(kept: list[float]) -> str:
        return "".join(piece for place, piece in enumerate(pieces) if place % 2 == 0 or kept[place // 2])

    pushes = torch.zeros(len(words))
    if read:
        ablation = FeatureAblation(lambda kept: grades_of(tokens_of(list(map(with_words, kept.tolist())))))
        mask = torch.from_numpy(phrases)[None]
        found = ablation.attribute(torch.ones(1, count), feature_mask=mask, perturbations_per_eval=32)
        pushes[read] = found[0] / torch.from_numpy(np.bincount(phrases)[phrases])
    (grade,) = rounded(grades_of([whole]))
    return Explanation(grade=grade, inputs=[word[0] for word in words], pushes=rounded(pushes))


def explain_texts(model: ExpectedGrade, texts: pd.Series, rows: np.ndarray) -> Iterator[Explanation]:
    return (_explain_text(model, text) for text in texts.iloc[rows])
