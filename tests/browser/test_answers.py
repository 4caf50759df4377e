"""Results, Trust and Predict answer for the choices on screen, and for no others."""

import io
import re
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from cpl_core import train
from cpl_core.analysis.confidence.calibration import errors_after_handing_over
from cpl_core.runs.calibration import require_calibration
from tests.browser.driving import (
    at_rest,
    choose,
    click,
    downloaded,
    fill,
    go_to,
    list_box,
    note_painted_texts,
    painted_span,
    panels,
    press,
    sorted_column,
    tick_row,
    unfold,
    upload,
    visit,
)
from tests.support.results import CONTROL, LINE, WOBBLE, store_runs
from tests.support.samples import graded_table

BRIEF = {"epochs": 4, "snapshots": 2, "umap": False}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    graded_table(600).to_csv(file := tmp_path_factory.mktemp("data") / "cups.csv", index=False)
    return file


@pytest.fixture(scope="module")
def seeds(runs, data):
    return train(data, runs / "seeds", methods=["sord"], seeds=[0, 1], **BRIEF)


def headings(page):
    return expect(page.locator("[data-testid=stDataFrame] [role=columnheader]"))


def test_results_open_on_a_real_comparison_and_one_seed_gets_no_verdict_but_plays(page, app):
    page.goto(f"{app}/results")
    expect(page.locator(".st-key-verdict")).to_contain_text("On winequality-red")
    choose(page, "Folder", "Demo: spiral")
    expect(page.get_by_text("A verdict needs at least two seeds")).to_be_visible()
    at_rest(page)
    headings(page).to_contain_text(["Method", "MAE"])
    for absent in ("Verdict", "RPS"):
        expect(page.get_by_test_id("stDataFrame").first.locator("[role=columnheader]")).not_to_contain_text(
            [absent]
        )
    expect(page.locator(".st-key-verdict")).to_have_count(0)
    tick_row(page, 0)
    click(page, "Play the selected runs", "link")
    expect(panels(page)).to_have_count(1)


def test_differences_sort_by_value_and_are_in_sight_in_a_small_window(page, app, runs):
    methods = {CONTROL: 0.5, LINE: 0.3, "sord": 0.7, "coral": 0.4, "soft-binomial-euclidean": 0.6}
    for backbone in ("vit_small_patch14_dinov2.lvd142m", "resnet18"):
        for method, mae in methods.items():
            store_runs(
                runs / "wide" / backbone, method, mae + mae * WOBBLE[:2], settings={"backbone": backbone}
            )
    page.set_viewport_size({"width": 1000, "height": 1400})
    note_painted_texts(page)
    page.goto(f"{app}/results?folder=runs/wide")
    expect(page.get_by_text("How far to trust")).to_be_visible()
    width = page.get_by_test_id("stDataFrame").first.bounding_box()["width"]
    assert all(painted_span(page, text)[1] < width for text in ("Δ MAE", "95% from", "to", "Verdict"))
    assert sorted_column(page, "Δ MAE") == [-0.2, -0.2, -0.1, -0.1, 0.1, 0.1, 0.2, 0.2]


def test_blue_is_better_in_every_chart_and_the_maps_headings_are_whole(page, app, runs):
    page.goto(f"{app}/results?folder=measured/map")
    charts = page.get_by_role("img", name="Chart:")
    expect(charts).to_have_count(2)
    gain = charts.first.locator("g:has(> title)").filter(has_text=re.compile(r": \+0\.0[5-9]")).first
    cell = Image.open(io.BytesIO(gain.screenshot())).convert("RGB")
    red, _, blue = max(cell.getcolors(10**6))[1]
    assert blue > red + 30
    room = charts.first.bounding_box()
    texts = [text.bounding_box() for text in charts.first.locator("[id^=xtick] [id^=text]").all()]
    assert len(texts) > 2 and all(box["y"] + box["height"] <= room["y"] + room["height"] for box in texts)
    assert all(one["x"] + one["width"] <= other["x"] for one, other in pairwise(texts))
    store_runs(runs / "gain", CONTROL, [0.5] * 5)
    store_runs(runs / "gain", LINE, 0.3 + WOBBLE)
    go_to(page, "/results?folder=runs/gain")
    better = charts.first.locator("g:has(> title)").filter(has_text=re.compile(r"Hard-Linear: -0.* better"))
    expect(better.locator("use")).to_have_css("fill", "rgb(10, 132, 200)")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 760})
    page.reload()
    name = charts.first.locator("text", has_text="Hard-Linear")
    expect(name).to_have_css("fill", "rgb(232, 234, 240)")
    assert name.bounding_box()["height"] > 12 and charts.first.bounding_box()["width"] < 390


