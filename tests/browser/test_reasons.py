"""Depth, groups, two runs, the ruler and one sample's why."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from cpl_core import open_run, train
from cpl_core.analysis.subgroups import error_interval
from cpl_core.common.locations import DEMOS
from cpl_core.exports.formats import ExportOptions, export_bytes
from cpl_core.viewer.selection import selection_table
from cpl_core.viewer.state import read_scene
from cpl_core.viewer.views import run_view
from tests.browser.driving import click, downloaded, expect_state, panels, pictures, player, press, set_option
from tests.support.samples import graded_table


def demos(folder, *methods):
    return [open_run(DEMOS / folder / f"{method}-seed0") for method in methods]


def best_errors(run):
    return np.abs(run.arrays(run.progress.best)["predicted"].astype(int) - run.tracked.labels)


def selected_ids(page):
    click(page, "Selection", "tab")
    return set(pd.read_csv(downloaded(page, "Download CSV"), dtype=str)["id"])


def test_the_samples_unroll_from_the_input_to_the_features(page, opened):
    (run,) = demos("spiral", "hard-linear")
    opened([run], "best=true&tab=layers")
    at_features, orders = pictures(page), run_view(run).layers.arrays["sample_order"]
    page.get_by_label("Depth").focus()
    for name, order in zip(("layer 2", "layer 1", "input"), orders[-2::-1], strict=True):
        page.keyboard.press("ArrowLeft")
        expect(panels(page)).to_contain_text(f"{name} · best epoch")
        expect(panels(page)).to_contain_text(f"order {order:.2f}")
    assert pictures(page) != at_features
    set_option(page, "Speed", "4")
    press(page, "Unroll")
    expect(player(page)).to_have_attribute("data-depth", "1")
    assert pictures(page) == at_features


def test_a_column_colours_filters_and_groups_as_in_python(page, opened):
    (run,) = demos("diamonds", "hard-linear")
    opened([run], "best=true&tab=errors")
    before, held = pictures(page), run.tracked.parts != 0
    page.get_by_label("Colour", exact=True).select_option(label="cut")
    assert pictures(page) != before
    cuts = run.tracked.texts.table()["cut"]
    for cut, errors in pd.Series(best_errors(run)[held]).groupby(cuts[held].to_numpy()):
        low, high = error_interval(errors.to_numpy())
        said = f"MAE {errors.mean():.2f}, from {low:.2f} to {high:.2f}, of {len(errors)} samples"
        row = page.get_by_role("row").filter(has=page.get_by_role("button", name=cut, exact=True))
        expect(row.get_by_role("img")).to_have_accessible_name(said)
    press(page, "Ideal")
    page.get_by_label("Show Fair").click()
    errors = page.get_by_role("table", name="MAE by group")
    page.get_by_label("Colour", exact=True).select_option(label="color")
    page.get_by_label("Group by").select_option(label="By cut")
    expect(page.get_by_label("Show Fair")).not_to_be_checked()
    expect(errors.get_by_role("button")).to_have_count(cuts[held].nunique() - 1)
    expect_state(page, by="color", without="%7B%22cut%22%3A%5B0%5D%7D", group="column%3Acut")
    assert selected_ids(page) == set(np.array(run.tracked.texts.ids)[held & (cuts == "Ideal")])
    views = [run_view(run)]
    assert set(selection_table(views, read_scene(page.url, views))["cut"]) == {"Ideal"}
    points = pd.read_csv(
        io.BytesIO(export_bytes([run], "csv", ExportOptions(table="points", scene=page.url)))
    )
    assert (points["kind"] == "sample").sum() == (held & (cuts != "Fair")).sum()


def test_counts_select_their_samples(page, opened):
    control, line = runs = demos("diamonds", "upl-euclidean", "hard-linear")
    ids, held = np.array(line.tracked.texts.ids), line.tracked.parts != 0
    opened(runs, "epoch=1&tab=pair")
    press(page, "Go to their best epochs")
    for name, chosen in (
        ("Fixes", (best_errors(control) > 0) & (best_errors(line) == 0)),
        ("Breaks", (best_errors(control) == 0) & (best_errors(line) > 0)),
    ):
        click(page, "Two runs", "tab")
        press(page, f"{name} {(held & chosen).sum()}")
        assert selected_ids(page) == set(ids[held & chosen])
    click(page, "Confusion", "tab")
    cell = held & (line.tracked.labels == 2) & (line.arrays(line.progress.best)["predicted"] == 1)
    page.locator(".cpl-matrix").last.get_by_label(
        f"true SI1, predicted SI2: {cell.sum()}", exact=True
    ).click()
    assert selected_ids(page) == set(ids[cell])


def test_the_ruler_runs_from_clean_to_ruined_and_follows_the_clock(page, opened):
    (run,) = demos("photos", "hard-semicircular")
    opened([run], "best=true&tab=ruler")
    expect(page.locator(".cpl-epoch")).to_contain_text(f"epoch {run.epochs[run.progress.best]:g} of")
    tiles = page.get_by_test_id("cpl-ruler").locator("figure")
    expect(tiles.first).to_be_visible()
    titles = tiles.evaluate_all("all => all.map(tile => tile.title)")
    grades = [run.info.classes.index(title.split(": ")[1]) for title in titles]
    assert np.corrcoef(grades, range(len(grades)))[0, 1] > 0.9
    page.keyboard.press("Home")
    expect(tiles).not_to_have_count(len(titles))


def test_a_page_without_a_server_shows_what_was_stored(page, opened):
    (run,) = demos("photos", "hard-linear")
    view, why = run_view(run), page.get_by_test_id("cpl-why")
    unexplained = next(row for row in run.tracked.rows if row not in view.explanations)
    opened([run], f"best=true&tab=why&sample={view.key_of(unexplained)}")
    expect(why).to_contain_text("cpl explain adds that")
    press(page, "Next")
    heat = why.get_by_role("img", name="Heat map")
    small = heat.bounding_box()["width"]
    heat.click()
    assert heat.bounding_box()["width"] > 2 * small and why.locator("figure").count() == 5


@pytest.fixture(scope="module")
def own_run(runs, tmp_path_factory):
    graded_table().to_csv(table := tmp_path_factory.mktemp("data") / "t.csv", index=False)
    return train(table, runs / "own", label="grade", methods=["hard-linear"], epochs=8, umap=False)[0]


def test_the_app_explains_on_request_a_runs_own_samples_and_new_ones(page, app, own_run):
    pushes = page.get_by_role("table", name="Pushes")
    page.goto(f"{app}/?run=runs/own/hard-linear-seed0#tab=why&best=true")
    press(page, "Next")
    press(page, "Explain")
    expect(pushes.get_by_role("row")).to_have_count(3)
    expect_state(page, best="true")

    page.goto(f"{app}/predict?run=runs/own/hard-linear-seed0")
    page.get_by_text("Type a row").click()
    expect(page.get_by_role("button", name="Predict", exact=True)).to_be_enabled()
    click(page, "Predict")
    click(page, "Why", "tab")
    press(page, "Explain")
    expect(pushes.get_by_role("row").filter(has_text="kind")).to_contain_text(re.compile("café.*−"))


def test_cpl_explain_writes_a_page_that_opens_on_the_reasons(page, own_run, cpl, tmp_path):
    graded_table(4, seed=1).to_csv(tmp_path / "new.csv", index=False)
    cpl("explain", own_run.path, tmp_path / "new.csv", "-o", tmp_path / "why.html")
    page.goto((tmp_path / "why.html").as_uri())
    expect(page.get_by_role("table", name="Pushes").get_by_role("row").first).to_contain_text("size")
