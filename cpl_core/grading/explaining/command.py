"""What `cpl explain` does, and what the player asks for one sample."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.common.errors import explain as explain_error
from cpl_core.data.ratings import Ratings
from cpl_core.data.samples import Samples
from cpl_core.data.splits import TRAIN
from cpl_core.devices import isolated
from cpl_core.exports.explanations import Explained
from cpl_core.grading.data_again import plan_again
from cpl_core.grading.explaining import columns, heat, words
from cpl_core.grading.explaining.expected_grade import ExpectedGrade, Explainer
from cpl_core.grading.loading import load_model
from cpl_core.grading.plugins import Plugins
from cpl_core.grading.prediction import new_samples_for
from cpl_core.grading.stored_run import as_run, new_spec, require_model
from cpl_core.runs import schema
from cpl_core.runs.explanations import Explanation, add_explanations, read_explanations
from cpl_core.runs.files import write_bytes
from cpl_core.runs.layers import layers_bytes
from cpl_core.runs.previews import add_other_columns
from cpl_core.runs.reader import Run
from cpl_core.settings import DataSpec
from cpl_core.settings.keywords import require_known
from cpl_core.training.inputs import make_feed
from cpl_core.training.layers import record_layers
from cpl_core.training.plans import SeedPlan
from cpl_core.watching import SILENT, WARNING, Watcher

_EXPLAINERS: dict[str, Explainer] = {
    "vectors": columns.explain_rows,
    "images": heat.explain_images,
    "text": words.explain_texts,
    "tensors": heat.explain_tensors,
}
# Of a run's own samples, where each takes a second or so.
USUAL_MOST = 100
# Up to this many columns, all tracked rows take about as long as one.
_FEW_COLUMNS = 40


@dataclass
class Explaining:
    """One run's model and data, each loaded once it is needed. `data` is where that is now, if it has moved."""

    run: Run
    data: Any = None
    plugins: Plugins = ()
    device: str = "auto"

    @cached_property
    def _expected_grade(self) -> ExpectedGrade:
        return ExpectedGrade(self.run, self.plugins, self.device)

    @cached_property
    def plan(self) -> SeedPlan:
        return plan_again(self.run, self.data, self.plugins, "Explaining its own samples")

    def of(self, samples: Samples, rows: np.ndarray, watcher: Watcher = SILENT) -> list[Explanation]:
        expected_grade, found = self._expected_grade, []
        explainer = _EXPLAINERS[str(self.run.info.kind)]
        explainer = partial(columns.explain_beside, explainer) if self.run.info.beside else explainer
        with isolated(expected_grade.device, self.run.info.kind != "vectors"):
            for explanation in explainer(expected_grade, samples.all_inputs, rows):
                found.append(explanation)
                watcher.progress(f"Explaining {self.run.path.name}", len(found), len(rows))
        return found

    def worst_first(self, most: int | None) -> np.ndarray:
        """The rows of the tracked samples with the largest errors, those outside the training set first."""
        run, tracked = self.run, self.run.tracked
        best = run.arrays(run.progress.best or 0, ["p", "predicted"])
        # A flat P has its mean far from a right answer at either end, so the expected grade only breaks ties.
        grades = (best["p"] @ np.arange(len(run.info.classes)), best["predicted"].astype(int))
        errors = [Ratings.of(tracked.truth).errors(own).round(6) for own in grades]
        order = np.lexsort((*(-own for own in errors), tracked.parts == TRAIN))
        is_quick = 0 < len(run.info.columns or ()) <= columns.MOST_SHARED
        return tracked.rows[order[: most or (None if is_quick else USUAL_MOST)]]

    def store(self, rows: Sequence[int] | np.ndarray, watcher: Watcher = SILENT) -> Explained:
        """Of these tracked samples, by their rows in the data. Only those that the run lacks are worked out."""
        known, tracked = read_explanations(self.run.path), self.run.tracked
        if len(lacking := np.setdiff1d(rows, list(known))):
            found = self.of(self.plan.dataset.samples, lacking, watcher)
            added = dict(zip(lacking.tolist(), found, strict=True))
            known |= added
            try:
                add_explanations(self.run.path, added)
            except PermissionError as error:
                watcher.note(f"The explanations could not be kept with the run. {explain_error(error)}")
        places = np.flatnonzero(np.isin(tracked.rows, rows))
        ids = [tracked.texts.ids[place] for place in places]
        return Explained(ids, [known[row] for row in tracked.rows[places]])

    def answer(self, row: int, watcher: Watcher = SILENT) -> None:
        """What the player asks for: one tracked sample, with any others that cost no more."""
        is_quick = 0 < len(self.run.info.columns or ()) <= _FEW_COLUMNS
        self.store([row, *(self.worst_first(1000) if is_quick else ())], watcher)

    def complete(self, watcher: Watcher = SILENT) -> None:
        """Adds what a run of an earlier release lacks: its layers, and its table's other columns."""
        run = self.run
        if run.info.vote or (run.path / schema.LAYERS).exists():
            return
        plan = self.plan
        feed = make_feed(plan.dataset.samples.all_inputs, run.info, self._expected_grade.device, watcher)
        with isolated(feed.device, feed.is_heavy):
            model = load_model(run, feed, self.plugins)
            layers = record_layers(model, feed, plan.settings, run.tracked, run.info.columns)
        if add_other_columns(run.tracked, plan.dataset.samples):
            write_bytes(run.path / schema.SAMPLE_TEXTS, run.tracked.texts.model_dump_json().encode())
        write_bytes(run.path / schema.LAYERS, layers_bytes(layers))

    def complete_if_possible(self, given: Any, watcher: Watcher) -> None:
        """The samples that were `given` may be the run's own data, which has moved."""
        try:
            self.complete(watcher)
        except (UserError, OSError) as error:
            with suppress(UserError, OSError):
                if given is not None and self.data is None:
                    return Explaining(self.run, given, self.plugins, self.device).complete(watcher)
            watcher.note(f"The run has no layers yet. {explain_error(error)}")


