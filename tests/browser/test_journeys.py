"""The app's two main jobs from end to end, with the workers that it starts itself."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import find_runs, open_run
from cpl_core.jobs.queue import Queue
from cpl_core.runs.schema import INFO
from tests.browser.driving import (
    assert_plays,
    click,
    fill,
    go_to,
    list_box,
    open_list,
    panels,
    press,
    tick_row,
    unfold,
    upload,
    visit,
)
from tests.support.samples import GRADES, graded_table


@pytest.fixture
def app(served, runs):
    return served[0]


def test_from_an_upload_through_a_refresh_to_a_playing_layout_and_a_prediction(page, app, runs, tmp_path):
    frame = graded_table().assign(grade=lambda frame: np.array(GRADES)[frame["grade"] - 3])
    frame.to_csv(tmp_path / "tasting.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    page.goto(f"{app}/train")
    upload(page, tmp_path / "tasting.csv")
    expect(page.get_by_text("do not tell their order")).to_be_visible()
    open_list(page, "Class order")
    for grade in GRADES:
        click(page, grade, "option")
    expect(page.get_by_text("160 samples in 4 classes")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_text("Compute UMAP too").click()
    expect(page.locator("code", has_text="cpl train")).to_contain_text("--no-umap")
    click(page, "Start training")
    page.wait_for_url(re.compile("section=jobs"))
    page.reload()
    expect(panels(page)).to_have_count(3)
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    click(page, "Open in Explore", "link")
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    assert_plays(page)
    assert [run.info.classes for run in find_runs(runs / "tasting")[0]] == [GRADES] * 3

    press(page, "UMAP")
    expect(page.get_by_text("No UMAP yet.").first).to_be_visible()
    press(page, "Details")
    page.get_by_role("button", name="Compute it").first.click()
    expect(panels(page).last).to_contain_text("trustworthiness", timeout=90_000)

    visit(page, "Predict")
    frame.drop(columns="grade").head(8).to_csv(tmp_path / "new.csv", index=False)
    expect(page.get_by_text("Choose a run and some new samples")).to_be_visible()
    upload(page, tmp_path / "new.csv")
    click(page, "Predict")
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("predicted poor")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("poor")
    expect(page.get_by_test_id("cpl-readout")).to_have_text(re.compile(r"^predicts 0 · \d\speak"))
    expect(page.get_by_text("Q, proxy to proxies")).to_be_hidden()
    with page.expect_download() as download:
        click(page, "Download all predictions")
    assert (pd.read_csv(download.value.path())["prediction"] == frame["grade"].head(8)).mean() >= 0.75
    frame.assign(weight=100 * frame["weight"]).head(1).to_csv(tmp_path / "heavy.csv", index=False)
    upload(page, tmp_path / "heavy.csv")
    click(page, "Predict")
    expect(page.locator(".st-key-answer")).to_contain_text(re.compile("Unfamiliar: .*weight"))

    go_to(page, "/train?section=runs")
    tick_row(page, 0)
    fill(page, "New name", "**first** try")
    click(page, "Rename")
    path = runs / "tasting" / "upl-euclidean-seed0"
    page.wait_for_function("document.querySelector('[role=grid]')?.textContent.includes('**first** try')")
    assert open_run(path).title == "**first** try"
    # The row stays ticked through a rename.
    click(page, "Delete")
    expect(page.get_by_text("cannot be undone")).to_be_visible()
    assert path.exists()
    click(page, "Delete for good")
    expect(page.get_by_text("cannot be undone")).to_be_hidden()
    assert not path.exists() and any(runs.glob(".uploads/*/tasting.csv"))


def test_from_the_first_screen_to_a_verdict_its_runs_and_its_winner(page, app, runs, table):
    page.goto(app)
    click(page, "Try your own data", "link")
    expect(page.get_by_text("Each method is tuned")).to_be_visible()
    upload(page, table)
    expect(page.get_by_text("160 samples in 4 classes")).to_be_visible()
    open_list(page, "Methods")
    for _ in range(10):
        page.keyboard.press("Backspace")
    page.keyboard.press("Escape")
    unfold(page, "Folds and trials")
    for label, value in {"Folds": 2, "Repeats": 1, "Trials": 1, "Inner folds": 1}.items():
        fill(page, label, str(value))
        expect(page.locator("pre")).to_contain_text(f"--{label.lower().replace(' ', '-')} {value}")
    unfold(page, "More settings")
    fill(page, "Epochs", "4")
    expect(page.locator("pre")).to_contain_text("--epochs 4")
    click(page, "Start the comparison")
    expect(page.get_by_role("progressbar")).to_be_visible()
    verdict = expect(page.get_by_text("On graded, no layout beats UPL (Euclidean)"))
    verdict.to_be_visible(timeout=120_000)
    click(page, "Play the chosen runs", "link")
    expect(panels(page)).to_have_count(3)
    assert_plays(page)
    page.go_back()
    verdict.to_be_visible()

    page.goto(page.url.replace("/train", "/compare"))
    kept = open_run(runs / "compare-graded" / "best")
    expect(page.get_by_text(f"{kept.info.vote.title} is kept to predict with")).to_be_visible()
    click(page, f"Predict with {kept.info.vote.title}", "link")
    expect(list_box(page, "Run")).to_have_value(f"Kept: {kept.info.vote.title} · compare-graded")
    upload(page, table)
    click(page, "Predict")
    expect(page.get_by_test_id("stMetric")).to_contain_text(["Grade", "90% range", "Sure"])
    expect(page.locator(".cpl-tag").first).to_have_text(re.compile(r"^\d+ group centres$"))
    page.get_by_text("How often does the range hold").click()
    # A row holds a grade, and then its share that was covered.
    rows = page.get_by_role("row", include_hidden=True)
    shares = expect(
        rows.filter(has=page.locator("td:text-is('of 40')")).filter(has_text=re.compile(r"\d\dof 40"))
    )
    shares.to_have_count(4)
    go_to(page, "/?run=runs/compare-graded/best&trust=yes")
    expect(page.get_by_text("This winner was fitted on all the data")).to_be_visible()
    shares.to_have_count(4)

    (kept.path / INFO).write_bytes(b"cut")
    go_to(page, "/predict?run=runs/compare-graded/best")
    page.get_by_role("link", name="Open it on Results, to resume it").click()
    verdict.to_be_visible()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        click(page, "scores.csv")
    assert pd.read_csv(download.value.path())["method"].nunique() == 4

    go_to(page, "/train?section=jobs")
    click(page, "Change the settings")
    fill(page, "Folds", "3")
    fill(page, "Folder for the results", "compare-graded")
    expect(page.locator("pre")).to_contain_text(re.compile("compare-graded'? --folds 3"))
    click(page, "Start the comparison")
    expect(page.get_by_role("alert")).to_contain_text("folds was 2, now 3")
    assert len(Queue(runs, "compare").jobs()) == 1
