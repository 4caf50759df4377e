"""Prepares the inputs of a model from `cpl export RUN -o model.onnx`. It needs neither PyTorch nor CPL Explorer.

    session, about = open_model("model.onnx")
    probabilities, prediction, calibrated = session.run(None, table_input(frame, about))

`prediction` is an index into about["classes"]. A run trained with --with-columns takes a table's input beside its
images or text. Your own network on a Dataset takes a batch of its samples as "inputs".
"""

import json
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from PIL import Image, ImageOps

Metadata = dict[str, Any]
Inputs = dict[str, np.ndarray]


def open_model(file: str | Path) -> tuple[onnxruntime.InferenceSession, Metadata]:
    session = onnxruntime.InferenceSession(file)
    about = {name: json.loads(text) for name, text in session.get_modelmeta().custom_metadata_map.items()}
    return session, about


def _spelling(cell: object) -> str:
    """As cpl predict does, this takes 2.0 for 2, True for 1, and any letter case."""
    text = " ".join(str(cell).lower().split())
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text)


def _category_indices(cells: pd.Series, names: list[str], labels: dict[str, str]) -> pd.Series:
    places = {_spelling(name): place for place, name in enumerate(names)}
    # An SPSS or Stata file may give a category's code in place of its label.
    codes = {code: places.get(_spelling(label)) for code, label in labels.items()}
    known = codes | places | {name: place for place, name in enumerate(names)}
    words = cells.astype("str").str.strip().str.lower()
    return words.map(lambda word: known.get(word, known.get(_spelling(word))), "ignore")


def table_input(frame: pd.DataFrame, about: Metadata) -> Inputs:
    """(samples, columns). An array's columns are called x0, x1, …

    Give durations in seconds, and NaN for what is missing, also for the values that --missing named. about["percent"]
    has the number that 100% stands for. Where about["dtype"] is float64, as for timestamps, never pass through float32.
    """
    frame = frame[about["columns"]].copy()
    for column, names in about["categories"].items():
        frame[column] = _category_indices(frame[column], names, about["labels"].get(column, {}))
    return {"inputs": frame.astype(about["dtype"]).to_numpy()}


def _read_image(path: str | Path, size: tuple[int, int]) -> np.ndarray:
    with Image.open(path) as image:
        image.draft(None, (2 * max(size), 2 * max(size)))  # A large JPEG is decoded at a fraction of its size
        upright = ImageOps.exif_transpose(image).convert("RGB")
        return np.asarray(upright.resize(size, Image.Resampling.BILINEAR))


def image_input(paths: Iterable[str | Path], about: Metadata) -> Inputs:
    """(samples, 3, height, width), from 0 to 1. Some images need a step before this:

    - With about["centre_share"], cut out the central square that has this share of the shorter side. The answers then
      differ slightly from those of cpl predict.
    - With about["levels"], map those two values to 0 and 255. With about["windows_dicom"], first scale a DICOM file's
      window to between 0 and 65,535.
    - Put a transparent image on white.
    """
    pixels = np.stack([_read_image(path, about["size"]) for path in paths])
    return {"images": pixels.transpose(0, 3, 1, 2).astype(np.float32) / 255}


def text_input(texts: Iterable[str], about: Metadata) -> Inputs:
    """(samples, any length). Join several text columns as the lines of one text.

    If the encoder came from a folder of your own, about["tokenizer"] is only that folder's name, so put its path there.
    """
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(about["tokenizer"])
    texts = [unicodedata.normalize("NFC", about["text_prefix"] + text) for text in texts]
    tokens = tokenizer(texts, truncation=True, max_length=about["max_tokens"]).input_ids
    # Padded here, since some tokenizers have no token for it.
    mask = np.arange(max(map(len, tokens))) < np.array([[len(ids)] for ids in tokens])
    padded = np.zeros(mask.shape, np.int64)
    padded[mask] = np.concatenate(tokens)
    return {"input_ids": padded, "attention_mask": mask.astype(np.int64)}
