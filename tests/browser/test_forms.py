"""The Train page's form and jobs keep what was chosen, for what it was chosen, and nothing else."""

import re
import shutil

from playwright.sync_api import expect

from cpl_core import DataSpec, Settings, train
from cpl_core.jobs.queue import Job, JobState, Queue
from cpl_core.settings import TrainingRequest
from tests.browser.driving import (
    MARKUP,
    at_rest,
    click,
    fill,
    go_to,
    list_box,
    panels,
    tick_row,
    unfold,
    upload,
    visit,
)
from tests.support.processes import wait_until
from tests.support.samples import graded_table, save_images

BRIEF = {"epochs": 2, "snapshots": 2, "umap": False}


def command(page):
    return expect(page.locator("code", has_text=re.compile("cpl (train|compare)")))


def delete_first_run(page):
    click(page, "Your runs", "radio")
    tick_row(page, 0)
    expect(page.get_by_text("Ticked: ")).to_be_visible()
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_text("cannot be undone")).to_be_hidden()


def test_a_form_survives_and_a_test_file_stays_with_its_data_and_out_of_a_comparison(page, app, table):
    for seed, name in enumerate(("apart.csv", "data.csv"), start=1):
        graded_table(seed=seed).to_csv(table.with_name(name), index=False)
    page.goto(f"{app}/train")
    upload(page, table)
    unfold(page, "How to read the data")
    expect(page.get_by_text("It becomes the test set")).to_be_visible()
    upload(page, table.with_name("apart.csv"), field=1)
    fill(page, "Epochs", "7")
    whole = re.compile("graded.csv.*--test .*apart.csv.*--epochs 7")
    command(page).to_contain_text(whole)
    for come_back in (page.go_back, lambda: visit(page, "Train")):
        visit(page, "Playground")
        come_back()
        command(page).to_contain_text(whole)
    page.reload()
    expect(page.get_by_text("Using apart.csv")).to_be_visible()
    expect(page.get_by_label("Epochs", exact=True)).to_have_value("7")

    click(page, "Get a verdict", "radio")
    expect(page.get_by_text("it takes no test file")).to_be_visible()
    at_rest(page)
    command(page).to_have_text(re.compile(r"^cpl compare (?!.*--(test|epochs))"))
    click(page, "Watch a few runs", "radio")
    expect(page.get_by_text("Using apart.csv")).to_be_visible()

    upload(page, table.with_name("data.csv"))
    command(page).to_have_text(re.compile(r"data.csv(?!.*--test).*--epochs 7"))
    expect(page.get_by_label("Folder for the results")).to_have_value("data")
    click(page, "Clear the form")
    expect(page.get_by_text("First choose the data")).to_be_visible()
    at_rest(page)
    expect(page.get_by_label("Epochs", exact=True)).to_have_value("")


def test_a_second_folder_replaces_the_first_and_its_readme_is_not_its_grades(page, app, tmp_path):
    page.goto(f"{app}/train")
    page.get_by_text("Upload a folder").click()
    expect(page.get_by_text("A folder with one sub-folder")).to_be_visible()
    upload(page, save_images(tmp_path / "leaves", count=4))
    expect(page.get_by_test_id("stImageCaption")).to_have_text(["1", "2", "10"])
    (save_images(tmp_path / "stems", ("3", "4"), count=4) / "README.txt").write_text("Stems, by age\n3, 4\n")
    upload(page, tmp_path / "stems")
    expect(page.get_by_text("8 samples in 2 classes")).to_be_visible()
    expect(list_box(page, "The grades are in")).to_have_value("the names of the sub-folders or files")


