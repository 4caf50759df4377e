import pandas as pd
from playwright.sync_api import expect

from cpl_core import train
from tests.browser.driving import click, downloaded, fill, upload
from tests.support.samples import save_images
from tests.support.scans import RAMP, save


def test_train_asks_which_of_the_nested_folders_are_the_grades(page, app, tmp_path):
    for fold, count in enumerate((2, 5)):
        save_images(tmp_path / f"fold_{fold}", count=count)
    page.goto(f"{app}/train")
    page.get_by_text("Local path").click()
    fill(page, "A table, an .npz or a folder of images", str(tmp_path))
    page.get_by_text("'1', '10', '2'").click()
    expect(page.get_by_text("21 samples in 3 classes")).to_be_visible()
    expect(page.locator("code", has_text="cpl train")).to_contain_text("--classes 1,2,10")


def test_predict_takes_a_scan_with_no_ending(page, app, runs, tmp_path):
    train(save_images(tmp_path / "in"), runs / "scans", methods="sord", backbone="mlp", epochs=1, umap=False)
    page.goto(f"{app}/predict?run=runs/scans/sord-seed0")
    upload(page, save(tmp_path / "IM00001", 4095 * RAMP, 12))
    click(page, "Predict")
    assert pd.read_csv(downloaded(page, "Download all predictions"))["id"].tolist() == ["IM00001"]
