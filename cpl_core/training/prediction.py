"""A trained run applied to new rows or images."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.metrics import score
from cpl_core.analysis.snapshots import Outputs
from cpl_core.data.builtin import BUILTIN
from cpl_core.data.classes import known_classes
from cpl_core.data.dataset import Inputs, Samples
from cpl_core.data.in_memory import spec_fields
from cpl_core.data.table_files import frame_rows
from cpl_core.data.unlabelled import read_new_samples
from cpl_core.errors import UserError, counted, listed
from cpl_core.runs import schema
from cpl_core.runs.reader import Run, open_run, read_arrays
from cpl_core.settings import DataSpec
from cpl_core.training.devices import choose_device, isolated
from cpl_core.training.inputs import make_feed
from cpl_core.training.model import Model
from cpl_core.training.plugins import Plugins, method_of, settings_of
from cpl_core.watching import SILENT, Watcher


@dataclass
class Predictions:
    classes: list[str]
    samples: Samples
    outputs: Outputs
    # (n,): the true class, or -1, where the new samples came with grades.
    labels: np.ndarray | None = None

    def measures(self) -> dict[str, float | None]:
        """On the samples whose grade is one of the run's classes; `graded` counts them."""
        if self.labels is None or not (known := self.labels >= 0).any():
            return {}
        return {
            "graded": int(known.sum()),
            **score(self.labels[known], self.outputs.predicted[known], self.outputs.p[known]),
        }

    def table(self) -> pd.DataFrame:
        """The columns id, prediction, and p_<class> for each class."""
        named = {
            "id": self.samples.ids.to_numpy(),
            "prediction": np.array(self.classes)[self.outputs.predicted],
        }
        return pd.DataFrame(
            named | {f"p_{name}": p for name, p in zip(self.classes, self.outputs.p.T, strict=True)}
        )


def apply_run(
    run: Run, spec: DataSpec, device: str = "auto", watcher: Watcher = SILENT, plugins: Plugins = ()
) -> Predictions:
    """With the weights of the run's best epoch."""
    require_model(run)
    trained = trained_spec(run).model_dump(mode="json", exclude_defaults=True)
    samples = read_new_samples(spec, run.info.columns, trained, run.info.kind)
    labels = _true_classes(samples, run)
    for note in samples.notes:
        watcher.note(note)
    outputs = model_outputs(run, samples.inputs, device, watcher, plugins)
    if samples.cells is None:
        samples.inputs = samples.shown_with(run.info.levels)
    return Predictions(run.info.classes, samples, outputs, labels)


def require_model(run: Run) -> None:
    if not run.info.kind:
        raise UserError(
            f"{run.path} was recorded from your own loop, so it holds no model. Predict with yours."
        )
    if run.progress.status == "running":
        raise UserError(
            f"{run.path} has not finished training. Run its cpl train command again to finish it."
        )


def trained_spec(run: Run) -> DataSpec:
    """How the run's data was read, with paths that hold from any folder."""
    spec = DataSpec.model_validate(run.info.data.spec)
    return spec.placed_in(Path(run.info.data.base or "."), spec.source in BUILTIN)


def model_outputs(run: Run, inputs: Inputs, device: str, watcher: Watcher, plugins: Plugins = ()) -> Outputs:
    method, settings = method_of(run, plugins, watcher), settings_of(run, plugins, watcher)
    chosen_device, weights = choose_device(device), read_arrays(run.path / schema.WEIGHTS)
    feed = make_feed(inputs, run.info, chosen_device, watcher)
    with isolated(chosen_device, feed.is_heavy):
        n_train = run.info.samples["train"]
        model = Model(method, len(run.info.classes), n_train, settings, feed, fetch_weights=False)
        model.load_weights(weights)
        return model.outputs(feed, np.arange(len(inputs)))


def _true_classes(samples: Samples, run: Run) -> np.ndarray | None:
    if samples.grades is None:
        return None
    labels = known_classes(samples.grades, run.info.classes, run.info.data.spec.get("bins"))
    if len(strays := samples.grades[(labels < 0) & samples.grades.notna().to_numpy()]):
        samples.notes.append(
            f"The measures leave out {counted(len(strays), 'sample')} whose grade is none of the run's classes: "
            f"{listed(strays.unique())}."
        )
    return labels


def new_spec(run: Run, data: Any, options: dict[str, Any]) -> DataSpec:
    return DataSpec(**spec_fields(data, options, as_tensors=run.info.kind == "tensors"))


def predict(
    run: str | Path | Run, data: Any, *, device: str = "auto", plugin: Plugins = (), **options: object
) -> pd.DataFrame:
    """`cpl predict` from Python. `data` is what `train` takes, and needs no labels.

    `options` are fields of `DataSpec`. `plugin` names the run's own method and backbone, if it has any.
    """
    run = run if isinstance(run, Run) else open_run(run)
    predictions = apply_run(run, spec := new_spec(run, data, options), device, plugins=plugin)
    table, frame = predictions.table(), getattr(spec.source, "value", None)
    if isinstance(frame, pd.DataFrame):
        table.index = frame.index[frame_rows(frame).get_indexer(predictions.samples.ids.index)]
    return table