def test_a_cancelled_job_with_other_settings_is_refused_and_deleting_its_run_spares_the_forms_upload(
    page, app, runs, table, warm_worker
):
    page.goto(f"{app}/train")
    upload(page, table)
    uploaded = next(runs.glob(".uploads/*/graded.csv"))
    for _ in range(2):
        list_box(page, "Methods").press("Backspace")
    page.keyboard.press("Escape")
    fill(page, "Epochs", "100000")
    fill(page, "Folder for the results", "taken")
    command(page).to_contain_text(re.compile("taken'? .*--method upl-euclidean --epochs 100000"))
    click(page, "Start training")
    expect(panels(page)).to_have_count(1)
    click(page, "Cancel")
    click(page, "Change the settings")
    fill(page, "Epochs", "7")
    command(page).to_contain_text("--epochs 7")
    click(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("epochs was 100000, now 7")
    expect(page.get_by_role("alert")).to_contain_text("Choose another “Folder for the results”")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    assert [job.status for job in Queue(runs, "train").jobs()] == ["cancelled"]
    click(page, "Open Your runs")
    expect(page.get_by_text("Tick runs to open")).to_be_visible()
    delete_first_run(page)
    click(page, "New", "radio")
    expect(page.get_by_text("160 samples in 4 classes")).to_be_visible()
    assert not Queue(runs, "train").jobs()
    assert uploaded.exists() and not (runs / "taken" / "upl-euclidean-seed0").exists()


def test_a_deleted_run_stays_deleted_on_resume_and_comes_back_unticked(page, app, runs, table, warm_worker):
    for folder in runs.glob("[!.]*"):
        shutil.rmtree(folder)
    (deleted, _) = train(table, runs / "cut", methods=["upl-euclidean", "sord"], **BRIEF)
    methods, settings = ("upl-euclidean", "sord", "coral"), Settings(epochs=2, snapshots=2)
    request = TrainingRequest(
        data=DataSpec(source=str(table)),
        out=str(runs / "cut"),
        methods=methods,
        settings=settings,
        umap=False,
    )
    Job(
        runs / ".jobs" / "train" / str(10**18), JobState(request=request, status="cancelled", began=True)
    ).save()
    page.goto(f"{app}/train")
    delete_first_run(page)
    go_to(page, f"/train?section=jobs&job={10**18}")
    click(page, "Resume")
    wait_until(lambda: Queue(runs, "train").jobs()[-1].status == "done")
    assert page.url.endswith(f"job={10**18}")
    expect(page.get_by_text("You deleted upl-euclidean-seed0")).to_be_visible()
    expect(panels(page)).to_have_count(2)
    assert not deleted.path.exists()

    click(page, "Open in Explore", "link")
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    page.go_back()
    expect(list_box(page, "Job")).to_have_value(re.compile("^cut"))

    train(table, runs / "cut", methods=["upl-euclidean"], **BRIEF)
    click(page, "Your runs", "radio")
    expect(page.locator("tbody [role=row]")).to_have_count(3)
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_disabled()


def test_no_run_stays_ticked_out_of_sight_and_deleting_names_each(page, app, runs, table):
    for folder in runs.glob("[!.]*"):
        shutil.rmtree(folder)
    (first,) = train(table, runs / "many-00", methods=["sord"], **BRIEF)
    for place in range(1, 14):
        shutil.copytree(first.path.parent, runs / f"many-{place:02d}")
    page.set_viewport_size({"width": 1280, "height": 1000})
    page.goto(f"{app}/train?section=runs")
    delete = page.get_by_role("button", name="Delete", exact=True)
    expect(page.locator("tbody [role=row]")).to_have_count(14)
    height = page.get_by_test_id("stDataFrame").bounding_box()["height"] / 15
    tick_row(page, 10, height)
    expect(page.get_by_text("Ticked: SORD · many-10")).to_be_visible()
    fill(page, "New name", MARKUP)
    at_rest(page)
    click(page, "Rename")
    expect(delete).to_be_disabled()
    at_rest(page)
    tick_row(page, 13, height)
    expect(delete).to_be_enabled()
    page.reload()
    expect(delete).to_be_disabled()
    tick_row(page, 10, height)
    expect(delete).to_be_enabled()
    at_rest(page)
    tick_row(page, 0)
    expect(page.get_by_text("Ticked: 2 runs")).to_be_visible()
    click(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("SORD · many-00")
    expect(page.get_by_role("dialog")).to_contain_text(f"{MARKUP} · many-10")
    click(page, "Delete for good")
    expect(page.get_by_text("cannot be undone")).to_be_hidden()
    left = {path.parent.name for path in runs.glob("many-*/*")}
    assert left == {f"many-{place:02d}" for place in range(14)} - {"many-00", "many-10"}
