"""The first screen, and every page by keyboard, in the dark, on a phone and under axe-core."""

import os

import pytest
from playwright.sync_api import expect

from tests.browser.driving import at_rest, click, epoch, go_to, layouts, panels, player, press
from tests.support.processes import ROOT

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
CONTROLS = "a[href], button, input, select, textarea, summary"
# Each page, and what shows that it is whole.
PAGES = {
    "": ".cpl-score:visible",
    "?run=demo/photos/hard-linear-seed0#tab=why&epoch=9": ".cpl-why",
    "learn?step=proxies": ".cpl-lesson canvas",
    "playground": "[data-testid=cpl-playground][data-step]",
    "train": "text=Folder for the results",
    "results": "[data-testid=stDataFrame]",
    "predict": "text=Choose a run and some new samples",
}
OUR_PARTS = ".cpl, .st-key-welcome, .st-key-verdict, .stButton, .stPageLink, [data-testid=stCaptionContainer]"


def test_the_first_screen_names_itself_moves_and_has_few_controls(page, app):
    page.emulate_media(reduced_motion="no-preference")
    page.goto(app)
    expect(page.get_by_role("heading", name="CPL Explorer")).to_be_visible()
    page.wait_for_function("document.querySelector('.cpl-player')?.dataset.epoch > 0")
    press(page, "Pause")
    at_rest(page)
    is_counted = (
        "one => !one.closest('.cpl-legend, .cpl-panel') && one.checkVisibility({ visibilityProperty: true })"
    )
    assert 12 < page.locator(CONTROLS).evaluate_all(f"all => all.filter({is_counted}).length") <= 20
    assert page.locator(".cpl-stage").bounding_box()["height"] > 0.7 * page.viewport_size["height"]
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")
    for canvases, least in ((layouts(page), 180), (page.get_by_label("P against Q in"), 130)):
        boxes = [canvas.bounding_box() for canvas in canvases.all()]
        assert len(boxes) == 5 and len({box["y"] for box in boxes}) == 1 and boxes[0]["height"] > least
    expect(page.get_by_role("switch", name="Training samples")).to_be_in_viewport(ratio=1)
    expect(page.get_by_test_id("stTopNavLink")).to_have_text(
        ["Explore", "Learn", "Playground", "Train", "Results", "Predict"]
    )
    expect(page.get_by_role("button", name="UMAP")).to_have_count(1)
    expect(player(page)).not_to_contain_text("MAE")
    press(page, "Details")
    expect(panels(page).first).to_contain_text("MAE")
    click(page, "Take the lesson", "link")
    expect(page.get_by_role("heading", name="Some classes have an order")).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_every_page_fits_and_axe_finds_nothing_serious(scheme, width, page, app):
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is not installed. Run: npm ci")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 760})
    faults = {}
    page.goto(app)
    page.evaluate(AXE.read_text("utf-8"))
    for address, whole in PAGES.items():
        if address:
            go_to(page, f"/{address}")
        page.locator(whole).first.wait_for()
        at_rest(page)
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), address
        for found in page.evaluate(
            "parts => axe.run(document.querySelectorAll(parts), { resultTypes: ['violations'] })", OUR_PARTS
        )["violations"]:
            if found["impact"] in ("serious", "critical"):
                faults[address, found["id"]] = [node["html"][:150] for node in found["nodes"][:3]]
    assert not faults


def test_on_a_phone_the_menu_closes_when_a_page_is_chosen(page, app):
    page.set_viewport_size({"width": 390, "height": 760})
    page.goto(f"{app}/playground")
    page.locator(PAGES["playground"]).wait_for()
    at_rest(page)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNavLink").filter(has_text="Train").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    page.get_by_text("Built-in set").click(timeout=10_000)
    expect(page.get_by_text("samples in 8 classes")).to_be_visible()


def test_the_keyboard_alone_reaches_the_options_the_details_and_each_page(page, app):
    def tab_to(name):
        for _ in range(200):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText?.trim()") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    page.goto(app)
    expect(panels(page)).to_have_count(5)
    # With reduced motion, it rests on the trained layouts.
    expect(player(page).get_by_role("button", name="Play")).to_be_visible()
    assert epoch(page) == 60
    tab_to("Options")
    tab_to("Worst error")
    expect(page.get_by_test_id("cpl-sample")).to_contain_text("Sample")
    tab_to("Details")
    tab_to("Confusion")
    expect(page.locator(".cpl-matrix")).to_have_count(5)
    for name, address in (("Train", "train"), ("Results", "results"), ("Predict", "predict")):
        tab_to(name)
        page.locator(PAGES[address]).first.wait_for()
        at_rest(page)
    tab_to("Predict")
    expect(page.get_by_text("First choose or type some samples")).to_be_visible()
