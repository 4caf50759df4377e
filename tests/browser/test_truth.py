"""The picture tells the truth: held-out samples first, P against Q, densities, pictures and the geometry."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import Recorder, open_run, train
from cpl_core.analysis.geometry.readings import readings
from cpl_core.analysis.geometry.samples import geometry_curves
from cpl_core.common.locations import DEMOS
from cpl_core.data.splits import TRAIN
from cpl_core.viewer.distributions import chances, mean_p
from cpl_core.viewer.palette import class_colours
from cpl_core.viewer.views import run_view
from tests.browser.driving import (
    as_array,
    click,
    expect_state,
    layouts,
    panels,
    pictures,
    place_in,
    press,
    settle,
)


def coloured_pixels(picture, n_classes):
    """For each class, the (y, x) of the pixels that have nearly its colour."""
    return [np.argwhere(np.abs(picture - colour).max(axis=2) < 45) for colour in class_colours(n_classes)]


def spread_within_over_between(picture):
    """Of three classes' dots, above the strip of densities."""
    dots = coloured_pixels(picture[: int(0.8 * len(picture))], 3)
    return np.mean([own.var(axis=0).sum() for own in dots]) / np.var([own.mean(0) for own in dots], 0).sum()


@pytest.mark.slow
def test_memorised_noise_shows_no_clusters_until_the_switch_is_on(page, opened, tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(240, 60))).add_prefix("x").assign(grade=np.arange(240) % 3).to_csv(
        tmp_path / "noise.csv", index=False
    )
    (run,) = train(
        tmp_path / "noise.csv", tmp_path, label="grade", methods=["upl-euclidean"], epochs=60, umap=False
    )
    held, view = (run.tracked.parts != TRAIN).sum(), run_view(run)
    opened([run], f"epoch={run.epochs[-1]}")
    expect(panels(page)).to_contain_text(f"{held} held-out samples")
    expect(panels(page)).to_contain_text(readings(run, view.measures)[-1])
    (alone,) = map(as_array, pictures(page))
    assert spread_within_over_between(alone) > 5

    click(page, "Training samples", "switch")
    expect(panels(page)).to_contain_text(f"{len(run.tracked.parts) - held} training samples")
    held_out, training = (spread_within_over_between(as_array(own)) for own in pictures(page))
    assert held_out > 5 and training < 0.5
    for side, chosen in enumerate((run.tracked.parts != TRAIN, run.tracked.parts == TRAIN)):
        p, q = mean_p(view, -1, chosen)[0].diagonal().mean(), chances(view.arrays["q"][-1]).diagonal().mean()
        expect(page.locator(".cpl-chances .cpl-faint").nth(side)).to_have_text(f"P {p:.2f}, Q {q:.2f}")

    press(page, "Details")
    curves = geometry_curves(run)
    ratios = [curves[name][-1] for name in ("within_between", "train_within_between")]
    expect(panels(page)).to_contain_text("within/between {:.2f}, training {:.2f}".format(*ratios))
    expect(page.locator(".annotation-text").first).to_contain_text("lower: tighter classes")
    drawn = page.locator(".cpl-plot").evaluate("plot => plot.data.slice(0, 2).map(line => line.y.at(-1))")
    assert drawn == pytest.approx(ratios[::-1], rel=1e-4)

    click(page, "Confusion", "tab")
    counts = [sum(map(int, own.get_by_role("button").all_inner_texts())) for own in matrices(page, 2)]
    assert counts == [held, len(run.tracked.parts) - held]
    click(page, "Training samples", "switch")
    assert sum(map(int, matrices(page, 1)[0].get_by_role("button").all_inner_texts())) == held


def matrices(page, count):
    expect(page.locator(".cpl-matrix")).to_have_count(count)
    return page.locator(".cpl-matrix").all()


