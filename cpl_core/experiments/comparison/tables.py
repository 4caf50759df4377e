"""The CSV files of a comparison."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from cpl_core.experiments.comparison.entries import Entry, Result
from cpl_core.experiments.comparison.tasks import ComparisonPlan
from cpl_core.experiments.study.task import dataset_of
from cpl_core.exports.spreadsheets import csv_bytes
from cpl_core.runs import comparison as folder
from cpl_core.runs.files import write_bytes


def write_tables(comparison: ComparisonPlan, results: Mapping[Entry, Result]) -> None:
    scores, trials, predictions = [], [], []
    similarities = {name: method.similarity for name, method in comparison.networks.items()}
    for entry, result in results.items():
        keys, winner, dataset = (
            asdict(entry),
            result.tried[0],
            dataset_of(comparison.specs[entry.data], comparison.study_id),
        )
        chosen = {"val_mae": winner.val_mae, "settings": json.dumps(winner.settings)}
        scores.append(keys | result.measures | chosen | {"similarity": similarities.get(entry.method)})
        trials += [
            keys
            | {"chosen": one is winner, "val_mae": one.val_mae, "inner_folds": one.inner_folds}
            | one.settings
            for one in result.tried
        ]
        classes, ids = (
            np.array(dataset.classes),
            dataset.samples.ids.iloc[result.rows].astype("str").to_numpy(),
        )
        answers = {
            "id": ids,
            "label": classes[dataset.labels[result.rows]],
            "prediction": classes[result.predicted],
        }
        predictions.append(pd.DataFrame(keys | answers))
    for name, table in (
        (folder.SCORES, pd.DataFrame(scores)),
        (folder.TRIALS, pd.DataFrame(trials)),
        (folder.PREDICTIONS, pd.concat(predictions, ignore_index=True)),
    ):
        write_bytes(comparison.out / name, csv_bytes(table))
