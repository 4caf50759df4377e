"""New samples through a run, as the Predict page asks for it."""

from functools import lru_cache
from pathlib import Path

from cpl_core.analysis.familiarity.summary import Familiar
from cpl_core.common.errors import UserError
from cpl_core.grading.familiarity import familiar_of
from cpl_core.grading.prediction import apply_run
from cpl_core.jobs.answers import run_stamp, store_answer
from cpl_core.jobs.requests import PredictionRequest
from cpl_core.runs.reader import Run
from cpl_core.watching import Watcher


@lru_cache(maxsize=2)
def _summary(run: Path, stamp: str, plugins: tuple[str, ...], moved: str | None) -> Familiar:
    """A demo's is not stored, and takes its whole data to make."""
    return familiar_of(Run(run), moved, plugins)


def predict_samples(request: PredictionRequest, folder: Path, watcher: Watcher) -> None:
    run, summary = Run(Path(request.run)), None
    try:
        summary = _summary(run.path, run_stamp(run), request.plugins, request.moved)
    except UserError as error:
        watcher.note(f"Unfamiliar samples are not marked. {error}")
    predictions = apply_run(
        run,
        request.data,
        watcher=watcher,
        plugins=request.plugins,
        ranged=request.ranged,
        familiarity=summary or False,
    )
    if measures := predictions.measures():
        watcher.note(
            f"On the {measures['graded']:,} samples that have a grade, the accuracy is "
            f"{measures['accuracy']:.1%} and the MAE {measures['mae']:.3f}."
        )
    store_answer(folder, predictions, run)
