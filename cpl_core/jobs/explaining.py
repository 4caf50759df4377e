"""One sample's explanation, as the player asks for it. The worker keeps the last models and data loaded."""

from functools import lru_cache
from pathlib import Path

from cpl_core.common.errors import UserError
from cpl_core.data.samples import Samples
from cpl_core.grading.explaining.command import Explaining
from cpl_core.grading.prediction import new_samples_for
from cpl_core.jobs.answers import run_stamp
from cpl_core.jobs.auditing import present_data
from cpl_core.jobs.requests import ExplanationRequest
from cpl_core.runs.explanations import add_explanations
from cpl_core.runs.reader import Run, read_tracked
from cpl_core.watching import Watcher


@lru_cache(maxsize=2)
def _work_on(
    run: Path, stamp: str, plugins: tuple[str, ...], changed: tuple[int, ...], moved: str | None
) -> Explaining:
    return Explaining(Run(run), moved, plugins)


@lru_cache(maxsize=1)
def _new_samples(request_json: str) -> Samples:
    request = ExplanationRequest.model_validate_json(request_json)
    assert request.data is not None
    return new_samples_for(Run(Path(request.run)), request.data)


def explain_sample(request: ExplanationRequest, watcher: Watcher) -> None:
    changed = tuple(Path(file).stat().st_mtime_ns for file in request.plugins)
    work = _work_on(path := Path(request.run), run_stamp(Run(path)), request.plugins, changed, request.moved)
    if request.row >= 0 or request.answer is None:
        work.answer(request.row, watcher)
        return
    of_any_row = request.model_copy(update={"row": -1}).model_dump_json()
    samples = _new_samples(of_any_row) if request.data else present_data(work.run, request.moved)[1].samples
    shown, place = read_tracked(answer := Path(request.answer)), -1 - request.row
    if samples.ids.astype("str").iloc[shown.rows[place] :][:1].tolist() != [shown.texts.ids[place]]:
        raise UserError("These samples have changed since they were graded. Grade them again.")
    (found,) = work.of(samples, shown.rows[[place]], watcher)
    add_explanations(answer, {request.row: found})
