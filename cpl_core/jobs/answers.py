"""A prediction job's result: the whole table, and its first samples in the form that the player shows."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cpl_core.analysis.snapshots import Outputs
from cpl_core.exports.guests import MAX_GUESTS
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs.files import write_arrays, write_bytes
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import read_arrays, read_tracked
from cpl_core.runs.schema import Tracked
from cpl_core.runs.writer import write_tracked

if TYPE_CHECKING:
    from cpl_core.training.prediction import Predictions

TABLE = "predictions.csv"
_OUTPUTS = "outputs.safetensors"


def store_answer(folder: Path, predictions: "Predictions") -> None:
    samples, outputs = predictions.samples, predictions.outputs
    rows = np.arange(min(MAX_GUESTS, len(outputs.p)))
    write_bytes(folder / TABLE, csv_bytes(predictions.table()))
    write_arrays(folder / _OUTPUTS, {name: array[rows] for name, array in asdict(outputs).items()})
    write_tracked(
        folder, describe_samples(rows, outputs.predicted, np.zeros_like(rows), samples.ids, samples.shown)
    )


def read_answer(folder: Path) -> tuple[Tracked, Outputs]:
    return read_tracked(folder), Outputs(**read_arrays(folder / _OUTPUTS))
