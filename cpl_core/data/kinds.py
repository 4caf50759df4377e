"""How tables, images, text and tensors differ as data. `training.inputs` adds how each becomes a network's input."""

import math
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.data.images.arrays import ImageArray
from cpl_core.data.images.sets import Images
from cpl_core.data.previews import SHOWN_COLUMNS, SHOWN_PROSE, SampleTexts, thumbnail_sheet
from cpl_core.data.tensors import Tensors, same_draws

# A tensor's thumbnail is cut from about this many values across, so that large samples are never all held at once.
_THUMBNAIL_VALUES = 128
_BLOCK_CELLS = 2**19


def _digests(contents: Iterable[bytes]) -> np.ndarray:
    return np.fromiter((blake2b(content, digest_size=8).digest() for content in contents), "S8").view("<u8")


def _row_bytes(table: pd.DataFrame) -> Iterator[bytes]:
    """A block at a time, since a word takes ten times the room once it is a Python string."""
    is_number, size = [kind.kind == "f" for kind in table.dtypes], _BLOCK_CELLS // table.shape[1] + 1
    for block in (table.iloc[start : start + size] for start in range(0, len(table), size)):
        numbers = np.nan_to_num(block.loc[:, is_number].to_numpy("<f4") + 0, nan=-np.inf)
        words = [column.fillna("").tolist() for _, column in block.loc[:, np.logical_not(is_number)].items()]
        for row, *rest in zip(numbers, *words, strict=True):
            yield row.tobytes() + "\0".join(rest).encode(errors="replace")


class Kind:
    """`inputs` are all the samples' inputs, whose type is `holder`."""

    name: str
    # What one sample is called, and all of them, as in "This run takes …".
    noun: str
    title: str
    holder: type

    def digest(self, inputs: Any) -> Iterator[bytes]:
        """All that training sees of them."""
        yield inputs.digest.encode()

    def row_digests(self, inputs: Any) -> np.ndarray:
        """(n,) in uint64, equal for equal samples."""
        raise NotImplementedError

    def joined(self, inputs: Any, others: Any) -> Any:
        """One set after the other, or None where they are not alike."""
        return inputs.followed_by(others)

    def preview(self, inputs: Any, rows: np.ndarray, texts: SampleTexts) -> bytes | None:
        """Fills in what the player shows of these rows, and returns any sheet of thumbnails."""
        raise NotImplementedError

    def examples(self, inputs: Any, firsts: dict[str, int]) -> pd.DataFrame | dict[str, np.ndarray]:
        """A few to look at before training. `firsts` holds a row of each class, by its name."""
        raise NotImplementedError


class VectorKind(Kind):
    """A frame's columns are floats, or text categories in lower case."""

    name, noun, holder, title = "vectors", "row", pd.DataFrame, "a table"

    def digest(self, inputs: pd.DataFrame) -> Iterator[bytes]:
        yield "\0".join(inputs.columns).casefold().encode()
        for _, column in inputs.items():
            if pd.api.types.is_float_dtype(column):
                yield np.nan_to_num(column.to_numpy("<f4"), nan=-np.inf).tobytes()
            else:
                yield "\0".join(column.fillna("").tolist()).encode()

    def row_digests(self, inputs: pd.DataFrame) -> np.ndarray:
        return _digests(_row_bytes(inputs))

    def joined(self, inputs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame | None:
        return pd.concat([inputs, others], ignore_index=True) if inputs.shape[1] == others.shape[1] else None

    def preview(self, inputs: pd.DataFrame, rows: np.ndarray, texts: SampleTexts) -> None:
        texts.add_columns(inputs.iloc[rows, :SHOWN_COLUMNS])

    def examples(self, inputs: pd.DataFrame, firsts: dict[str, int]) -> pd.DataFrame:
        return inputs.head(4).copy()


class ImageKind(Kind):
    name, noun, holder, title = "images", "image", Images, "images"

    def row_digests(self, inputs: Images) -> np.ndarray:
        return _digests(inputs.contents())

    def preview(self, inputs: Images, rows: np.ndarray, texts: SampleTexts) -> bytes:
        texts.tile, sheet = thumbnail_sheet(inputs, rows)
        return sheet

    def examples(self, inputs: Images, firsts: dict[str, int]) -> dict[str, np.ndarray]:
        shown, size = inputs.fitted(), (160, max(16, min(320, round(160 * inputs.size[1] / inputs.size[0]))))
        return {name: shown.pixels(row, size) for name, row in firsts.items()}


class TextKind(Kind):
    name, noun, holder = "text", "text", pd.Series
    title = "text: a table with its text column, or a .txt file of one text a line"

    def digest(self, inputs: pd.Series) -> Iterator[bytes]:
        yield "\0".join(["text", *inputs]).encode(errors="replace")

    def row_digests(self, inputs: pd.Series) -> np.ndarray:
        return _digests(text.encode(errors="replace") for text in inputs)

    def preview(self, inputs: pd.Series, rows: np.ndarray, texts: SampleTexts) -> None:
        texts.columns, texts.is_prose = [str(inputs.name)], True
        texts.cells = [[text[:SHOWN_PROSE]] for text in inputs.iloc[rows]]

    def examples(self, inputs: pd.Series, firsts: dict[str, int]) -> pd.DataFrame:
        return pd.DataFrame({"class": list(firsts), "text": inputs.iloc[list(firsts.values())].tolist()})


class TensorKind(Kind):
    name, noun, holder = "tensors", "sample", Tensors
    title = "tensors, which cpl_core.predict takes as an array or a Dataset"

    def row_digests(self, inputs: Tensors) -> np.ndarray:
        return inputs.sample_digests

    def joined(self, inputs: Tensors, others: Tensors) -> Tensors | None:
        return inputs.followed_by(others) if inputs.shape == others.shape else None

    def preview(self, inputs: Tensors, rows: np.ndarray, texts: SampleTexts) -> bytes | None:
        """As pictures, where they are shaped like some."""
        shape = inputs.shape
        if len(shape) != 2 and not (len(shape) == 3 and {shape[0], shape[2]} & {1, 3}):
            return None
        thinned = tuple(slice(None, None, math.ceil(side / _THUMBNAIL_VALUES)) for side in shape)
        with same_draws():
            images = ImageArray(np.stack([inputs[row][thinned].astype(np.float32) for row in rows]))
        texts.tile, sheet = thumbnail_sheet(images, np.arange(len(rows)))
        return sheet


KINDS = {kind.name: kind for kind in (VectorKind(), ImageKind(), TextKind(), TensorKind())}


def kind_of(inputs: object) -> Kind:
    return next(kind for kind in KINDS.values() if isinstance(inputs, kind.holder))
