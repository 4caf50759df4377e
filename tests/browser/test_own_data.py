import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from cpl_core import find_runs, open_run, train
from tests.browser.driving import (
    assert_plays,
    at_rest,
    choose,
    click,
    downloaded,
    fill,
    go_to,
    open_list,
    open_runs_menu,
    panels,
    player,
    press,
    tick_row,
    unfold,
    upload,
    visit,
)
from tests.support.ratings import wide_table
from tests.support.samples import GRADES, graded_table, reviews


def test_from_an_upload_through_a_refresh_to_a_playing_layout_and_a_prediction(page, app, runs, tmp_path):
    """With the app's own workers."""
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


def test_from_a_file_with_two_raters_through_a_sweep_to_whether_a_model_is_as_good(
    page, app, runs, tmp_path, warm_worker
):
    wide_table(count=120).drop(columns="cy").dropna(how="all", subset=["ann", "bo"]).to_csv(
        tmp_path / "apples.csv", index=False
    )
    page.goto(f"{app}/train")
    upload(page, tmp_path / "apples.csv")
    page.get_by_text("A column for each rater").click()
    unfold(page, "Try several values")
    for label, names in (("The raters' columns", ["ann", "bo"]), ("A small D", ["2", "4"])):
        for name in names:
            choose(page, label, name)
            page.keyboard.press("Escape")
            at_rest(page)
    expect(page.get_by_text("Results then says whether a model is as good as a rater")).to_be_visible()
    fill(page, "Epochs", "2")
    page.get_by_text("Compute UMAP too").click()
    expect(page.locator("code", has_text="cpl train")).to_contain_text("--epochs 2 --sweep dim=2,4 --no-umap")
    click(page, "Start training")
    click(page, "Is it as good as a rater?", "link")
    expect(page.get_by_text(re.compile("^On apples, the best model, .* a held-out rater"))).to_be_visible()
    expect(page.get_by_role("heading", name="What helps?")).to_be_visible()
    assert sorted(run.info.settings["dim"] for run in find_runs(runs / "apples")[0]) == [2, 2, 2, 4, 4, 4]


def test_text_is_searched_audited_corrected_and_graded_at_the_first_click(
    page, app, runs, encoder, warm_worker
):
    frame = reviews()
    frame.loc[0, ["review", "stars"]] = "<b>so</b> GRÉAT, great", 1
    frame.to_csv(runs / "reviews.csv", index=False)
    asked = {
        "label": "stars",
        "text_column": "review",
        "backbone": encoder,
        "epochs": 20,
        "lr": 0.01,
        "snapshots": 3,
    }
    train(runs / "reviews.csv", runs / "reviews", methods=["hard-semicircular"], umap=False, **asked)
    page.goto(f"{app}/?run=runs/reviews/hard-semicircular-seed0")
    page.get_by_label("Search").fill("great <b>")
    click(page, "Training samples", "switch")
    expect(page.get_by_test_id("cpl-selected")).to_have_text("1 selected")
    player(page).get_by_role("cell", name="<b>so</b>").click()
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("<b>so</b> GRÉAT")

    open_runs_menu(page)
    click(page, "Trust")
    expect(page.get_by_text("How wide are the ranges?")).to_be_visible()
    click(page, "Find doubtful labels", "link")
    click(page, "Check the labels")
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("class 1 · in doubt", timeout=120_000)
    tick_row(page, 0)
    ticked = pd.read_csv(downloaded(page, "Download the 1 ticked"))
    assert ticked[["id", "label", "suggested"]].to_numpy().tolist() == [[2, 1, 3]]
    page.reload()
    expect(page.get_by_role("button", name="Download the 1 ticked")).to_be_visible()
    frame.loc[0, "stars"] = 3
    frame.to_csv(runs / "reviews.csv", index=False)
    page.reload()
    expect(page.get_by_text("reviews.csv has changed since")).to_be_visible()
    click(page, "Check again")
    assert pd.read_csv(downloaded(page, "Download all samples")).set_index("id")["label"][2] == 3
    expect(page.get_by_role("button", name="Download the 0 ticked")).to_be_visible()

    page.get_by_text("New samples").first.click()
    page.get_by_label("One text a line").fill("the plot is dull\nthe cast, great")
    # One click both ends the typing and predicts.
    click(page, "Predict")
    expect(page.get_by_text("How often does the range hold")).to_be_visible()
    graded = pd.read_csv(downloaded(page, "Download all predictions"))
    assert graded["prediction"].tolist() == [1, 3] and (graded["low"] <= graded["high"]).all()
