"""The raters in the player: their votes, their confusion, their thresholds, and scores against all their ratings."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import open_run, train
from cpl_core.analysis.metrics import confusion_matrix
from cpl_core.analysis.raters.thresholds import raters_of
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TRAIN
from cpl_core.viewer.columns import rater_columns
from cpl_core.viewer.distributions import mean_p
from cpl_core.viewer.palette import RATERS_COLOUR
from cpl_core.viewer.views import run_view
from tests.browser.driving import as_array, click, panels, pictures, place_in, player, press, settle

LINE, FREE = (
    open_run(DEMOS / "spiral-raters" / f"{name}-seed0") for name in ("hard-linear", "upl-euclidean")
)
HELD, RATINGS = LINE.tracked.parts != TRAIN, LINE.tracked.ratings


def last_answers(run):
    return run.arrays(len(run.epochs) - 1, ["predicted"])["predicted"].astype(int)


def raters_pixels(page):
    """(height, width): where P against Q has the raters' colour."""
    settle(page)
    picture = as_array(page.get_by_label("P against Q in").first.evaluate("canvas => canvas.toDataURL()"))
    return np.abs(picture - list(bytes.fromhex(RATERS_COLOUR[1:]))).max(axis=2) < 12


def figures(page):
    rows = page.get_by_role("table", name="P and Q").first.get_by_role("row").all_inner_texts()
    return {name: np.array(cells, float) for name, *cells in map(str.split, rows)}


def test_the_raters_stand_beside_p_and_q_for_a_run_a_grade_and_a_sample(page, opened):
    view, raters = run_view(LINE), raters_of(LINE)
    opened([LINE], "epoch=1")
    expect(panels(page)).to_contain_text(f"Q matches raters: {raters.closeness[LINE.epochs.index(1)]:.0%}")
    page.keyboard.press("End")
    expect(panels(page)).to_contain_text(f"Q matches raters: {raters.closeness[-1]:.0%}")
    assert raters_pixels(page).sum() > 100

    press(page, "class 3")
    p, counts = mean_p(view, -1, HELD)
    expect(page.get_by_test_id("cpl-readout")).to_contain_text(f"mean P of {counts[3]} samples")
    assert figures(page)["P"] == pytest.approx(p[3], abs=0.0051)
    assert figures(page)["R"] == pytest.approx(raters.confusion[3], abs=0.0051)

    place = np.flatnonzero(HELD & (raters.votes == [0, 0, 0, 1, 3, 0, 0, 0]).all(axis=1))[0]
    page.goto(f"{page.url.partition('#')[0]}#sample={view.keys[place]}")
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("rated 3, 4, 4, 4")
    assert figures(page)["R"].tolist() == [0, 0, 0, 0.25, 0.75, 0, 0, 0]
    heights = raters_pixels(page).sum(axis=0)
    low, high = (
        own.max() for own in np.array_split(heights[heights.nonzero()[0][0] : heights.nonzero()[0][-1]], 2)
    )
    assert high / low == pytest.approx(3, abs=0.5)

    press(page, "Details")
    expect(page.locator(".annotation-text").last).to_contain_text("Q against the raters")
    drawn = page.locator(".cpl-plot").evaluate("plot => plot.data.at(-1).y")
    assert drawn == pytest.approx(raters.closeness, rel=1e-4)


def test_a_run_with_one_label_says_nothing_of_raters(page, opened):
    opened([open_run(DEMOS / "spiral" / "hard-linear-seed0")], "epoch=60")
    assert not raters_pixels(page).any() and not re.search("rater|rating|disagree", player(page).inner_text())


def test_each_raters_lane_turns_at_their_thresholds(page, opened):
    opened([LINE], "epoch=40")
    is_ink = as_array(pictures(page)[0]).max(axis=2) < 50
    # The lanes are 13 pixels high, from the strictest rater down, and their names end before pixel 45.
    lanes = [is_ink[-13 * place + 1 : -13 * place + 11, 45:].all(axis=0) for place in (4, 3, 2, 1)]
    ticks, thresholds = np.array([np.flatnonzero(lane) for lane in lanes]), raters_of(LINE).thresholds[-1]
    line = np.polyfit(thresholds.ravel(), ticks.ravel(), 1)
    assert line[0] > 20 and np.abs(np.polyval(line, thresholds) - ticks).max() < 1

    # Above the densities and the scale bar, only the proxies and their numbers are in ink.
    apart = np.abs(is_ink[:-135, 45:].nonzero()[1][:, None] - np.polyval(line, range(8)))
    assert max(apart.min(axis=1).max(), apart.min(axis=0).max()) < 7


