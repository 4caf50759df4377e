"""Which of a table's columns a run depends on, as it is stored."""

from pathlib import Path

from pydantic import BaseModel

from cpl_core.runs import schema
from cpl_core.runs.reader import reading


class Importance(BaseModel):
    """By how much the validation MAE rises when each column is shuffled: the mean and the deviation over shuffles."""

    columns: list[str]
    rises: list[float]
    deviations: list[float]


def read_importance(folder: Path) -> Importance | None:
    if not (file := folder / schema.IMPORTANCE).exists():
        return None
    with reading(file, "make it again with cpl importance"):
        return Importance.model_validate_json(file.read_bytes())
