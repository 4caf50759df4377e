"""The lesson's claims, which a re-recorded demo could break."""

import re

import numpy as np

from cpl_core import find_runs
from cpl_core.analysis.inference import rankings
from cpl_core.analysis.reports import published
from cpl_core.analysis.scores.table import comparison_scores
from cpl_core.common.locations import DEMOS
from cpl_core.methods.catalog import CPL_METHODS, PROXY_METHODS
from cpl_core.projections.umap_cache import read_umap
from cpl_core.viewer.lesson import evidence
from cpl_core.viewer.lesson.course import course
from cpl_core.viewer.lesson.evidence import demo_view, end_of
from scripts import record_results
from tests.support.processes import ROOT


def count_clumps(moment):
    """How many groups of proxies there are, where those of a group are too near for the similarity to tell."""
    proxies = moment.view.arrays["proxies"][moment.position]
    near = np.linalg.norm(proxies[:, None] - proxies, axis=2) < 0.3
    return len(set(near.argmax(axis=1)))


def straightness(chain):
    """Of (K, 2) points: the distance from end to end over the length of the path."""
    return np.linalg.norm(chain[-1] - chain[0]) / np.linalg.norm(np.diff(chain, axis=0), axis=1).sum()


def test_the_demos_are_whole_and_small():
    runs, broken = find_runs(DEMOS, check=True)
    assert not broken and all(run.status == "finished" and read_umap(run) for run in runs)
    assert sum(path.stat().st_size for path in DEMOS.rglob("*") if path.is_file()) <= 15e6


def test_equal_accuracy_hides_a_large_gap_in_mae():
    near, far = evidence.equally_accurate_pair([demo_view(method) for method in PROXY_METHODS])
    assert round(near.measure("accuracy"), 2) == round(far.measure("accuracy"), 2)
    assert far.measure("mae") > 2 * near.measure("mae") and near.measure("mae") < 1.3 * (
        1 - near.measure("accuracy")
    )


def test_both_faults_collapse_the_proxies():
    soft, no_alpha, line, through_q = (
        end_of(demo_view(method, folder))
        for method, broken in (
            ("soft-binomial-euclidean", "spiral-alpha-0"),
            ("hard-linear", "spiral-q-gradient"),
        )
        for folder in ("spiral", broken)
    )
    assert [count_clumps(end) for end in (soft, line, through_q)] == [8, 8, 1]
    assert count_clumps(no_alpha) <= 3
    assert min(soft.measure("accuracy"), line.measure("accuracy")) > 0.85
    assert max(no_alpha.measure("accuracy"), through_q.measure("accuracy")) < 0.4


def test_the_lines_q_sharpens_past_the_raters_and_the_semicircles_never_moves():
    line, arc = (demo_view(method, "spiral-raters") for method in ("hard-linear", "hard-semicircular"))
    match, q, confusion = evidence.match_with_raters(line), line.arrays["q"], line.raters.confusion
    best = match.argmax()
    assert "simulated raters" in line.run.info.data.credit and line.run.info.settings["ratings"] == "all"
    assert 0 < best < len(match) - 1 and match[-1] < match[best] - 0.2
    assert (np.diag(q[-1]) > np.diag(confusion) + 0.2).all()
    early, late = (np.linalg.norm(np.diff(line.run.arrays(at)["proxies"][:2], axis=0)) for at in (best, -1))
    assert late > 2 * early and np.ptp(arc.arrays["q"], axis=0).max() < 1e-3


def test_umap_bends_the_line():
    view = demo_view("hard-linear")
    linear, umap = (straightness(view.picture(name)[1][-1]) for name in ("linear", "umap"))
    assert linear > 0.999 and umap < 0.8


def test_every_published_cpl_variant_has_a_lower_mae_than_both_controls():
    for column in range(3):
        worst = max(published.RESULTS[method][column][1] for method in CPL_METHODS)
        assert worst < min(published.RESULTS[method][column][1] for method in ("upl-euclidean", "upl-cosine"))


def test_the_line_finds_a_hidden_grade_that_the_control_never_does():
    free, line, plain = (
        evidence.hidden_found(end_of(demo_view(method, "hidden-grade")))
        for method in ("upl-euclidean", "hard-linear", "regression")
    )
    assert free[0] == 0 and min(line[0], plain[0]) > line[1] / 4


def test_the_measured_gains_are_largest_where_the_lesson_says_and_regression_matches_them():
    comparison = evidence.measured("map")
    gains = rankings.gains(comparison_scores(comparison), "control")
    largest = set(gains.groupby("condition")["gain"].max().nlargest(2).index)
    assert largest == {"train_size=40", "hide_class=3"}
    maes = comparison.scores.pivot_table("mae", "method", "condition")[list(largest)]
    assert set(maes.idxmin()) == {"regression"}
    assert gains.query("condition == 'hide_class=3'").set_index("method")["gain"].idxmax() == "regression"


def test_the_lesson_has_the_manuals_knees_where_the_line_trades_accuracy_for_far_misses():
    knees = evidence.knees()
    assert f"<!-- knees -->\n{record_results.markdown(knees)}" in record_results.DOCS.read_text("utf-8")
    line = knees.loc["hard-linear", ["Far misses %", "Accuracy %"]]
    assert [evidence.figure_and_verdict(cell)[1] for cell in line] == ["better", "worse"]
    assert float(knees["By the median"]["upl-euclidean"]) < 1.2 * float(line.iloc[0].rstrip(" *"))


def test_the_teachers_notes_time_every_step_and_add_up_to_fifty_minutes():
    rows = re.findall(
        r"^\| (\d+) \| ((?:`[\w-]+`(?:, )?)+) \|", (ROOT / "docs" / "teaching.md").read_text("utf-8"), re.M
    )
    assert sum(int(minutes) for minutes, _ in rows) == 50
    assert [name for _, names in rows for name in re.findall(r"`(.+?)`", names)] == [
        step.name for step in course()
    ]
