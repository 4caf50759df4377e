"""A row's grade, shared out among its columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import torch
from captum.attr import FeatureAblation, ShapleyValueSampling
from torch import Tensor

from cpl_core.data.samples import WithColumns
from cpl_core.data.splits import TRAIN
from cpl_core.data.tables.cells import CellReader
from cpl_core.data.tables.encoding import ColumnCode, encode_columns
from cpl_core.grading.explaining.expected_grade import ExpectedGrade, Explainer, rounded
from cpl_core.runs.explanations import Explanation
from cpl_core.runs.reader import Run
from cpl_core.training.inputs import make_feed
from cpl_core.training.inputs.beside import paired
from cpl_core.watching import SILENT

# With more columns, each is only replaced by itself. Their pushes then need not add up to the grade.
MOST_SHARED = 200
# About so many passes through the model for a row, and so many values in one batch.
_PASSES, _BATCH_VALUES = 2000, 2**21
_ROWS = 256


def _average_cell(code: ColumnCode, tracked: pd.DataFrame) -> np.ndarray:
    """(width,): a number's mean, or each category's share among the tracked training samples."""
    if code.categories is None:
        return code.encode(pd.Series([code.mean]))[0]
    counts = code.encode(CellReader(tracked).categories(code.name)).sum(axis=0) if code.name in tracked else 0
    shares = np.full(code.width, 1e-3) + counts
    return shares / shares.sum()


def _average_row(run: Run) -> Tensor:
    tracked = run.tracked.texts.table()[run.tracked.parts == TRAIN]
    shares = run.info.vote.shares if run.info.vote else {}
    cells = [shares.get(code.name) or _average_cell(code, tracked) for code in run.info.codes]
    return torch.from_numpy(np.concatenate(cells, dtype=np.float32))[None]


def shared_out(
    model: ExpectedGrade, inputs: Tensor, average: Tensor, names: Sequence[str], owners: Tensor
) -> Iterator[Explanation]:
    """`owners` is shaped like `average`, and says to which of the names each value belongs."""
    together = max(1, min(len(names), _BATCH_VALUES // inputs.numel()))
    options = {"baselines": average, "feature_mask": owners, "perturbations_per_eval": together}
    # The same orders of columns for every row, so that a row's pushes do not depend on which others are asked for.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        if len(names) <= MOST_SHARED:
            orders = min(100, _PASSES // len(names))
            pushes = ShapleyValueSampling(model).attribute(inputs, n_samples=orders, **options)
        else:
            pushes = FeatureAblation(model).attribute(inputs, **options)
    firsts = np.unique(owners, return_index=True)[1]
    (start,), grades = rounded(model(average)), rounded(model(inputs))
    for grade, own in zip(grades, rounded(pushes.flatten(1)[:, firsts]), strict=True):
        yield Explanation(grade=grade, start=start, inputs=list(names), pushes=own)


def _owners(codes: Sequence[ColumnCode]) -> Tensor:
    """(1, width): the column that each of the network's inputs comes from."""
    return torch.arange(len(codes)).repeat_interleave(torch.tensor([code.width for code in codes]))[None]


def explain_rows(model: ExpectedGrade, table: pd.DataFrame, rows: np.ndarray) -> Iterator[Explanation]:
    codes, average = model.run.info.codes, _average_row(model.run)
    size = max(1, min(_ROWS, _BATCH_VALUES // average.numel()))
    for block in np.split(rows, range(size, len(rows), size)):
        inputs = torch.from_numpy(encode_columns(table.iloc[block], codes))
        yield from shared_out(model, inputs, average, [code.name for code in codes], _owners(codes))


def explain_beside(
    explain_main: Explainer, model: ExpectedGrade, inputs: WithColumns, rows: np.ndarray
) -> Iterator[Explanation]:
    """The words or the heat with a sample's columns as they are; and what each column adds over its average."""
    codes, device = model.run.info.codes, model.device
    feed = make_feed(inputs.main, model.run.info, device, SILENT)
    average, owners = _average_row(model.run).to(device), _owners(codes).to(device)
    for row in rows[:, None]:
        model.columns = torch.from_numpy(encode_columns(inputs.columns.iloc[row], codes)).to(device)
        (found,), (main,) = explain_main(model, inputs.main, row), feed.in_order(row)
        without = (torch.where(owners == place, average, model.columns) for place in range(len(codes)))
        whole, *others = (model.of_batch(paired(main, columns)) for columns in (model.columns, *without))
        pushes = rounded(whole - torch.cat(others))
        found.columns = {code.name: push for code, push in zip(codes, pushes, strict=True)}
        yield found
