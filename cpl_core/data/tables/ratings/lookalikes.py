"""Ratings that no option has named. As inputs they would hand the model its answer, so they are found and left out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed, quoted
from cpl_core.data.tables.giveaways import FLATTER
from cpl_core.data.tables.names import name_key
from cpl_core.data.tables.ratings.evidence import FEWEST_ROWS, Evidence
from cpl_core.data.tables.ratings.rows import find_sample_column, samples_of_rows, varying_share
from cpl_core.data.tables.roles import Roles
from cpl_core.data.tables.table import Table
from cpl_core.data.tables.telling_names import (
    CONSENSUS,
    GRADES,
    WHO_RATED,
    as_labels,
    named_like_raters,
    stem,
    words,
)

_MOST_ROWS, _MOST_COLUMNS = 1000, 100


def _series(names: Iterable[str]) -> list[list[str]]:
    by_stem = defaultdict(list)
    for name in names:
        by_stem[stem(name)].append(name)
    return [own for own in by_stem.values() if len(own) > 1]


@dataclass
class Lookalikes:
    """The columns that are to be no inputs, each row's sample where several rate one, and what to tell the user."""

    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    samples: np.ndarray | None = None

    def __bool__(self) -> bool:
        return bool(self.columns) or self.samples is not None


def _beside_ratings(seen: Evidence, raters: list[str], order: Sequence[str]) -> Lookalikes:
    summaries = [
        name
        for name in seen.cells.table
        if name not in raters and seen.sums_up_ratings(name, order, bool(CONSENSUS.fullmatch(words(name))))
    ]
    notes = {
        f"Left out {listed(summaries)}, which was made from the ratings and gives them away.": summaries,
        f"Left out {listed(raters)}, which looks like more ratings. To learn from it, add {as_labels(raters)}": raters,
    }
    return Lookalikes([*raters, *summaries], [note for note, columns in notes.items() if columns])


def _beside_a_label(seen: Evidence, label: str, graded: list[str], raters: list[str]) -> Lookalikes:
    raters = raters or next((own for own in (*_series(graded), graded) if seen.give_the_label(own)), [])
    if raters:
        everyone = as_labels(raters if seen.give_the_label(raters) else [label, *raters])
        said = f"Left out {listed(raters)}: as inputs, raters' columns would give the grade away."
        return Lookalikes(raters, [f"{said} To learn from every rater, use {everyone}"])
    names, grades = list(seen.cells.table), set(seen.votes.columns)
    by_grade = [name for name in names if {name_key(name), *words(name).split()[-1:]} & grades]
    if counts := next((own for own in (*_series(names), by_grade) if seen.count_the_label(own)), []):
        said = f"Left out {listed(counts)}: as inputs, counts of each grade would give the grade away."
        return Lookalikes(counts, [f"{said} To learn from them, use --counts {quoted(','.join(counts))}"])
    alike = [name for name in graded if len(grades) > 2 and 0.5 < seen.agreement(name) < 0.9]
    doubt = (
        f"The grade often equals {listed(alike)}. If that is another rater's, as an input it would {FLATTER}:"
    )
    return Lookalikes([], [f"{doubt} use {as_labels([label, *alike])}"] * bool(alike))


def _unnamed_ratings(
    table: Table, names: list[str], labels: list[str], entries: pd.DataFrame, order: Sequence[str]
) -> Lookalikes:
    """Those of the inputs `names` that hold ratings, or were made from them. `entries` are those of the `labels`."""
    stems = set(filter(GRADES.fullmatch, map(stem, labels)))
    by_name = named_like_raters([*labels, *names])
    named = [name for name in names if name in by_name or stem(name) in stems]
    rows = table.cells.index[np.random.default_rng(0).permutation(len(table.cells))[:_MOST_ROWS]]
    if len(rows) < FEWEST_ROWS or not (asked := names if len(names) <= _MOST_COLUMNS else named):
        return Lookalikes()
    seen = Evidence(table.reader.of(table.cells.loc[rows, asked]), entries[entries.index.isin(rows)])
    graded = [name for name in asked if seen.holds_grades(name)]
    raters = [name for name in graded if name in named]
    if len(labels) > 1 or "rater" in entries:
        return _beside_ratings(seen, raters, order)
    found = _beside_a_label(seen, labels[0], graded, raters)
    if len(found.columns) < len(names):
        return found
    # Nothing else is known of the samples, so the task may be to tell the grade from these.
    doubt = f"The inputs {listed(names)} look like raters' grades. If they are, they {FLATTER}."
    return Lookalikes([], [doubt])


def _unnamed_rows(table: Table, roles: Roles) -> Lookalikes:
    """Of a table that seems to have a row for each rating."""
    cells, names, main = table.reader, roles.names, roles.main
    raters = [name for name in names if WHO_RATED.fullmatch(words(name))]
    others = [name for name in names if name not in raters]
    sample = find_sample_column(
        cells, [*filter(None, [roles.id_column, roles.group]), *others], main or others
    )
    if not (sample or (raters and (main or others))):
        return Lookalikes()
    samples = samples_of_rows(table, [sample] if sample else main or others)
    varying = [name for name in (main or others) if sample and varying_share(cells, name, samples) > 0.5]
    # A rater's column under any name is the only one that tells a sample's rows apart.
    raters += varying if len(varying) == 1 and not main and not cells.holds_numbers(varying[0]) else []
    pairs = (pd.DataFrame({"sample": samples, "rater": cells.words(name)}) for name in raters)
    rater = next(
        (name for name, own in zip(raters, pairs, strict=True) if own.duplicated().mean() < 0.05), None
    )
    if samples.max() > 0.9 * len(samples) or not (rater or (sample and not varying and not main)):
        return Lookalikes()
    advice = f"use --rater {quoted(rater)}" if rater else "name the raters' column with --rater"
    advice += f" --id-column {quoted(sample)}" if rater and sample and sample not in main else ""
    note = (
        "The table seems to have a row for each rating. Each row counts as a sample, and those of one "
        f"{repr(sample) if sample else 'input'} stay together. To learn from them as ratings, {advice}"
    )
    if main:
        # Copies of a text or an image stay together anyway.
        return Lookalikes([], [note])
    columns = [name for name in (rater, sample) if name in names]
    return Lookalikes(columns, [note, *[f"Left out {listed(columns)}."] * bool(columns)], samples)


def find_lookalikes(
    table: Table, entries: pd.DataFrame, roles: Roles, order: Sequence[str], with_columns: bool
) -> Lookalikes:
    """`order` is that of the grades, where the user or the file gives one.

    On a plain table, `with_columns` says that there are none.
    """
    graded = roles.graded
    found = _unnamed_rows(table, roles) if graded.label else Lookalikes()
    if roles.has_columns:
        rest = [name for name in roles.names if name not in found.columns]
        more = _unnamed_ratings(table, rest, graded.grades, entries, order)
        found = Lookalikes(found.columns + more.columns, found.notes + more.notes, found.samples)
    elif graded.label and (raters := named_like_raters([graded.label, *roles.names])):
        found.notes.append(
            f"If {listed(raters)} are the grades of several raters, learn from all: use {as_labels(raters)}"
        )
    if roles.main:
        return found
    if with_columns and not found:
        raise UserError(
            "--with-columns adds the columns to text or images. Name those with --text-column or --image-column."
        )
    if found.columns:
        found.notes.append("If those columns are inputs after all, add --with-columns.")
    return Lookalikes() if with_columns else found