def test_a_control_stays_with_its_folder(page, app, runs):
    store_runs(runs / "without", LINE, 0.7 + WOBBLE)
    store_runs(runs / "without", "sord", 0.6 - WOBBLE)
    for method in (CONTROL, LINE, "sord"):
        store_runs(runs / "with", method, 0.5 + WOBBLE)
    page.goto(f"{app}/results?folder=runs/without")
    expect(list_box(page, "Control")).to_have_value("Hard-Linear")
    choose(page, "Compare on", "Accuracy %")
    choose(page, "Folder", "with")
    expect(list_box(page, "Control")).to_have_value("UPL, Euclidean")
    expect(list_box(page, "Compare on")).to_have_value("Accuracy %")


def test_trust_says_how_many_to_hand_over_and_keeps_its_coverage(page, app, seeds):
    shares = np.arange(60) / 100
    errors = np.mean(
        [
            errors_after_handing_over(own.test, own.sharpness, shares)
            for own in map(require_calibration, seeds)
        ],
        axis=0,
    )
    wanted = round(errors[30] + 0.001, 3)
    page.goto(f"{app}/results")
    expect(list_box(page, "Folder")).to_have_value("seeds")
    fill(page, "The MAE that you can accept", str(wanted))
    answer = expect(page.get_by_text(f"Hand over {shares[errors <= wanted][0]:.0%}. The MAE of the other"))
    answer.to_be_visible()
    described = page.get_by_role("img", name="share handed to a person").get_attribute("aria-label")
    last = int(re.search(r"(\d+)% handed over", described)[1]) / 100
    assert (1 - last) * len(require_calibration(seeds[0]).test) > 29.9
    page.get_by_text("Before → after calibration").scroll_into_view_if_needed()
    headings(page).to_contain_text(["Calibrated on, each run", "Covered, all 2 test sets"])
    fill(page, "Coverage %", "99")
    refusal = expect(page.get_by_text(re.compile(r"A coverage of 99% .* at most 98\.\d%")))
    refusal.to_be_visible()
    page.reload()
    refusal.to_contain_text("“Val share” on the Train page")
    answer.to_be_visible()
    page.get_by_role("link", name="Open the form on Train").first.click()
    unfold(page, "More settings")
    expect(page.get_by_label("Val share")).to_be_visible()


def test_a_prediction_follows_its_coverage_and_its_chosen_sample(page, app, data, seeds):
    def width():
        table = pd.read_csv(downloaded(page, "Download all predictions"))
        return (table["high"] - table["low"]).mean()

    note_painted_texts(page)
    page.goto(f"{app}/predict?run=runs/seeds/sord-seed0")
    upload(page, data)
    fill(page, "Coverage %", "80")
    page.wait_for_url(re.compile("coverage=80"))
    click(page, "Predict")
    expect(page.get_by_text("80% range")).to_be_visible()
    page.reload()
    expect(page.get_by_text("80% range")).to_be_visible()
    expect(page.get_by_label("Coverage %", exact=True)).to_have_value("80")
    narrow = width()
    fill(page, "Coverage %", "98")
    expect(page.get_by_text("98% range")).to_be_visible()
    assert width() > narrow

    table, card = pd.read_csv(downloaded(page, "Download all predictions")), page.locator(".st-key-answer")
    click(page, "Why", "tab")
    for way, place in (("Next", 1), ("Next", 2), ("Back", 1), ("Back", 0)):
        press(page, way)
        row = table.iloc[place]
        grade = int(row["prediction"])
        expect(card).to_contain_text(f"Sample {int(row['id'])}Grade{grade}")
        expect(card).to_contain_text(f"Sure{row[f'calibrated_{grade}']:.0%}")
        bar = page.get_by_role("table", name="P and Q").get_by_role("cell").nth(grade - 3)
        assert float(bar.inner_text()) == pytest.approx(row[f"calibrated_{grade}"], abs=0.006)
    assert abs(row[f"calibrated_{grade}"] - row[f"p_{grade}"]) > 0.02
    press(page, "Explain")
    expect(page.get_by_test_id("cpl-why")).to_contain_text("Expected grade before calibration")
    chances = [table[f"calibrated_{grade}"][place] for place, grade in table["prediction"][:500].items()]
    assert max(chances) > 0.995
    assert sorted_column(page, "sure")[0] == round(100 * min(chances))


def test_no_other_run_answers_for_one_that_is_gone_or_diverged(page, app, runs, data, seeds):
    train(data, runs / "blast", methods=["regression"], optimizer="sgd", lr=1e6, **BRIEF)
    page.goto(f"{app}/predict?run=runs/blast/regression-seed0")
    expect(page.get_by_role("alert")).to_contain_text(
        "'runs/blast/regression-seed0' cannot predict, since it is diverged"
    )
    shutil.copytree(seeds[0].path, runs / "newest" / "copy", copy_function=shutil.copy)
    page.goto(f"{app}/predict")
    upload(page, data)
    click(page, "Predict")
    expect(page.get_by_text("90% range")).to_be_visible()
    shutil.rmtree(runs / "newest")
    visit(page, "Playground")
    visit(page, "Predict")
    expect(page.get_by_role("alert")).to_contain_text("The run 'runs/newest/copy' is not here")
    expect(page.get_by_role("button", name="Predict")).to_be_hidden()
