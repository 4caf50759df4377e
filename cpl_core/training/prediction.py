"""A trained run applied to new rows or images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.analysis.snapshots import Outputs
from cpl_core.data.dataset import Samples
from cpl_core.data.unlabelled import read_new_samples
from cpl_core.errors import UserError
from cpl_core.runs import schema
from cpl_core.runs.reader import Run, open_run, read_arrays
from cpl_core.settings import DataSpec, Settings
from cpl_core.training.devices import choose_device, isolated
from cpl_core.training.inputs import make_feed
from cpl_core.training.model import Model
from cpl_core.watching import SILENT, Watcher


@dataclass
class Predictions:
    classes: list[str]
    samples: Samples
    outputs: Outputs

    def table(self) -> pd.DataFrame:
        """The columns id, prediction, and p_<class> for each class."""
        named = {
            "id": self.samples.ids.to_numpy(),
            "prediction": np.array(self.classes)[self.outputs.predicted],
        }
        return pd.DataFrame(
            named | {f"p_{name}": p for name, p in zip(self.classes, self.outputs.p.T, strict=True)}
        )


def apply_run(run: Run, spec: DataSpec, device: str = "auto", watcher: Watcher = SILENT) -> Predictions:
    """With the weights of the run's best epoch."""
    if not run.info.columns and not run.info.images:
        raise UserError(
            f"{run.path} was recorded from your own loop, so it holds no model. Predict with yours."
        )
    if run.progress.status == "running":
        raise UserError(
            f"{run.path} has not finished training. Run its cpl train command again to finish it."
        )
    chosen_device, weights = choose_device(device), read_arrays(run.path / schema.WEIGHTS)
    samples = read_new_samples(spec, run.info.columns, run.info.data.spec)
    for note in samples.notes:
        watcher.note(note)
    feed = make_feed(samples.inputs, run.info, chosen_device, watcher)
    with isolated(chosen_device, feed.on_images):
        settings, n_train = Settings(**run.info.settings), run.info.samples["train"]
        model = Model(run.info.method, len(run.info.classes), n_train, settings, feed, fetch_weights=False)
        model.load_weights(weights)
        return Predictions(run.info.classes, samples, model.outputs(feed, np.arange(len(samples.inputs))))


def predict(run: str | Path | Run, data: str | Path, *, device: str = "auto", **options: str) -> pd.DataFrame:
    """`cpl predict` from Python. `options` are fields of `DataSpec`, such as `images`."""
    spec = DataSpec.model_validate(
        {"source": str(data)} | {name: str(value) for name, value in options.items()}
    )
    return apply_run(run if isinstance(run, Run) else open_run(run), spec, device).table()
