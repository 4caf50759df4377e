"""A page keeps what the user chose, and says what it shows."""

import re
import shutil
from contextlib import suppress

import pandas as pd
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from cpl_core import DataSpec, Settings, open_run, train
from cpl_core.jobs.queue import Queue
from cpl_core.runs.manage import rename_run
from cpl_core.settings import TrainingRequest
from tests.browser.driving import choose, click, fill, open_list, panels, settle, tick_row, unfold, upload
from tests.support.processes import wait_until
from tests.support.samples import graded_table, save_images

BRIEF = {"epochs": 2, "snapshots": 2, "umap": False}


@pytest.fixture(autouse=True)
def no_runs(runs):
    for folder in runs.glob("[!.]*"):
        shutil.rmtree(folder)


def test_results_stay_on_their_folder_and_name_what_is_left_out(page, app, runs, table):
    train(table, runs / "m", methods=["sord"], **BRIEF)
    train(table, runs / "n" / "plain", methods=["sord"], **BRIEF)
    train(table, runs / "n" / "less", methods=["sord"], drop=["size"], **BRIEF)
    train(table, runs / "n" / "blast", methods=["regression"], optimizer="sgd", lr=1e6, **BRIEF)
    page.goto(f"{app}/results")
    choose(page, "Folder", "n")
    expect(page.get_by_text("blast/regression-seed0 is diverged")).to_be_visible()
    choose(page, "Data", "graded (no options)")
    expect(page.get_by_text("test set of graded (no options)")).to_be_visible()
    train(table, runs / "a", methods=["coral"], **BRIEF)
    choose(page, "Measured on", "validation set")
    shown = expect(page.get_by_text("validation set of graded (no options), from the folder “n”"))
    shown.to_be_visible()
    page.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        click(page, "results.csv")
    page.keyboard.press("Escape")
    assert download.value.suggested_filename == "n-graded-no-options-val-results.csv"
    assert pd.read_csv(download.value.path())["method"][0] == "sord"
    page.go_back()
    expect(page.get_by_text("test set of graded (no options)")).to_be_visible()
    page.go_forward()
    shown.to_be_visible()
    page.reload()
    shown.to_be_visible()
    click(page, "Play a run of each row", "link")
    expect(panels(page)).to_have_count(1)
    page.go_back()
    shown.to_be_visible()


def test_delete_aims_at_the_ticked_run_after_a_sort_and_a_rename(page, app, runs, table):
    train(table, runs / "mine", methods=["upl-euclidean", "sord", "coral"], **BRIEF)
    page.goto(f"{app}/train?section=runs")
    grid = page.get_by_test_id("stDataFrame")
    expect(grid.locator("[role=gridcell]").nth(1)).to_have_text("UPL, Euclidean")
    settle(page)
    grid.click(position={"x": 0.3 * grid.bounding_box()["width"], "y": 18})
    expect(grid.locator("[role=gridcell]").nth(1)).to_have_text("CORAL")
    tick_row(page, 0)
    expect(page.get_by_text("Ticked: CORAL")).to_be_visible()
    fill(page, "New name", "Zebra")
    click(page, "Rename")
    expect(page.get_by_text("Ticked: Zebra")).to_be_visible()
    expect(grid.locator("tbody [role=row][aria-selected=true]")).to_contain_text("Zebra")
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_text("cannot be undone")).to_be_hidden()
    assert sorted(path.name for path in (runs / "mine").iterdir()) == ["sord-seed0", "upl-euclidean-seed0"]


def downloaded(page):
    with page.expect_download() as download:
        click(page, "Download all predictions")
    return pd.read_csv(download.value.path(), dtype="str")


def test_answers_belong_to_their_files_and_their_run(page, app, runs, tmp_path):
    timm = {"backbone": "test_resnet", "pretrained": False, "image_size": 32, **BRIEF}
    for method, classes in (("sord", ("1", "2")), ("coral", ("7", "8"))):
        (run,) = train(save_images(tmp_path / method, classes), runs / "twins", methods=[method], **timm)
        rename_run(run.path, "Twin")
    page.goto(f"{app}/predict")
    choose(page, "Run", re.compile("Twin.*coral"))
    page.wait_for_url(re.compile("coral"))
    files = [
        shutil.copy(tmp_path / "sord" / name / f"{name}-0.png", tmp_path / "sord" / name / "leaf.png")
        for name in "12"
    ]
    upload(page, files, name="the uploaded files")
    click(page, "Predict")
    answers = downloaded(page)
    assert sorted(answers["id"]) == ["leaf (2).png", "leaf.png"] and list(answers)[2:] == [
        "p_7",
        "p_8",
        "unfamiliar",
    ]

    page.get_by_text("Local path").click()
    fill(page, "A table, an .npz, an image or a folder", str(tmp_path / "coral" / "7"))
    expect(page.get_by_role("button", name="Download all predictions")).to_be_hidden()
    click(page, "Predict")
    expect(page.get_by_text("The predictions for 7, by Twin")).to_be_visible()
    assert len(downloaded(page)) == 10

    shutil.rmtree(run.path)
    train(save_images(tmp_path / "other", ("3", "4", "5")), runs / "twins", methods=["coral"], **timm)
    page.reload()
    expect(page.get_by_text("Choose a run and some new samples")).to_be_visible()
    page.get_by_text("Local path").click()
    fill(page, "A table, an .npz, an image or a folder", str(tmp_path / "coral" / "7"))
    expect(page.get_by_text("trained again since")).to_be_visible()


