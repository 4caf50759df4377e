"""What a run that was recorded from another trainer must hold."""

import numpy as np
import pytest

from cpl_core import open_run


def recorded_mae(folder):
    run = open_run(folder)
    assert run.status == "finished"
    return run.measures(len(run.epochs) - 1)["val"]["mae"]


def assert_each_sample_is_its_own(folder, logits, labels):
    """`logits` and `labels` are in the Dataset's order."""
    run = open_run(folder)
    ids = [int(name) for name in run.tracked.texts.ids]
    np.testing.assert_allclose(run.arrays(-1)["p"], logits.detach().softmax(dim=1)[ids], atol=1e-5)
    assert run.tracked.labels.tolist() == labels[ids].tolist() and run.info.samples["val"] == len(labels)
    assert recorded_mae(folder) == pytest.approx((logits.argmax(dim=1) - labels).abs().double().mean().item())
    return run, ids
