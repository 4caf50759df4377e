"""Stored runs, and breaking a run off."""

import numpy as np

from cpl_core.runs.reader import read_arrays
from cpl_core.watching import Watcher
from tests.support.processes import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
FORMAT_3 = FORMAT_1.with_name("format-3")
BRIEFLY_LEARNED = {
    "methods": ["hard-linear"],
    "umap": False,
    "snapshots": 3,
    "dim": 4,
    "width": 16,
    "epochs": 12,
    "lr": 0.02,
}


def assert_same_run(one, other):
    assert one.status == other.status == "finished" and one.progress == other.progress
    for index in range(len(one.epochs)):
        np.testing.assert_equal(one.arrays(index), other.arrays(index))
        assert one.measures(index) == other.measures(index)
    np.testing.assert_equal(*(read_arrays(run.path / "weights.safetensors") for run in (one, other)))


class Shares(Watcher):
    """Notes how far training is, and presses Ctrl-C beyond `last`."""

    def __init__(self, last=1):
        self.shares, self.last = [], last

    def training(self, run, share, done, total):
        self.shares.append(share)
        if share > self.last:
            raise KeyboardInterrupt


MARKER = "PLANTED-"
OLD_WINNER = ROOT / "tests" / "fixtures" / "format-2" / "winner"