def test_errors_and_confusions_are_means_over_the_ratings(page, opened):
    opened([FREE, LINE], "epoch=40&tab=confusion")
    predicted, held = last_answers(LINE), RATINGS[HELD]
    wanted = confusion_matrix(held, predicted[HELD][held.samples], 8)
    cells, found = page.locator(".cpl-matrix").last.get_by_role("button"), np.zeros((8, 8))
    for title in cells.evaluate_all("cells => cells.map(cell => cell.title)"):
        row, column, count = re.fullmatch(r"rated (\d), predicted (\d): (.+)", title).groups()
        found[int(row), int(column)] = float(count)
    assert found == pytest.approx(wanted) and (found % 1).any()

    def listed_errors():
        settle(page)
        return list(map(float, page.locator(".cpl-errors td:last-child").all_inner_texts()))

    click(page, "Errors", "tab")
    by_class = (wanted * np.abs(np.subtract.outer(range(8), range(8)))).sum(axis=1) / wanted.sum(axis=1)
    assert listed_errors() == pytest.approx(by_class, abs=0.0051)
    before, errors, view = pictures(page), RATINGS.errors(predicted), run_view(LINE)
    page.get_by_label("Colour", exact=True).select_option(label="disagreement")
    groups = rater_columns([view])["disagreement"].codes(view)
    by_group = pd.Series(errors[HELD]).groupby(groups[HELD]).mean().tolist()
    assert listed_errors() == pytest.approx(by_group, abs=0.0051) and pictures(page) != before

    click(page, "Two runs", "tab")
    gains = (RATINGS.errors(last_answers(FREE)) - errors)[HELD]
    for name, chosen in {"Nearer": gains > 0, "Further": gains < 0, "Alike": gains == 0}.items():
        expect(page.get_by_role("button", name=f"{name} {chosen.sum()}", exact=True)).to_be_visible()

    click(page, "Why", "tab")
    worst = np.sort(errors[HELD])[::-1]
    for error in worst[:6]:
        press(page, "Next")
        settle(page)
        said = re.search(r"Predicted (\d), and rated ([\d, ]+)", page.get_by_test_id("cpl-why").inner_text())
        assert np.abs(np.array(said[2].split(", "), int) - int(said[1])).mean() == error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scale", "said"), [(1, r"low \(70%\), high \(30%\)"), (20, r"low \(×14\), high \(×6\)")]
)
def test_shares_and_counts_show_without_names_and_beside_a_run_with_labels(
    scale, said, page, opened, tmp_path
):
    table = pd.DataFrame({"x": range(60), "low": 0.7 * scale, "mid": 0, "high": 0.3 * scale})
    table.loc[30:, ["low", "mid", "high"]] = [0, scale, 0]
    table.to_csv(tmp_path / "t.csv", index=False)
    options = {"counts": ["low", "mid", "high"], "methods": ["hard-linear"], "epochs": 1, "umap": False}
    (run,) = train(tmp_path / "t.csv", tmp_path / "runs", **options)
    opened(
        [run, open_run(DEMOS / "spiral" / "hard-linear-seed0")], f"epoch=1&sample={run_view(run).key_of(0)}"
    )
    expect(page.get_by_test_id("cpl-sample")).to_contain_text(re.compile(said))
    assert figures(page)["R"].tolist() == [0.7, 0, 0.3]
    page.keyboard.press("Escape")
    # Shares tell of no second rater, and so of no confusion.
    assert raters_pixels(page).any() == ("Q matches" in player(page).inner_text()) == (scale > 1)
    assert "thresholds" not in player(page).inner_text()


def test_a_zoom_stays_with_its_run_and_not_with_its_method(page, opened):
    namesake = open_run(DEMOS / "spiral" / "hard-linear-seed0")
    opened([namesake, LINE], "epoch=40")
    page.mouse.move(*place_in(page, 1, 0.5, 0.3))
    page.mouse.wheel(0, -500)
    page.mouse.move(0, 0)
    page.wait_for_url(lambda url: "zoom=" in url)
    state = page.url.partition("#")[2]
    page.goto("about:blank")
    opened([LINE, namesake], state)
    zoomed = pictures(page)
    page.mouse.dblclick(*place_in(page, 0, 0.5, 0.02))
    page.mouse.move(0, 0)
    page.wait_for_url(lambda url: "zoom=" not in url)
    assert [old == new for old, new in zip(zoomed, pictures(page), strict=True)] == [False, True]
