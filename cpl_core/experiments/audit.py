"""What `cpl audit` does: every sample is graded by models that never saw it, and its label is held against that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cpl_core.analysis.confidence.calibration import fit_sharpness, sharpened
from cpl_core.analysis.confidence.label_errors import doubt
from cpl_core.backbones import quick_readout
from cpl_core.backbones.custom import custom_reference
from cpl_core.common.errors import UserError
from cpl_core.data.dataset import Dataset
from cpl_core.data.sources import load_dataset
from cpl_core.data.splits import TEST, VAL
from cpl_core.devices import choose_device, device_notes
from cpl_core.experiments.workers.work import adding_up
from cpl_core.grading.prediction import class_columns
from cpl_core.methods.checking import check_methods
from cpl_core.methods.spec import AskedMethod, require_declared, resolve_method
from cpl_core.settings import DEFAULT_FOLDS, DataSpec, Device, Settings
from cpl_core.training.command import read_keywords
from cpl_core.training.fit import Fit
from cpl_core.training.plans import SeedPlan, report_data
from cpl_core.training.trials import try_runs
from cpl_core.watching import SILENT, WARNING, Watcher

# Their mean finds wrong labels better than any of them. A network that cannot be stacked takes only the first.
PANEL = ("hard-semicircular", "hard-linear", "soft-binomial-euclidean", "upl-euclidean")
_SMALL_NETWORK = {"width": 64, "dim": 16}


@dataclass
class Audit:
    dataset: Dataset
    # (n, K), calibrated.
    p: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return doubt(self.p, self.dataset.truth)

    @property
    def order(self) -> np.ndarray:
        """The samples' places in the data, the most doubtful first."""
        return np.argsort(-self.scores, kind="stable")

    def table(self) -> pd.DataFrame:
        """The columns id, label, suggested, score and p_<class>, in that order of the samples.

        With ratings, the label is their median, and lowest and highest follow the score.
        """
        classes = np.array(self.dataset.classes)
        named = {
            "id": self.dataset.samples.ids.to_numpy(),
            "label": classes[self.dataset.labels],
            "suggested": classes[self.p.argmax(axis=1)],
            "score": self.scores,
        }
        if ratings := self.dataset.ratings:
            named |= dict(zip(("lowest", "highest"), classes[np.array(ratings.span)], strict=True))
        table = pd.DataFrame(named | class_columns("p", classes, self.p))
        return table.iloc[self.order].reset_index(drop=True)


def audit_dataset(
    dataset: Dataset,
    spec: DataSpec,
    settings: Settings,
    methods: Iterable[AskedMethod] = (),
    seed: int = 0,
    device: str = "auto",
    watcher: Watcher = SILENT,
) -> Audit:
    """`dataset` was read by `spec`, which has folds."""
    sizes = {name: value for name, value in _SMALL_NETWORK.items() if name not in settings.model_fields_set}
    sizes |= quick_readout(settings)
    sizes["backbone"] = custom_reference(settings.backbone)
    plans = [
        SeedPlan(dataset, fold, settings.model_copy(update=sizes), seed) for fold in spec.each_fold().values()
    ]
    chosen = [resolve_method(method) for method in list(methods) or (PANEL if plans[0].stacks else PANEL[:1])]
    require_declared(dict(settings.set), chosen)
    check_methods(chosen, plans[0].settings, len(dataset.classes))
    report_data(plans, watcher)
    for note in device_notes(device):
        watcher.note(note)
    runs = [Fit(plan, method) for plan in plans for method in chosen]
    total = np.zeros((len(dataset.labels), len(dataset.classes)))
    advance = adding_up(lambda done: watcher.progress("Grading each sample unseen", done, len(runs)))
    for run, answers in zip(runs, try_runs(runs, choose_device(device), None, advance, watcher), strict=True):
        if answers is not None:
            sharpness = fit_sharpness(answers.val_p, run.plan.truth[run.plan.parts == VAL])
            total[run.plan.parts == TEST] += sharpened(answers.test_p, sharpness)
    if not total.any(axis=1).all():
        raise UserError("The training diverged. Lower --lr.")
    return Audit(dataset, total / total.sum(axis=1, keepdims=True))


def with_folds(spec: DataSpec) -> DataSpec:
    return spec.model_copy(update={"folds": spec.folds or DEFAULT_FOLDS, "fold": None})


def audit(
    data: Any,
    *,
    methods: Iterable[str | type] = (),
    seed: int = 0,
    device: Device = "auto",
    watcher: Watcher = WARNING,
    **options: Any,
) -> pd.DataFrame:
    """Rank the samples by how likely their label is wrong, as `cpl audit` does.

    Args:
        data, device, watcher, options: As for `train`.
        methods: Those that grade each sample without having seen it. By default four proxy variants.
        seed: It deals the folds.

    Returns:
        A row for each sample, the most doubtful first: `id`, `label`, `suggested`, `score` and `p_<class>`.

    Example:
        print(audit("wines.csv", label="quality").head())
    """
    spec, settings, names = read_keywords(audit, data, methods, options)
    spec = with_folds(spec)
    return audit_dataset(load_dataset(spec), spec, settings, names, seed, device, watcher).table()
