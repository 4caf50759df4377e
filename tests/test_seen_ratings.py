"""What the viewer and its exports work out of a run with ratings."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load

from cpl_core import open_run
from cpl_core.analysis.per_class import held_out_distributions
from cpl_core.analysis.snapshots import Outputs
from cpl_core.common.locations import DEMOS
from cpl_core.data.ratings import Ratings
from cpl_core.data.splits import TRAIN
from cpl_core.exports.contents import columns_note
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.exports.layouts import clips
from cpl_core.exports.layouts import grid as figure
from cpl_core.exports.layouts.distributions import shot_distributions
from cpl_core.exports.layouts.panels import Shot
from cpl_core.grading.explaining.command import Explaining
from cpl_core.runs.schema import SampleTexts, Tracked
from cpl_core.viewer.columns import rater_columns
from cpl_core.viewer.distributions import chances, mean_p
from cpl_core.viewer.new_samples import view_with_new_samples, without_tracked
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.state import read_scene
from cpl_core.viewer.views import run_view

RUN = open_run(DEMOS / "spiral-raters" / "hard-linear-seed0")
HELD = RUN.tracked.parts != TRAIN
# (N, 4): each tracked sample's four ratings.
GRADES = RUN.tracked.ratings.grades.reshape(-1, 4)


@pytest.fixture(scope="module")
def view():
    return run_view(RUN, indices=[RUN.progress.best])


def gaps(view):
    return np.abs(GRADES - view.arrays["predicted"][0][:, None].astype(int))


def test_a_clips_score_and_the_mean_p_count_every_rating(view):
    own = gaps(view)[HELD]
    said = f"Held-out: {np.mean(own == 0):.0%} right, MAE {own.mean():.2f}"
    assert clips._score(Shot(view), "held", read_scene("", [view])) == said
    p = chances(view.arrays["p"][0])[HELD].repeat(4, axis=0)
    wanted = [p[GRADES[HELD].ravel() == grade].mean(axis=0) for grade in range(8)]
    np.testing.assert_allclose(mean_p(view, 0, HELD)[0], wanted)
    np.testing.assert_allclose(held_out_distributions([RUN], view.epochs[0])[0], wanted, atol=1e-3)


def test_the_worst_graded_are_explained_first(view):
    errors = dict(zip(RUN.tracked.rows, gaps(view).mean(axis=1), strict=True))
    first = [errors[row] for row in Explaining(RUN).worst_first(40)]
    assert first == sorted(gaps(view)[HELD].mean(axis=1))[:-41:-1]


@pytest.mark.parametrize("seed", range(8))
def test_the_groups_of_disagreement_rise_and_set_lone_raters_apart(seed, view):
    rng = np.random.default_rng(seed)
    given = [rng.integers(0, rng.integers(1, 9), rng.integers(1, 2 + seed % 4 + 1)) for _ in view.keys]
    ratings = Ratings.gathered(np.repeat(range(len(given)), list(map(len, given))), np.concatenate(given))
    rated = replace(view, samples=(replace(RUN.tracked, ratings=ratings),))
    column = rater_columns([rated])["disagreement"]
    for own, code in zip(given, column.codes(rated), strict=True):
        name, pairs = column.key[code][0], len(own) * (len(own) - 1)
        if len(set(own)) == 1:
            assert name == ("all agree" if pairs else "one rater")
        else:
            ends, gap = name.removesuffix(" apart").split(" to "), np.abs(own[:, None] - own).sum() / pairs
            assert float(ends[0]) - 0.006 < gap < float(ends[-1]) + 0.006
    assert len(column.key) <= 5 and len({tuple(colour) for _, colour in column.key}) == len(column.key)


def test_added_samples_have_only_their_own_votes_and_their_page_names_no_rater():
    stored = RUN.arrays(RUN.progress.best, ["features", "p", "predicted"])
    outputs = Outputs(**{name: array[:2] for name, array in stored.items()})
    new = Tracked(np.arange(2), np.array([1, 5]), np.zeros(2, int), SampleTexts(ids=["a", "b"]))
    whole = view_with_new_samples(RUN, new, outputs)
    assert whole.votes.sum(axis=1).tolist() == [4] * len(GRADES) + [0, 0]
    assert b"rater 1" in pack_scene([whole], {}) and "raters' names" in columns_note(whole.samples)
    alone = pack_scene([without_tracked(whole)], {})
    assert b"rater 1" not in alone and not load(alone)["samples0.votes"].any()
    doubted = replace(new, ratings=Ratings.gathered([0, 0, 1], [1, 2, 5]))
    votes = view_with_new_samples(RUN, doubted, outputs, are_graded=True).votes[-2:]
    assert np.argwhere(votes).tolist() == [[0, 1], [0, 2], [1, 5]]


@pytest.mark.slow
def test_a_figure_has_the_raters_confusion_or_a_samples_votes(view, monkeypatch):
    monkeypatch.setattr(figure, "figure_bytes", lambda made, *_: made)
    made = export_bytes([RUN], "pdf", ExportOptions(scene="epoch=40"))
    (lines,) = [own for axes in made.axes for own in axes.collections if own.get_gid() == "raters"]
    np.testing.assert_allclose(np.array(lines.get_segments())[..., 1], RUN.tracked.panel.confusion, atol=1e-4)
    assert "other raters" in " ".join(text.get_text() for text in made.texts).replace("\n", " ")
    place = np.flatnonzero(HELD)[100]
    shown = shot_distributions(Shot(view), "held", read_scene(f"sample={view.keys[place]}", [view]))
    assert shown.raters.tolist() == [(np.bincount(GRADES[place], minlength=8) / 4).tolist()]
