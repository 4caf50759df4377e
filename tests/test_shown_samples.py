"""Which samples a picture shows, and what is drawn of them beside the layout."""

import numpy as np
import pytest

from cpl_core import Recorder, open_run
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TEST, TRAIN
from cpl_core.viewer.distributions import densities, is_arc, mean_p, pools, quantile_places
from cpl_core.viewer.palette import class_marks, thinned_classes
from cpl_core.viewer.state import read_scene, read_state
from cpl_core.viewer.views import run_view


def last_view(method):
    run = open_run(DEMOS / "spiral" / f"{method}-seed0")
    return run_view(run, indices=[len(run.epochs) - 1])


@pytest.fixture(scope="module")
def line():
    return last_view("hard-linear")


def test_held_out_samples_are_shown_unless_others_are_asked_for(line):
    parts = line.run.tracked.parts
    for text, sides, shown in (
        ("", ["held"], parts != TRAIN),
        ("part=nonsense", ["held"], parts != TRAIN),
        ("part=all", ["held", "train"], parts >= 0),
        ("part=test", ["test"], parts == TEST),
    ):
        state = read_state(text)
        assert state.sides(line) == sides and np.array_equal(state.levels(line) > 0, shown)
    assert np.array_equal(read_state("part=all").levels(line, "train") > 0, parts == TRAIN)


def test_a_run_with_only_training_samples_shows_those(tmp_path):
    with Recorder(tmp_path / "run", np.arange(12) % 3) as recorder:
        recorder.record(0, np.random.default_rng(0).normal(size=(12, 2)))
    view = run_view(open_run(tmp_path / "run"))
    for state in map(read_state, ("", "part=all", "part=test")):
        assert state.sides(view) == ["train"] and state.levels(view).all()


def test_a_lasso_whose_samples_are_hidden_dims_nothing(line):
    held = int(np.flatnonzero(line.run.tracked.parts != TRAIN)[0])
    state = read_scene("focusClass=2", [line]).model_copy(update={"lasso": {line.keys[held]}})
    assert (state.levels(line) == 2).sum() == 1 and state.focus_class == 2
    assert 1 not in state.model_copy(update={"hidden": (line.run.tracked.labels[held],)}).levels(line)


def test_mean_p_is_of_the_chosen_samples(line):
    tracked, p = line.run.tracked, line.run.arrays(-1)["p"]
    chosen = (tracked.parts == TEST) & (tracked.labels > 0)
    means, counts = mean_p(line, 0, chosen)
    assert means[3] == pytest.approx(p[chosen & (tracked.labels == 3)].mean(axis=0), abs=1e-3)
    assert counts.sum() == chosen.sum() and not means[0].any()
    assert quantile_places(np.array([[0, 1, 0], [0.5, 0, 0.5]]), 0.9) == pytest.approx([1.4, 2.3])


def test_densities_show_overlap_and_two_clusters_and_go_round(line):
    rng = np.random.default_rng(0)
    places = np.r_[rng.normal(0.2, 0.03, 200), rng.normal(0.8, 0.03, 200), rng.normal(0.8, 0.03, 10), 7]
    both, rare, none = densities(places, np.r_[[0] * 400, [1] * 11], 3, 100)
    assert min(both[20], both[80], rare[80]) > 0.7 and max(both[50], rare[20]) < 0.05 and not none.any()
    (wrapped,) = densities(rng.normal(0, 0.02, 300) % 1, np.zeros(300, int), 1, 100, is_round=True)
    assert min(wrapped[0], wrapped[-1]) > 0.8 and not wrapped[15:85].any()
    assert is_arc(last_view("hard-semicircular")) and not is_arc(line)
    assert list(pools(5)) == [0, 1, 2, 3, 4] and pools(50).max() == 9


def test_many_grades_are_labelled_with_their_names_at_round_numbers():
    marks = class_marks([str(grade) for grade in range(1, 201)])
    assert [marks[index] for index in thinned_classes(marks, 5)] == ["50", "100", "150", "200"]
    assert class_marks(["-1", "0.5"]) == ["-1", "0.5"] and class_marks(["mild", "2"]) == ["0", "1"]
    assert thinned_classes(["0", "1", "2"], 5) == [0, 1, 2]
