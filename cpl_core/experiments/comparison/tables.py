"""The tables of a comparison, and each test sample's answer."""

import io
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, astuple
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.analysis.confidence.calibration import kept_rows
from cpl_core.analysis.scores.answers import SampleAnswers
from cpl_core.data.ratings import Truth
from cpl_core.experiments.comparison.entries import Entry, Result
from cpl_core.experiments.comparison.plan import ComparisonPlan
from cpl_core.exports.spreadsheets import csv_bytes, stored_csv_bytes
from cpl_core.methods.catalog import CONSTANT
from cpl_core.runs import comparison as folder
from cpl_core.runs.files import write_arrays, write_bytes
from cpl_core.runs.reader import UnreadableRun, read_arrays, reading
from cpl_core.runs.schema import ComparisonInfo


def write_tables(comparison: ComparisonPlan, results: Mapping[Entry, Result], info: ComparisonInfo) -> None:
    """The rows that the tables already hold stay, unless these results replace them. `info` gives their order."""
    scores, trials, predictions = [], [], []
    similarities = {name: method.similarity for name, method in comparison.networks.items()}
    for entry, result in results.items():
        keys, winner, dataset = asdict(entry), result.tried[0], comparison.dataset(entry)
        chosen = {"val_mae": winner.val_mae, "settings": json.dumps(winner.settings)}
        scores.append(keys | result.measures | chosen | {"similarity": similarities.get(entry.method)})
        for tried in result.tried if entry.method != CONSTANT or CONSTANT in similarities else ():
            reached = {"chosen": tried is winner, "val_mae": tried.val_mae, "inner_folds": tried.inner_folds}
            trials.append(keys | reached | tried.settings)
        classes, ids = np.array(dataset.classes), dataset.samples.ids.iloc[result.rows].astype("str")
        grades = {"label": classes[dataset.labels[result.rows]], "prediction": classes[result.predicted]}
        predictions.append(pd.DataFrame(keys | {"id": ids.to_numpy()} | grades))
    _add_ratings(comparison, results)
    _add_answers(comparison, results)
    _add_rows(comparison.out / folder.TRIALS, pd.DataFrame(trials), info)
    _add_rows(comparison.out / folder.PREDICTIONS, pd.concat(predictions, ignore_index=True), info)
    _add_rows(comparison.out / folder.SCORES, pd.DataFrame(scores), info)


def _answers(result: Result, truth: Truth, units: np.ndarray | None) -> SampleAnswers:
    """Of a few thousand test samples at most, among them all those whose probabilities were kept."""
    rows, kept = np.array(result.rows), result.out_of_fold
    p, with_p = (kept.test_p, kept.test_places) if kept else (None, np.zeros(0, int))
    units = rows if units is None else units[rows]
    every = SampleAnswers.of(rows, units, truth[rows], np.array(result.predicted), p, with_p)
    return every.only(np.union1d(with_p, kept_rows(np.arange(len(rows)))))


def _add_ratings(comparison: ComparisonPlan, entries: Iterable[Entry]) -> None:
    file, arrays = comparison.out / folder.RATINGS, dict[str, np.ndarray]()
    for entry in {(entry.data, entry.condition): entry for entry in entries}.values():
        if ratings := comparison.dataset(entry).ratings:
            has_own_grades = comparison.spec(entry) != comparison.specs[entry.data]
            condition = entry.condition if has_own_grades else folder.PLAIN
            arrays |= ratings.arrays(folder.ratings_prefix(entry.data, condition))
    if arrays:
        with suppress(UnreadableRun):
            arrays = read_arrays(file) | arrays
        write_arrays(file, arrays)


def _add_answers(comparison: ComparisonPlan, results: Mapping[Entry, Result]) -> None:
    held = dict[folder.Key, Mapping[str, np.ndarray]]()
    units = cache(lambda data, condition: comparison.first_fold(data, condition).units)
    # A damaged file is written anew.
    with suppress(UnreadableRun):
        held |= folder.read_answers(comparison.out)
    for entry, result in results.items():
        truth = comparison.dataset(entry).truth
        held[astuple(entry)] = _answers(result, truth, units(entry.data, entry.condition)).stored()
    write_bytes(comparison.out / folder.ANSWERS, folder.answers_bytes(held))


def _as_stored(content: bytes) -> pd.DataFrame:
    """Every cell as its text, so that a row that stays keeps each digit."""
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def _add_rows(file: Path, table: pd.DataFrame, info: ComparisonInfo) -> None:
    content = csv_bytes(table)
    if file.exists():
        new = _as_stored(content)
        with reading(file, "delete it and run each cpl compare of this folder again"):
            old = _as_stored(file.read_bytes())
            stays = ~old.set_index(folder.KEYS).index.isin(new.set_index(folder.KEYS).index)
        if stays.any():
            content = stored_csv_bytes(_in_order(pd.concat([old[stays], new], ignore_index=True), info))
    write_bytes(file, content)


def _in_order(table: pd.DataFrame, info: ComparisonInfo) -> pd.DataFrame:
    orders = {"data": [*info.data], "condition": [*info.conditions], "method": info.methods}

    def places(column: pd.Series) -> pd.Series:
        if column.name in ("repeat", "fold"):
            return column.astype(int)
        names = dict.fromkeys([*orders.get(str(column.name), ()), *column])
        return column.map({name: place for place, name in enumerate(names)})

    return table.sort_values(folder.KEYS, key=places, kind="stable")
