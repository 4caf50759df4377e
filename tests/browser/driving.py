"""What a viewer does with the pages and the player."""

import base64
import io
import re
from contextlib import contextmanager, nullcontext

import numpy as np
from PIL import Image
from playwright.sync_api import expect

MARKUP = "</script><b>é & 日"


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def at_rest(page):
    settle(page)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def visit(page, name):
    page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
    expect(page.locator("[data-testid=stTopNavLink][aria-current=page]")).to_have_text(name)


def go_to(page, address):
    """As by Forward, which spares loading the app again. The old page stays until the new one is drawn."""
    at_rest(page)
    page.evaluate(
        "to => { history.pushState(null, '', to); dispatchEvent(new PopStateEvent('popstate')); }", address
    )


def unfold(page, label):
    """A part of a form, whose fields are drawn only once it is open."""
    fold = page.get_by_test_id("stExpander").filter(has_text=label)
    fold.locator("summary").click()
    expect(fold.locator("input").first).to_be_attached()
    at_rest(page)


def open_runs_menu(page):
    page.get_by_test_id("stPopoverButton").filter(has_text="Runs").click()


def choose_folder_of_runs(page, title):
    open_runs_menu(page)
    choose(page, "Folder of runs", title)
    at_rest(page)
    open_runs_menu(page)
    expect(page.get_by_test_id("stPopoverBody")).to_be_hidden()


def upload(page, files, field=0, name=None):
    at_rest(page)
    page.locator("input[type=file]").nth(field).set_input_files(files)
    expect(page.get_by_text(f"Using {name or files.name}")).to_be_visible()
    at_rest(page)


def list_box(page, label):
    return page.get_by_role("combobox", name=re.compile(rf"(^|\. ){label}"))


def open_list(page, label):
    box = list_box(page, label)
    expect(box).to_be_visible()
    # Any scroll closes an open list, and the end of a rerun can bring one.
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    settle(page)
    box.evaluate("box => box.scrollIntoView({ block: 'center' })")
    settle(page)
    box.click()


def choose(page, label, option):
    open_list(page, label)
    click(page, option, "option")


def fill(page, label, text):
    field = page.get_by_label(label, exact=True)
    # While the page is being drawn again, the old field can stand beside the new one.
    expect(field.and_(page.locator(":enabled"))).to_have_count(1)
    expect(field).to_have_count(1)
    field.fill(text)
    page.keyboard.press("Enter")


def tick_row(page, row, height=35):
    table = page.get_by_test_id("stDataFrame").first
    expect(table.locator("canvas").first).to_be_visible()
    expect(table.locator("[role=gridcell]").first).to_be_attached()
    settle(page)
    table.click(position={"x": 16, "y": 48 + height * row})


def note_painted_texts(page):
    """Before the page is opened. A table is a canvas, and only this tells where its headings are."""
    page.add_init_script(
        """const { fillText } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (text, x, ...rest) {
          (window.paintedAt ??= {})[text] = [x, x + this.measureText(text).width];
          fillText.call(this, text, x, ...rest);
        };"""
    )


def painted_span(page, text):
    """From left to right in its table."""
    return page.wait_for_function("text => window.paintedAt?.[text]", arg=text).json_value()


def sorted_column(page, title):
    """Clicks the heading of this column of the first table, and returns its numbers that are in sight."""
    table = page.get_by_test_id("stDataFrame").first
    at_rest(page)
    table.click(position={"x": painted_span(page, title)[0] + 3, "y": 16})
    heading = table.locator("[role=columnheader]").filter(has_text=f"↑ {title}")
    cells = table.locator(f"tbody td[aria-colindex='{heading.get_attribute('aria-colindex')}']")
    return [float(text) for text in cells.all_text_contents() if text]


def player(page):
    return page.locator("[data-testid=cpl-player][data-epoch]")


@contextmanager
def options(page):
    menu = player(page).locator(".cpl-menu")
    player(page).get_by_role("button", name="Options").click()
    yield menu
    menu.evaluate("menu => menu.hidePopover()")


def set_option(page, label, value):
    with options(page) as menu:
        menu.get_by_label(label).select_option(value)


def press(page, name):
    """A button of the player, in its menu or not."""
    expect(panels(page).first).to_be_visible()
    is_in_menu = player(page).locator(".cpl-menu").get_by_text(name, exact=True).count()
    with options(page) if is_in_menu else nullcontext():
        player(page).get_by_role("button", name=name, exact=True).click()


def epoch(page):
    return float(player(page).get_attribute("data-epoch"))


def expect_state(page, **fields):
    for name, value in fields.items():
        expect(player(page)).to_have_attribute("data-state", re.compile(rf"(^|&){name}={value}(&|$)"))


def panels(page):
    return player(page).get_by_role("region")


def layouts(page):
    return panels(page).locator(".cpl-layout:not([hidden]) > canvas")


def downloaded(page, name):
    with page.expect_download() as download:
        click(page, name)
    return download.value.path()


def settle(page):
    page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")


def pictures(page):
    settle(page)
    return layouts(page).evaluate_all("all => all.map(canvas => canvas.toDataURL())")


def assert_plays(page):
    expect(panels(page).first).to_be_visible()
    reading, before = player(page).get_by_role("status").filter(has_text=" of "), pictures(page)
    start = reading.inner_text()
    press(page, "Play")
    expect(reading).not_to_have_text(start)
    player(page).evaluate(
        "root => [...root.querySelectorAll('button')].find(one => one.textContent === 'Pause')?.click()"
    )
    assert all(old != new for old, new in zip(before, pictures(page), strict=True))


def place_in(page, panel, across, down):
    box = layouts(page).nth(panel).bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, *places):
    page.mouse.move(*places[0])
    page.mouse.down()
    for place in places[1:]:
        page.mouse.move(*place, steps=3)
    page.mouse.up()


def lasso(page, panel, right):
    """The whole height of a panel, from its left edge to this share of its width."""
    drag(
        page,
        *(
            place_in(page, panel, *corner)
            for corner in ((0.01, 0.01), (right, 0.01), (right, 0.99), (0.01, 0.99))
        ),
    )


def playground(page):
    return page.locator("[data-testid=cpl-playground][data-step]")


def open_set_up(page, text):
    """In the playground that the page shows."""
    page.evaluate("text => (location.hash = text)", text)
    settle(page)


def drop_file(page, name, content):
    playground(page).evaluate(
        """(root, [name, bytes]) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
          root.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
        }""",
        [name, list(content)],
    )


def lesson(page):
    return page.get_by_test_id("cpl-lesson")


def in_feature_plane(page, x, y):
    """The place on the screen of a point among the first panel's features, once its view has come to rest."""
    canvas = page.get_by_label("The feature plane").first
    settle(page)
    expect(canvas).to_have_attribute("data-view", re.compile(","))
    (across, up, unit), box = map(float, canvas.get_attribute("data-view").split(",")), canvas.bounding_box()
    return box["x"] + box["width"] / 2 + (x - across) / unit, box["y"] + box["height"] / 2 - (y - up) / unit


def as_array(address):
    return np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB"), int)
