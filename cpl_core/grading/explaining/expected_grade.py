"""A run's whole model as one function, from a batch to its expected grades."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from cpl_core.data.samples import Inputs
from cpl_core.devices import choose_device, exact_float32
from cpl_core.grading.loading import load_classifier
from cpl_core.grading.plugins import Plugins, settings_of
from cpl_core.grading.preprocessing import preprocessing_of
from cpl_core.grading.stored_run import require_model
from cpl_core.runs.explanations import Explanation
from cpl_core.runs.reader import Run
from cpl_core.training.inputs.beside import paired
from cpl_core.watching import SILENT, Watcher


class ExpectedGrade:
    def __init__(
        self, run: Run, plugins: Plugins = (), device: str = "auto", watcher: Watcher = SILENT
    ) -> None:
        require_model(run)
        self.run, self.settings, self.device = run, settings_of(run, plugins), choose_device(device)
        with torch.random.fork_rng(devices=[]):
            front = preprocessing_of(run.info, self.settings)
            self._model = load_classifier(run, front.feed, plugins, watcher).to(self.device)
        self._frozen = front.frozen and front.frozen.to(self.device).eval()
        # (1, width): the columns beside the text or image that is being explained, if the run takes any.
        self.columns: Tensor | None = None

    @torch.no_grad()
    def __call__(self, inputs: Tensor) -> Tensor:
        """(B,) on the CPU, for a batch as a feed gives it, but before any frozen model."""
        with exact_float32():
            inputs = inputs.to(self.device)
            columns = None if self.columns is None else self.columns.expand(len(inputs), -1)
            return self.of_batch(paired(self._frozen(inputs) if self._frozen else inputs, columns))

    @torch.no_grad()
    def of_batch(self, batch: Tensor) -> Tensor:
        """The same for a batch on its device, after that model."""
        p = self._model.grade(batch)[0]
        return p.cpu() @ torch.arange(p.shape[1], dtype=p.dtype)


# From the explained function, all the inputs and some rows of them, to those rows' explanations.
Explainer = Callable[[ExpectedGrade, Inputs, np.ndarray], Iterator[Explanation]]


def rounded(values: Tensor) -> list:
    """To a ten-thousandth of a grade, which keeps the stored file small."""
    return (values.double().round(decimals=4) + 0.0).tolist()
