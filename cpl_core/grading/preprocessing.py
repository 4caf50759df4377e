"""All that comes before a run's learning part, as torch operators: for ONNX, and for explaining."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from cpl_core.backbones.transformers import PADDING, tokenise
from cpl_core.data.tables.encoding import CLIP, ColumnCode
from cpl_core.data.tensors import Tensors
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.schema import CENTRE_SHARE, RunInfo
from cpl_core.settings import Settings
from cpl_core.training.inputs.base import frozen_part
from cpl_core.training.inputs.beside import with_columns
from cpl_core.training.inputs.feeds import Feed, TensorFeed, VectorFeed
from cpl_core.training.inputs.frozen_feeds import frozen_feed
from cpl_core.training.inputs.image_feeds import ImageFeed
from cpl_core.training.inputs.tokens import TokenFeed

_NUMBER, _PIECE, _CATEGORY, _MISSING = range(4)
# How far rounding a cell to float32 may move one of the network's inputs.
_MOST_ROUNDING = 1e-4


@dataclass
class Preprocessing:
    """The front of an exported model. `prepare` takes batches like `examples`, and `frozen` what it gives."""

    examples: dict[str, Tensor]
    prepare: Callable[..., Tensor]
    frozen: nn.Module | None
    # One that the run's network can be built for. After a frozen part, `preprocessing_of` finds it.
    feed: Feed
    # What a user must know to prepare the input.
    about: dict[str, object]
    has_any_length: bool = False


def preprocessing_of(info: RunInfo, settings: Settings) -> Preprocessing:
    """Its feed has room for any columns beside the text or the images."""
    front = _FRONTS[str(info.kind)](info, settings)
    if front.frozen:
        output = front.frozen(front.prepare(*front.examples.values()))
        front.feed = frozen_feed({"output": output[:1].detach().numpy()}, output.device)
    if info.beside:
        front.feed = with_columns(front.feed, np.zeros((1, sum(code.width for code in info.beside))))
    return front


def of_columns(info: RunInfo, settings: Settings) -> Preprocessing:
    """(B, columns): raw numbers, a category's place in its list, and NaN for what is missing."""
    codes = info.codes
    # For each of the network's inputs: its column, its kind, and two numbers.
    plan = [(place, *step) for place, code in enumerate(codes) for step in _input_plan(code)]
    sources, kinds, starts, spans = (torch.tensor(np.array(own)) for own in zip(*plan, strict=True))
    means = torch.tensor([code.mean for code in codes], dtype=torch.float64)
    scales = torch.tensor([code.scale for code in codes], dtype=torch.float64)
    is_constant = torch.tensor([code.is_constant and code.categories is None for code in codes])
    has_one_category = torch.tensor([code.is_constant and code.categories is not None for code in codes])

    def prepare(cells: Tensor) -> Tensor:
        cells = cells.double().masked_fill(has_one_category, 0)
        standard = ((cells - means) / scales).clamp(-CLIP, CLIP).masked_fill(is_constant, 0)
        raw = cells.index_select(1, sources)
        values = standard.masked_fill(cells.isnan(), 0).index_select(1, sources)
        flags = torch.where(kinds == _CATEGORY, (raw == starts).double(), raw.isnan().double())
        numbers = torch.where(kinds == _PIECE, ((values - starts) / spans).clamp(0, 1), values)
        return torch.where(kinds >= _CATEGORY, flags, numbers).float()

    categories = {code.name: code.categories for code in codes if code.categories is not None}
    about: dict[str, object] = {"columns": [code.name for code in codes], "categories": categories}
    about["labels"] = {code.name: code.labels for code in codes if code.labels}
    about["percent"] = {code.name: code.percent for code in codes if code.percent}
    feed = VectorFeed(np.zeros((1, len(plan))), torch.device("cpu"))
    about["dtype"] = dtype = "float32" if all(map(_fits_float32, codes)) else "float64"
    examples = {"inputs": torch.from_numpy(np.zeros((3, len(codes)), dtype))}
    return Preprocessing(examples, prepare, None, feed, about)


def _fits_float32(code: ColumnCode) -> bool:
    """Whether its usual values differ within float32's seven digits. Timestamps and coordinates may not."""
    if code.categories is not None:
        return True
    deviations = np.append(np.linspace(-3, 3, 100), [(low + high) / 2 for low, high in pairwise(code.knots)])
    cells = pd.Series(code.mean + code.scale * deviations)
    return bool(np.abs(code.encode(cells) - code.encode(cells.astype(np.float32))).max() < _MOST_ROUNDING)


def _input_plan(code: ColumnCode) -> list[tuple[int, float, float]]:
    """In the order of `ColumnCode.encode`."""
    if code.categories is not None:
        return [(_CATEGORY, float(place), 1.0) for place in range(len(code.categories))]
    pieces = [(_PIECE, low, max(high - low, 1e-6)) for low, high in pairwise(code.knots)]
    return [(_NUMBER, 0.0, 1.0), *[(_MISSING, 0.0, 1.0)] * code.flags_missing, *pieces]


def _of_images(info: RunInfo, settings: Settings) -> Preprocessing:
    """(B, 3, height, width), from 0 to 1."""
    recipe = info.images
    assert recipe is not None
    pixels = np.zeros((1, *recipe.stored_size[::-1], 3), np.uint8)
    feed = ImageFeed(pixels, recipe, "none", torch.device("cpu"))
    about: dict[str, object] = {
        "size": recipe.input_size,
        "levels": recipe.levels,
        "windows_dicom": recipe.windows_dicom,
        "centre_share": None if recipe.stored_size == recipe.input_size else CENTRE_SHARE,
    }
    examples = {"images": torch.zeros(3, *feed.sample_shape)}
    return Preprocessing(
        examples, lambda images: (images - feed.mean) / feed.std, frozen_part(info, settings), feed, about
    )


def _of_text(info: RunInfo, settings: Settings) -> Preprocessing:
    """What the encoder's tokenizer gives, each (B, L)."""
    name, frozen = str(settings.backbone), frozen_part(info, settings)
    feed = TokenFeed([], torch.device("cpu"))
    # With some padding, or the encoder would be traced without its mask.
    examples = {
        "input_ids": torch.ones(3, 4, dtype=torch.long),
        "attention_mask": torch.ones(3, 4).tril(1).long(),
    }
    about: dict[str, object] = {
        "tokenizer": file_name(name),
        "text_prefix": settings.text_prefix,
        "max_tokens": tokenise(name, [], settings.max_tokens)[1],
    }
    return Preprocessing(
        examples, lambda ids, mask: ids.masked_fill(mask == 0, PADDING), frozen, feed, about, True
    )


def _of_tensors(info: RunInfo, settings: Settings) -> Preprocessing:
    assert info.tensors is not None
    zeros = np.zeros((3, *info.tensors.shape), info.tensors.dtype)
    feed = TensorFeed(Tensors(zeros.__getitem__, 1), torch.device("cpu"))
    return Preprocessing({"inputs": torch.from_numpy(zeros)}, lambda inputs: inputs, None, feed, {})


_FRONTS = {"vectors": of_columns, "images": _of_images, "text": _of_text, "tensors": _of_tensors}
