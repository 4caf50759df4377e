import re

import pandas as pd
from playwright.sync_api import expect

from cpl_core import find_runs, train
from tests.browser.driving import (
    at_rest,
    choose,
    click,
    downloaded,
    fill,
    open_runs_menu,
    player,
    tick_row,
    unfold,
    upload,
)
from tests.support.ratings import wide_table
from tests.support.samples import reviews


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