def test_the_form_outlasts_a_new_order_a_busy_queue_and_a_failed_job(page, app, runs, table, warm_worker):
    queue = Queue(runs, "train")
    long = TrainingRequest(
        data=DataSpec(source=str(table)),
        out=str(runs / "long"),
        methods=("sord",),
        settings=Settings(epochs=100_000),
    )
    busy = queue.submit(long)
    waiting = queue.submit(long.model_copy(update={"out": str(runs / "graded")}))
    page.goto(f"{app}/train")
    expect(panels(page)).to_have_count(0)
    choose(page, "Job", re.compile("^long"))
    expect(panels(page)).to_have_count(1)
    # The next job stays waiting, and nothing trains meanwhile.
    warm_worker.acquire()
    busy.cancel()
    click(page, "New", "radio")
    graded_table().assign(grade=lambda frame: frame["grade"].mask(frame.index < 5, -99)).to_csv(
        table.with_name("graded.tsv"), sep="\t", index=False
    )
    upload(page, table.with_name("graded.tsv"))
    expect(page.get_by_text("set “Missing” to -99")).to_be_visible()
    expect(page.get_by_label("Folder for the results")).to_have_value("graded-2")
    fill(page, "Epochs", "3")
    fill(page, "Dimensions", "1")
    choose(page, "Methods", "Hard-Semicircular")
    page.keyboard.press("Escape")
    unfold(page, "How to read the data")
    open_list(page, "Missing")
    page.keyboard.type("-99")
    page.get_by_text("Add: -99").click()
    page.keyboard.press("Escape")
    expect(page.get_by_text("155 samples in 4 classes")).to_be_visible()

    order = page.get_by_role("combobox", name="Class order")
    order.press("Backspace")
    expect(page.get_by_text("Still to place: 6")).to_be_visible()
    choose(page, "Class order", "6")
    page.keyboard.press("Escape")
    command = expect(page.locator("code", has_text="cpl train"))
    command.to_contain_text("--epochs 3 --dim 1")
    unfold(page, "More settings")
    fill(page, "Backbone", "cnn")
    expect(page.get_by_text("needs images")).to_be_visible()
    fill(page, "Backbone", "")
    page.get_by_text("Compute UMAP too").click()
    command.to_contain_text("--no-umap")

    waiting.cancel()
    warm_worker.release()
    click(page, "Start training")
    expect(page.get_by_text("needs a plane: set “Dimensions” to 2 or more")).to_be_visible()
    address = page.url
    page.context.clear_cookies()
    page.goto(address)
    click(page, "Change the settings")
    command.to_contain_text(re.compile("graded.tsv.*--missing -99.*--epochs 3 --dim 1 --no-umap"))
    fill(page, "Dimensions", "2")
    command.to_contain_text("--dim 2")
    click(page, "Start training")
    wait_until(lambda: queue.jobs()[-1].status == "done")
    assert open_run(next(runs.glob("graded*/centred-linear-seed0"))).epochs[-1] == 3


def test_one_clip_is_drawn_at_a_time_blocks_no_figure_and_ends_with_its_visitor(page, app, runs, table):
    def open_export(page, what, scene):
        page.goto(f"{app}/?{scene}")
        click(page, "Export")
        choose(page, "What", what)

    train(table, runs / "brief", methods=["sord"], **BRIEF)
    other = page.context.new_page()
    open_export(page, "Figure, PNG", "run=runs/brief/sord-seed0")
    open_export(other, "Clip, MP4", "run=demo/spiral/hard-linear-seed0&run=demo/diamonds/hard-linear-seed0")
    click(other, "Draw the clip")
    expect(other.get_by_text("Drawing the clip")).to_be_visible()
    with page.expect_download():
        click(page, "Download")
    choose(page, "What", "Clip, GIF")
    click(page, "Draw the clip")
    expect(page.get_by_text("one at a time")).to_be_visible()
    other.close()

    def draws():
        with suppress(PlaywrightTimeout):
            page.get_by_role("button", name="Draw the clip").click(timeout=1000)
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        return page.get_by_role("button", name="Download", exact=True).is_visible()

    wait_until(draws)
    with page.expect_download() as download:
        click(page, "Download")
    assert download.value.path().read_bytes().startswith(b"GIF")
