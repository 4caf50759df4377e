"""The folder that `cpl compare` writes, and reading it. docs/reference/run-format.md describes its files."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from cpl_core.common.errors import UserError
from cpl_core.data.ratings import Ratings
from cpl_core.runs import schema
from cpl_core.runs.calibration import calibration_of
from cpl_core.runs.migrations import answers_from_predictions, upgraded_comparison
from cpl_core.runs.reader import COMPARE_AGAIN, Run, UnreadableRun, find_runs, is_run, is_winner, reading
from cpl_core.runs.schema import KEYS, ComparisonInfo, Key
from cpl_core.runs.swept_folders import Point, folder_name, swept_folders

INFO = schema.COMPARISON
SCORES = "scores.csv"
PREDICTIONS = "predictions.csv"
TRIALS = "trials.csv"
ANSWERS = "answers.npz"
RATINGS = "ratings.safetensors"
FIGURES = ("differences.png", "ranks.png", "map.png")
WRITTEN = (SCORES, PREDICTIONS, TRIALS, ANSWERS, RATINGS, *FIGURES)
# By key, arrays with an entry for each test sample.
StoredAnswers = Mapping[Key, Mapping[str, np.ndarray]]
# The condition in which no swept setting is changed.
PLAIN = "plain"


class Comparison:
    """`scores` has a row for each data set, condition, method, repeat and fold."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path / INFO, "compare again in another folder") as file:
            self.info = ComparisonInfo.model_validate(upgraded_comparison(json.loads(file.read_bytes())))
        if self.info.format > schema.COMPARISON_FORMAT:
            raise UnreadableRun(f"{path} was written by a later release. Upgrade cpl-explorer to open it.")

    def _table(self, name: str, texts: list[str]) -> pd.DataFrame:
        if not self.info.finished:
            raise UserError(f"The comparison in {self.path} has not finished. The same command resumes it.")
        with reading(self.path / name, COMPARE_AGAIN) as file:
            # Only an empty cell is missing: a method may be called Nan or None, and a data set True.
            names = dict.fromkeys(["data", "condition", "method", *texts], str)
            table = pd.read_csv(file, converters=names, keep_default_na=False, na_values=[""])
            # A name that a spreadsheet would run as a formula is stored after an apostrophe.
            bare = table["data"].str.removeprefix("'")
            table["data"] = table["data"].where(table["data"].isin(self.info.data), bare)
            return table[[*KEYS, *table.columns.drop(KEYS)]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._table(SCORES, [])

    def scores_in(self, condition: str, data: str | None = None) -> pd.DataFrame:
        scores = self.scores[self.scores["condition"] == condition]
        return scores if data is None else scores[scores["data"] == data]

    @property
    def predictions(self) -> pd.DataFrame:
        return self._table(PREDICTIONS, ["id", "label", "prediction"])

    def answers(self) -> StoredAnswers:
        """Where they were not stored, the predictions serve, unless the samples came in groups or with ratings."""
        stored = read_answers(self.path)
        with suppress(UnreadableRun):
            if len(stored) < len(self.scores) and not any(own.has_ratings for own in self.info.data.values()):
                calibrations = filter(None, map(calibration_of, find_runs(self.path)[0]))
                if all(own.fitted.groups is None for own in calibrations):
                    return answers_from_predictions(self.info, self.predictions) | dict(stored)
        return stored

    def ratings(self, data: str, condition: str = PLAIN) -> Ratings | None:
        """Of all its samples, where they have several. Only a condition with other grades has its own."""
        if data not in self.info.data or not self.info.data[data].has_ratings:
            return None
        with reading(self.path / RATINGS, COMPARE_AGAIN) as file:
            arrays = load_file(file)
            prefixes = ratings_prefix(data, condition), ratings_prefix(data, PLAIN)
            return [found for prefix in prefixes if (found := Ratings.stored(arrays, prefix))][0]  # noqa: RUF015

    def runs_folder(self, data: str, condition: str = PLAIN) -> Path:
        return runs_folder(self.path, data, condition, self.info.conditions)

    def runs(self, data: str, condition: str = PLAIN) -> list[Run]:
        """Each network's run with the settings that the first fold chose."""
        return list(filter(self.recorded, find_runs(self.runs_folder(data, condition))[0]))

    def best_folder(self, data: str | None = None) -> Path:
        """`best` for its first data set, and `best-NAME` for any other."""
        is_first = data in (None, next(iter(self.info.data), None))
        return self.path / ("best" if is_first else f"best-{folder_name(str(data))}")

    def best(self, data: str | None = None) -> Run | None:
        """The winner that was kept, which predicts like any run. None in a folder of release 1.1."""
        return Run(folder) if is_winner(folder := self.best_folder(data)) else None

    def recorded(self, run: Run) -> bool:
        """Whether this is one of its runs to play, and not one that was trained into its folder."""
        folder, names = run.path.parent, map(folder_name, (*self.info.data, *self.info.fingerprints))
        return (
            folder.parent == self.path / "runs"
            and run.path.name == f"{run.info.method}-seed{self.info.seed}"
            and any(f"{folder.name}+".startswith(f"{name}+") for name in names)
        )


def ratings_prefix(data: str, condition: str) -> str:
    return json.dumps([data, condition])


def answers_bytes(answers: StoredAnswers) -> bytes:
    """The folds lie one after another. `keys` names each as JSON, and `ends` says where it ends."""
    folds, content = list(answers.values()), io.BytesIO()
    arrays: dict[str, Any] = {"keys": [json.dumps(key) for key in answers]}
    arrays["ends"] = np.cumsum([len(own["rows"]) for own in folds])
    for name in folds[0]:
        joined = np.concatenate([own[name] for own in folds])
        arrays[name] = joined.astype(np.float16 if joined.dtype.kind == "f" else np.int32)
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def read_answers(folder: Path) -> StoredAnswers:
    if not (folder / ANSWERS).exists():
        return {}
    with reading(folder / ANSWERS, COMPARE_AGAIN) as file, np.load(file) as stored:
        arrays = dict(stored)
        keys, ends = arrays.pop("keys"), arrays.pop("ends")
        return {
            tuple(json.loads(key)): {name: own[start:end] for name, own in arrays.items()}
            for key, start, end in zip(keys, [0, *ends], ends, strict=False)
        }


def runs_folder(comparison: Path, data: str, condition: str, conditions: Mapping[str, Point]) -> Path:
    named = {
        name: (folder_name(data if name == PLAIN else f"{data}+{name}"), conditions.get(name, {}))
        for name in (condition, *conditions)
    }
    return swept_folders(comparison / "runs", list(named.values()))[0]


def is_comparison(folder: Path) -> bool:
    return (folder / INFO).is_file()


def comparison_folders(root: Path) -> Iterator[Path]:
    """Every comparison at or below `root`. Hidden folders, links and runs are not entered."""
    for folder, children, files in os.walk(root):
        shown = sorted(name for name in children if not name.startswith("."))
        children[:] = [] if is_run(Path(folder)) else shown
        if INFO in files:
            yield Path(folder)
