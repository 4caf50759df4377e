"""From a table to a verdict, and on to the player."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import compare, open_run
from cpl_core.experiments.comparison.folder import folder_lock
from cpl_core.jobs.queue import Queue
from cpl_core.runs.schema import INFO
from cpl_core.watching import Watcher
from tests.browser.driving import (
    assert_plays,
    at_rest,
    choose,
    click,
    fill,
    go_to,
    list_box,
    open_list,
    panels,
    unfold,
    upload,
)
from tests.support.results import CONTROL, LINE, WOBBLE, store_comparison, store_runs


class CtrlC(Watcher):
    def progress(self, task, done, total):
        if task == "Comparing":
            raise KeyboardInterrupt


def test_results_follow_resume_and_delete_a_comparison_that_was_stopped(page, app, runs, table, warm_worker):
    with pytest.raises(KeyboardInterrupt):
        protocol = {"folds": 2, "repeats": 1, "trials": 1, "inner_folds": 1}
        compare(table, out := runs / "stopped", methods=["ordinal-logistic"], watcher=CtrlC(), **protocol)
    (out / "notes.txt").write_text("mine")
    with folder_lock(out, 0):
        page.goto(f"{app}/results")
        expect(page.get_by_text("Comparing, outside the app: 0%")).to_be_visible()
        expect(page.get_by_role("button", name="Delete")).to_be_disabled()
    with warm_worker:
        expect(page.get_by_text("Stopped at 0%")).to_be_visible()
        click(page, "Resume")
        expect(page.get_by_text("Waiting for the worker")).to_be_visible()
        click(page, "Cancel")
        expect(page.get_by_text("Stopped at 0%")).to_be_visible()
    at_rest(page)
    click(page, "Resume")
    expect(page.get_by_role("link", name="Predict with Ordinal logistic")).to_be_visible(timeout=120_000)
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.locator(".st-key-verdict")).to_contain_text("On winequality-red")
    assert [path.name for path in out.iterdir()] == ["notes.txt"] and not Queue(runs, "compare").jobs()


def test_from_the_first_screen_to_a_verdict_its_runs_and_its_winner(page, app, runs, table):
    """With the app's own workers."""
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


def test_results_draw_the_measured_map_and_ranks(page, app):
    page.goto(f"{app}/results?folder=measured/map")
    expect(page.get_by_role("img", name="Chart:")).to_have_count(2)
    choose(page, "Condition", "class 3 hidden")
    expect(page.get_by_text("Over 3 data sets, the best mean rank")).to_be_visible()
    choose(page, "Data", "eucalyptus")
    verdict = expect(page.get_by_text("On eucalyptus with class 3 hidden"))
    verdict.to_be_visible()
    page.reload()
    verdict.to_be_visible()


def test_results_show_a_comparison_and_the_runs_in_its_folder(page, app, runs):
    store_comparison(runs / "shared", {CONTROL: 0.5, LINE: 0.4, "constant": 0.3})
    store_runs(runs / "shared", CONTROL, [0.5] * 5)
    store_runs(runs / "shared", LINE, 0.7 + WOBBLE)
    page.goto(f"{app}/results?folder=runs/shared")
    expect(page.get_by_text("No method clearly beats a constant guess")).to_be_visible()
    page.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        click(page, "results.csv")
    assert list(pd.read_csv(download.value.path())["verdict"]) == ["control", "better", "better"]
    page.keyboard.press("Escape")
    page.get_by_text("Trained runs").click()
    verdict = expect(page.get_by_text("and Hard-Linear is worse"))
    verdict.to_be_visible()
    worse = page.get_by_role("img", name="Chart:").locator("g:has(> title)").filter(has_text="worse")
    expect(worse.locator("use")).to_have_css("fill", "rgb(213, 94, 0)")
    page.reload()
    verdict.to_be_visible()
