"""What a run stores of why it grades as it does: each sample's explanation, and each column's importance."""

import gzip
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter

from cpl_core.common.locations import DEMOS, cache_folder
from cpl_core.common.version import __version__
from cpl_core.runs import schema
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import reading

Stored = TypeVar("Stored")


class Explanation(BaseModel):
    """What moved one sample's expected grade, the mean class under P. All is in grades, counted from 0."""

    grade: float
    # For a table, the expected grade of the average row, from which the pushes count.
    start: float | None = None
    # Columns or words, and how far each moves the grade.
    inputs: list[str] = []
    pushes: list[float] = []
    # For an image, the same for each cell of a grid over it, row by row; and a larger picture, as a data URL.
    heat: list[list[float]] = []
    picture: str = ""
    # How far each column beside a text or an image moves it.
    columns: dict[str, float] = {}


class Importance(BaseModel):
    """By how much the validation MAE rises when each column is shuffled: the mean and the deviation over shuffles."""

    columns: list[str]
    rises: list[float]
    deviations: list[float]


# By a sample's row in the data. A new sample has a negative one, from -1.
Explanations = dict[int, Explanation]
_EXPLANATIONS = TypeAdapter(Explanations)


def explanation_files(folder: Path, name: str = schema.EXPLANATIONS) -> list[Path]:
    """The demos may lie inside an installed package, so what is asked of them goes to a second file, in the cache."""
    if not (path := folder.resolve()).is_relative_to(DEMOS):
        return [folder / name]
    return [
        folder / name,
        cache_folder() / "demo-explanations" / __version__ / path.relative_to(DEMOS) / name,
    ]


def _read(files: list[Path], parse: Callable[[bytes], Stored], command: str) -> Iterator[Stored]:
    for file in filter(Path.exists, files):
        with reading(file, f"delete that file and run {command}"):
            yield parse(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())


def read_explanations(folder: Path) -> Explanations:
    stored = _read(explanation_files(folder), _EXPLANATIONS.validate_json, "cpl explain")
    return {row: found for part in stored for row, found in part.items()}


def add_explanations(folder: Path, added: Explanations) -> None:
    file = explanation_files(folder)[-1]
    held = next(_read([file], _EXPLANATIONS.validate_json, "cpl explain"), {})
    write_bytes(file, gzip.compress(_EXPLANATIONS.dump_json(held | added, exclude_defaults=True), mtime=0))


def read_importance(folder: Path) -> Importance | None:
    latest_first = explanation_files(folder, schema.IMPORTANCE)[::-1]
    return next(_read(latest_first, Importance.model_validate_json, "cpl importance"), None)


def write_importance(folder: Path, found: Importance) -> None:
    write_bytes(explanation_files(folder, schema.IMPORTANCE)[-1], found.model_dump_json().encode())
