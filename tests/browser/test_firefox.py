"""What browsers do differently: history and downloads. Selenium drives a Firefox that is already installed."""

import os
import shutil

import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.processes import ROOT, wait_until

SEARCH = os.pathsep.join(
    [str(ROOT / ".firefox" / "bin" / "FirefoxApp"), str(ROOT / ".firefox" / "bin"), os.environ["PATH"]]
)
FIREFOX, DRIVER = (shutil.which(name, path=SEARCH) for name in ("firefox", "geckodriver"))
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver"),
]


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    monkeypatch.setenv("SE_OFFLINE", "true")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    for argument in ("--headless", "--width=1400", "--height=900"):
        options.add_argument(argument)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        driver.implicitly_wait(60)
        yield driver


def test_back_and_downloads(firefox, served, runs, tmp_path):
    def click(text, kind="button"):
        firefox.find_element(
            "xpath", f"//*[self::{kind} or @role='{kind}'][normalize-space()='{text}']"
        ).click()

    def shows(text):
        script = "return document.querySelector('[aria-label=Player]')?.textContent ?? ''"
        WebDriverWait(firefox, 60).until(lambda _: text in firefox.execute_script(script))

    firefox.get(f"{served[0]}/?run=demo/spiral/hard-linear-seed0#epoch=60&part=all&tab=selection&lasso=_w")
    shows("8 selected")
    before = firefox.current_url
    click("Runs", "p")
    firefox.find_element("css selector", "[aria-label*='Folder of runs']").click()
    click("Demo: photos", "option")
    shows("photos")
    firefox.find_element("css selector", "h1").click()
    ActionChains(firefox).send_keys(Keys.HOME, Keys.SPACE).perform()
    shows("epoch 24 of 24")
    firefox.back()
    shows("epoch 60 of 60")
    shows("8 selected")
    assert firefox.current_url == before
    click("Download CSV")
    click("Export", "p")
    click("Download", "p")
    wait_until(lambda: (tmp_path / "cpl-layouts.html").exists() and not any(tmp_path.glob("*.part")))
    assert len(pd.read_csv(tmp_path / "selection.csv")) == 8
    firefox.get((tmp_path / "cpl-layouts.html").as_uri())
    shows("8 selected")
