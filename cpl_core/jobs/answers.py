"""The result of a prediction or an audit: the whole table, and its first samples in the form that the player shows."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cpl_core.analysis.snapshots import Outputs
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs.files import write_arrays, write_bytes
from cpl_core.runs.previews import describe_samples
from cpl_core.runs.reader import Run, read_arrays, read_tracked
from cpl_core.runs.schema import Tracked
from cpl_core.runs.writer import write_tracked
from cpl_core.viewer.new_samples import MAX_NEW_SAMPLES

if TYPE_CHECKING:
    from cpl_core.grading.prediction import Predictions

TABLE = "predictions.csv"
COVERAGE = "coverage.json"
DOUBTS = "doubts.safetensors"
_REASONS = "unfamiliar.json"
_STAMP = "run-stamp.txt"
_OUTPUTS = "outputs.safetensors"


def run_stamp(run: Run) -> str:
    """Differs for a run that has taken this one's folder."""
    return hashlib.sha256((run.info.model_dump_json() + run.progress.model_dump_json()).encode()).hexdigest()


def is_answer_of(folder: Path, run: Run) -> bool:
    return (folder / _STAMP).is_file() and (folder / _STAMP).read_text() == run_stamp(run)


def store_samples(folder: Path, run: Run, table: bytes, shown: Tracked, outputs: Outputs) -> None:
    """`outputs` are those of the `shown` samples."""
    write_bytes(folder / _STAMP, run_stamp(run).encode())
    write_bytes(folder / TABLE, table)
    write_arrays(folder / _OUTPUTS, asdict(outputs))
    write_tracked(folder, shown)


def store_answer(folder: Path, predictions: "Predictions", run: Run) -> None:
    samples, outputs = predictions.samples, predictions.outputs
    rows = np.arange(min(MAX_NEW_SAMPLES, len(outputs.p)))
    shown = describe_samples(rows, outputs.predicted, np.zeros_like(rows), samples.ids, samples.shown)
    if predictions.ranges:
        write_bytes(folder / COVERAGE, predictions.coverage().to_json(orient="split").encode())
    if marks := predictions.marks:
        reasons = [
            marks.reasons.get(row, "it is unlike the training data") * bool(marks.unfamiliar[row])
            for row in rows.tolist()
        ]
        write_bytes(folder / _REASONS, json.dumps(reasons).encode())
    first = Outputs(*(array[rows] for array in vars(outputs).values()))
    store_samples(folder, run, csv_bytes(predictions.table(familiarity=True)), shown, first)


def read_answer(folder: Path) -> tuple[Tracked, Outputs]:
    return read_tracked(folder), Outputs(**read_arrays(folder / _OUTPUTS))


def read_reasons(folder: Path) -> list[str]:
    """For each sample that is shown, why it is unfamiliar, or "". Empty where none was checked."""
    return json.loads(file.read_bytes()) if (file := folder / _REASONS).exists() else []