def test_a_click_on_a_proxy_or_a_row_shows_that_grade_and_densities_stand_under_their_dots(page, opened):
    runs = [open_run(DEMOS / "spiral" / f"{name}-seed0") for name in ("hard-linear", "upl-euclidean")] * 2
    opened(runs, "epoch=60&regions=false")
    readout, picture = page.get_by_test_id("cpl-readout").first, as_array(pictures(page)[0])
    expect(readout).to_have_text(re.compile(r"^true grade: P 0\.\d\d, Q 0\.\d\d$".replace(" ", r"\s")))
    dots = coloured_pixels(picture[: int(0.8 * len(picture))], 8)[7]
    strip = np.abs(picture[-8] - (0.35 * class_colours(8)[7] + 0.65 * 255)).max(axis=1) < 10
    assert abs(np.flatnonzero(strip).mean() - dots[:, 1].mean()) < 8

    # The last proxy lies among its class's dots.
    view, box = run_view(runs[0]), layouts(page).first.bounding_box()
    own = view.arrays["points"][-1][(runs[0].tracked.labels == 7) & (runs[0].tracked.parts != TRAIN)]
    offset = (view.arrays["proxies"][-1, 7] - own.mean(axis=0)) / np.ptp(view.arrays["points"][-1, :, 0])
    y, x = dots.mean(axis=0) + box["width"] * offset[1::-1] * (-1, 1)
    page.mouse.click(box["x"] + x, box["y"] + y)
    expect(readout).to_have_text(f"class 7: mean P of {len(own)} samples")
    press(page, "All grades")
    bars = page.get_by_label("P against Q in").first
    bars.click(position={"x": 100, "y": (bars.bounding_box()["height"] - 16) * 2.5 / 8})
    expect_state(page, focusClass=2)

    press(page, "Details")
    expect(bars).to_be_hidden()
    press(page, "class 5")
    expect(readout).to_be_visible()
    expect(readout).to_contain_text("class 5")


def test_zooming_in_turns_dots_into_their_own_pictures(page, opened, tmp_path):
    labels, images = np.arange(6) % 2, np.zeros((6, 16, 16, 3), np.uint8)
    images[4, ..., 0] = 255
    with Recorder(tmp_path / "run", labels, images=images, parts=["test"] * 6) as recorder:
        recorder.record(0, [(-9, 0), (9, 0), (-9, 3), (9, -3), (1, 0), (-1, 0)])
    opened([open_run(tmp_path / "run")])

    def red_pixels():
        return np.argwhere(np.abs(as_array(pictures(page)[0]) - (255, 0, 0)).max(axis=2) < 30)

    assert not len(red_pixels())
    page.mouse.move(*place_in(page, 0, 0.5, 0.45))
    page.mouse.wheel(0, -500)
    expect(layouts(page)).to_have_attribute("data-pictures", "2")
    (y, x), box = red_pixels().min(axis=0), layouts(page).bounding_box()
    page.mouse.move(box["x"] + x + 2, box["y"] + y + 2)
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("Sample 4")


def test_two_hundred_grades_have_their_names_thinned_and_p_against_q(page, opened, tmp_path):
    grades = np.arange(400) % 200 + 1
    with Recorder(tmp_path / "run", grades, parts=["test"] * 400) as recorder:
        recorder.record(0, np.c_[grades, 0 * grades], proxies=np.c_[np.arange(1, 201), np.zeros(200)])
    page.add_init_script(
        """window.written = new Set();
        const { fillText } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (...all) {
          written.add(all[0]);
          fillText.apply(this, all);
        };"""
    )
    opened([open_run(tmp_path / "run")])
    settle(page)
    written = set(page.evaluate("[...written]"))
    assert {"1", "100", "200"} <= written and not {"0", "199"} & written and len(written) < 35
    shade = as_array(page.get_by_label("P against Q in").evaluate("canvas => canvas.toDataURL()"))
    rows, columns = np.nonzero(np.ptp(shade, axis=2) > 40)
    assert np.corrcoef(rows, columns)[0, 1] > 0.95
