"""How far a text's grade moves when each word is left out."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from captum.attr import FeatureAblation
from torch import Tensor

from cpl_core.backbones.transformers import tokenise
from cpl_core.grading.explaining.grader import Grader, rounded
from cpl_core.runs.explanations import Explanation
from cpl_core.training.inputs.tokens import TokenFeed

# A Chinese or Japanese sign, a word with its accents and apostrophes, or punctuation.
_SIGNS, _MARKS = "\u3040-\u30ff\u3400-\u9fff", "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0e7f"
_LETTER = rf"(?:[^\W{_SIGNS}]|[{_MARKS}])"
_WORD = re.compile(rf"[{_SIGNS}]|{_LETTER}+(?:['’]{_LETTER}+)*|[^\w\s]+")
# In a long text, neighbouring words are left out together, so that about this many tokens pass through the model.
_TOKENS, _FEWEST_PHRASES = 6000, 12


def _explain_text(grader: Grader, text: str) -> Explanation:
    def tokens_of(texts: list[str]) -> list[np.ndarray]:
        return tokenise(
            str(grader.settings.backbone),
            [grader.settings.text_prefix + own for own in texts],
            grader.settings.max_tokens,
        )[0]

    (whole,), words = tokens_of([text]), list(_WORD.finditer(text))
    # A word is at least one token, so what follows these is never read.
    read = min(len(words), grader.settings.max_tokens)
    gaps = _WORD.split(text)[: read + 1]
    phrases = np.arange(read) * min(read, max(_FEWEST_PHRASES, _TOKENS // len(whole))) // max(1, read)

    def grades(kept: Tensor) -> Tensor:
        texts = [
            "".join(gap + word[0] * int(keeps) for gap, word, keeps in zip(gaps, words, own, strict=False))
            for own in kept.tolist()
        ]
        feed = TokenFeed(tokens_of(texts), torch.device("cpu"))
        return torch.cat([grader(batch) for batch in feed.in_order(np.arange(len(texts)))])

    every, pushes = torch.ones(1, read), torch.zeros(len(words))
    if read:
        mask = torch.from_numpy(phrases)[None]
        found = FeatureAblation(grades).attribute(every, feature_mask=mask, perturbations_per_eval=32)
        pushes[:read] = found[0] / torch.from_numpy(np.bincount(phrases)[phrases])
    return Explanation(
        grade=rounded(grades(every))[0], inputs=[word[0] for word in words], pushes=rounded(pushes)
    )


def explain_texts(grader: Grader, texts: pd.Series, rows: np.ndarray) -> Iterator[Explanation]:
    return (_explain_text(grader, text) for text in texts.iloc[rows])
