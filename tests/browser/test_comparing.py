"""Comparisons on the Results page."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import compare
from cpl_core.experiments.comparison.folder import folder_lock
from cpl_core.jobs.queue import Queue
from cpl_core.watching import Watcher
from tests.browser.driving import at_rest, choose, click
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
