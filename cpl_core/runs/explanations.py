"""Why samples got their grades, as it is stored."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from cpl_core import __version__
from cpl_core.common.locations import DEMOS, cache_folder
from cpl_core.runs import schema
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import reading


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


# By a sample's row in the data. A new sample has a negative one, from -1.
Explanations = dict[int, Explanation]
_STORED = TypeAdapter(Explanations)


def explanation_files(folder: Path) -> list[Path]:
    """The demos may lie inside an installed package, so what is asked of them goes to a second file, in the cache."""
    files = [folder / schema.EXPLANATIONS]
    if (path := folder.resolve()).is_relative_to(DEMOS):
        files.append(
            cache_folder() / "demo-explanations" / __version__ / path.relative_to(DEMOS) / files[0].name
        )
    return files


def _read(file: Path) -> Explanations:
    if not file.exists():
        return {}
    with reading(file, "delete that file and run cpl explain"):
        try:
            return _STORED.validate_json(gzip.decompress(file.read_bytes()))
        except (EOFError, zlib.error) as error:
            raise ValueError from error


def read_explanations(folder: Path) -> Explanations:
    return {row: found for file in explanation_files(folder) for row, found in _read(file).items()}


def add_explanations(file: Path, added: Mapping[int, Explanation]) -> None:
    content = _STORED.dump_json(_read(file) | dict(added), exclude_defaults=True)
    write_bytes(file, gzip.compress(content, mtime=0))