def explain_run(
    work: Explaining, spec: DataSpec | None, most: int | None = None, watcher: Watcher = SILENT
) -> Explained:
    """Of the new samples that `spec` reads, or else of the run's own, which are also stored."""
    if most is not None and most < 1:
        raise UserError("--most must be 1 or more.")
    require_model(work.run)
    if spec is None:
        explained = work.store(rows := work.worst_first(most), watcher)
        if len(rows) < (count := len(work.run.tracked.rows)) and most is None:
            watcher.note(
                f"This explains the {len(rows)} worst graded of {count:,} tracked samples. --most sets that."
            )
    else:
        samples = new_samples_for(work.run, spec)
        for note in samples.notes:
            watcher.note(note)
        ids = samples.ids.astype("str").tolist()[:most]
        explained = Explained(ids, work.of(samples, np.arange(len(ids)), watcher), samples)
    work.complete_if_possible(spec and spec.source, watcher)
    return explained


def explain(
    run: str | Path | Run,
    on: Any = None,
    *,
    data: Any = None,
    most: int | None = None,
    device: str = "auto",
    plugin: Plugins = (),
    watcher: Watcher = WARNING,
    **options: Any,
) -> pd.DataFrame:
    """What pushed each sample's expected grade up or down, as `cpl explain` finds it.

    Args:
        run: A finished run, or its folder. One that lacks its layers gets them.
        on: New samples, as `predict` takes them. By default the run's own, whose explanations it then keeps.
        data: Its training data, if that has moved or was in memory.
        most: How many samples at most. Of a run's own images or texts, the 100 worst graded by default.
        device: As for `train`.
        plugin: The run's own classes and functions, or the files that hold them.
        watcher: It hears the notes and the progress.
        options: Fields of `DataSpec`, which say how to read `on`.

    Returns:
        A row for each sample and column, word or cell of its heat map: `id`, `input`, `push` and `grade`.

    Example:
        pushes = explain("runs/wine/hard-linear-seed0").pivot(index="id", columns="input", values="push")
    """
    run = as_run(run)
    require_known(explain, options, DataSpec)
    spec = None if on is None else new_spec(run, on, options)
    return explain_run(Explaining(run, data, plugin, device), spec, most, watcher).table()
