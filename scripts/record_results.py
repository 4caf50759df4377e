"""Copies measured results into the lesson and the docs: python scripts/record_results.py DIR

DIR holds folders that `cpl study` wrote, named like their files in studies/measured. The figures of a study
that it lacks stay as they are.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from cpl_core import find_runs
from cpl_core.analysis import summaries, tables
from cpl_core.exports.numbers import results_table
from cpl_core.locations import APP

TITLES = {
    "wine": "Red wine",
    "bracol-frozen": "BRACOL, frozen",
    "retinamnist": "RetinaMNIST",
    "bracol-fine-tuned": "BRACOL, fine-tuned",
}
DOCS = APP.parent / "docs" / "results.md"
LESSON = APP / "lesson" / "measured.csv"


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype("str").to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main(folder: Path) -> None:
    text, before, frames = DOCS.read_text("utf-8"), pd.read_csv(LESSON), []
    for name, title in TITLES.items():
        if not (folder / name).is_dir():
            frames.append(before[before["data"] == title])
            continue
        runs, _ = find_runs(folder / name)
        frames.append(results_table(runs, None, "mae", "test").assign(data=title))
        (finished,) = summaries.by_data_set(runs).values()
        table = tables.readable_table(summaries.summarise(finished), summaries.DEFAULT_CONTROL)
        block = markdown(table.drop(columns=["n", "Class MAE"]))
        text = re.sub(rf"(?<=<!-- {name} -->\n)(\|.*\n)*", f"{block}\n", text)
    DOCS.write_text(text, "utf-8")
    pd.concat(frames)[before.columns].to_csv(LESSON, index=False, float_format="%.4f")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
