import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpl_core import Recorder, open_run, train
from cpl_core.analysis.scores.table import run_scores
from cpl_core.data.splits import TRAIN, UNUSED
from cpl_core.data.tracking import choose_tracked
from cpl_core.settings import USUAL_TRACKED
from cpl_core.training import plans
from cpl_core.watching import Watcher
from tests.support.samples import graded_table

BRIEF = {"methods": ["hard-linear"], "epochs": 4, "umap": False}


@pytest.mark.parametrize(
    ("sizes", "chosen"),
    [
        ((6000, 900, 2000), (300, 500, 500)),
        ((6000, 100, 2000), (300, 100, 900)),
        ((6000, 2000, 0), (300, 1000, 0)),
        ((1400, 300, 300), (700, 300, 300)),
        ((100, 900, 900), (100, 600, 600)),
    ],
)
def test_a_thousand_held_out_samples_are_tracked_where_there_are_as_many(sizes, chosen):
    parts = np.repeat([0, 1, 2, UNUSED], [*sizes, 50])
    rows = choose_tracked(np.arange(len(parts)) % 5, parts, USUAL_TRACKED, 0)
    assert np.bincount(parts[rows], minlength=3) == pytest.approx(chosen, abs=3)


@given(st.integers(0, 10**6), st.integers(24, 200))
def test_the_rarest_class_is_tracked_on_both_sides(seed, most):
    rng = np.random.default_rng(seed)
    labels, parts = rng.geometric(0.6, 900).clip(max=8), rng.choice(3, 900, p=[0.7, 0.15, 0.15])
    rows = choose_tracked(labels, parts, most, seed)
    assert len(rows) == most and {*zip(labels[rows], parts[rows] == TRAIN, strict=True)} == {
        *zip(labels, parts == TRAIN, strict=True)
    }


class Interrupter(Watcher):
    def progress(self, task, done, total):
        if done > 0.5 * total:
            raise KeyboardInterrupt


@pytest.mark.slow
def test_a_run_resumes_with_the_samples_that_it_tracked(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(plans, "choose_tracked", lambda labels, parts, most, seed: np.arange(0, 2 * most, 2))
        (whole,) = train(graded_table(), tmp_path / "whole", tracked=40, **BRIEF)
        earlier.setattr("cpl_core.training.observers.checkpoints._COMMIT_PATIENCE", 0)
        with pytest.raises(KeyboardInterrupt):
            train(graded_table(), tmp_path / "cut", tracked=40, watcher=Interrupter(), **BRIEF)
    assert 1 < len(open_run(tmp_path / "cut" / whole.path.name).epochs) < len(whole.epochs)
    resumed, new = train(graded_table(), tmp_path / "cut", seeds=[0, 1], **BRIEF)
    np.testing.assert_array_equal(resumed.arrays(-1)["features"], whole.arrays(-1)["features"])
    assert len(new.tracked.rows) == 160 and set(run_scores([resumed, new])["setting"]) == {""}


def test_a_recorder_resumes_with_the_samples_that_it_tracked(tmp_path):
    labels, features, rows = np.arange(60) % 3, np.arange(120.0).reshape(60, 2), np.arange(5, 25)
    with Recorder(tmp_path, labels, tracked=rows) as recorder:
        recorder.record(1, features)
    with Recorder(tmp_path, labels, resume=True) as recorder:
        recorder.record(2, features)
    np.testing.assert_array_equal(open_run(tmp_path).arrays(1)["features"], features[rows])
