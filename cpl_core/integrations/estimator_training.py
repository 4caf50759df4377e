"""Training the estimator's network to its last epoch, with or without a run to play."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError
from cpl_core.data.splits import PARTS
from cpl_core.integrations.recorder import Recorder
from cpl_core.runs.reader import Run
from cpl_core.training.learner import Learner
from cpl_core.training.loop import train
from cpl_core.training.observers import RunObserver
from cpl_core.training.schedule import snapshot_steps
from cpl_core.watching import WARNING


def train_whole(learner: Learner, *observers: RunObserver) -> None:
    train([learner], observers, WARNING.note)
    if learner.divergence:
        raise UserError(f"{learner.divergence} Try an lr below {learner.settings.lr:g}.")


def train_recorded(
    learner: Learner, path: Path, classes: Sequence[object], cells: pd.DataFrame, parts: np.ndarray
) -> Run:
    """`cells` has a row, and `parts`, (n,), an entry, for each of the learner's samples."""
    with Recorder(
        path,
        learner.labels,
        classes=classes,
        method=learner.judged.method,
        parts=np.array(PARTS)[parts].tolist(),
        ids=cells.index,
        cells=cells,
        seed=learner.seed,
    ) as recorder:
        # The estimator is its last epoch, whatever the samples that it holds back would choose.
        recorder.keeps_last = True
        train_whole(learner, _Recording(learner, recorder))
    return Run(path)


class _Recording(RunObserver):
    def __init__(self, learner: Learner, recorder: Recorder) -> None:
        self.learner, self._recorder = learner, recorder
        self.halts = snapshot_steps(
            learner.settings.epochs, learner.steps_per_epoch, learner.settings.snapshots
        )

    def look(self, epoch: float, losses: dict[str, float]) -> None:
        self._recorder.record(
            epoch, self.learner.outputs(np.arange(len(self.learner.labels))).features, loss=losses
        )


def free_folder(out: str | Path, method: str) -> Path:
    """A search fits many clones, perhaps at once, so each claims a folder of its own."""
    for number in count(1):
        with suppress(FileExistsError):
            (path := Path(out).expanduser() / f"{method}-fit{number}").mkdir(parents=True)
            break
    return path
