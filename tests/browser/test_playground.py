"""The playground as a student uses it, from the static site's files with the network cut."""

import gzip
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.driving import click, drag, drop_file, in_feature_plane, open_set_up, playground, settle
from tests.support.processes import wait_until

# By challenge, a right answer and a wrong one.
ANSWERS = {
    "one-peak": ("a=spaced-linear", "a=classification"),
    "two-peaks": ("a.pins=0_0*2_0*4_0*2_1*0_1", "a.pins=0_0*1_0*2_0*3_0*4_0"),
    "bend": ("a.pins=-2.8_0*-2_2*0_2.8*2_2*2.8_0", "a.pins=0_0*2_0*4_0*2_1*0_1"),
    # A field that the challenge fixes is put back.
    "collapse": ("a=soft-binomial-euclidean&a.alpha=0", "a.pins=0_0*0_0*0_0*0_0*0_0*0_0&K=2"),
    "hidden-grade": ("a=centred-linear", "a=upl-euclidean&hidden=-1"),
    "few-samples": ("a=regression", "a=classification&samples=400"),
    "small-network": ("width=4", "width=32"),
}
# Whether each set-up passes. It is what Check does, without the pictures.
CHECK = """async (texts) => {
  const [{ Session }, { challengeOf, CHECKED_STEPS, setupOf }] =
    [await import("./session.js"), await import("./challenges.js")];
  return texts.map((text) => {
    const session = Object.assign(new Session(setupOf(text), null, 1), { spacing: CHECKED_STEPS });
    session.advance(CHECKED_STEPS);
    return challengeOf(session.setup).judge(session).every(([, holds]) => holds);
  });
}"""


@pytest.fixture
def visit(page, site):
    def open_page(text="", name="playground"):
        page.goto(f"{site}?page={name}#{text}")
        expect(playground(page)).to_be_visible()
        page.context.set_offline(True)

    return open_page


def number(page, name):
    return float(playground(page).get_attribute(f"data-{name}"))


def address_has(page, text):
    wait_until(lambda: text in page.evaluate("location.hash"))


def test_it_loads_lightly_and_learns_the_spiral(page, visit):
    answers = []
    page.on("response", lambda answer: answers.append(answer))
    visit("speed=240")
    assert sum(len(gzip.compress(answer.body())) for answer in answers if answer.ok) < 300_000
    assert number(page, "accuracy") < 0.3
    click(page, "Train")
    wait_until(lambda: number(page, "accuracy") >= 0.85 or number(page, "step") > 900)
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Train")).to_be_visible()
    # 900 steps are 15 seconds at the usual pace.
    assert number(page, "accuracy") >= 0.8 and number(page, "step") <= 900


def test_a_method_changes_while_it_trains_and_the_address_follows(page, visit):
    visit("speed=240")
    click(page, "Train")
    wait_until(lambda: number(page, "step") > 50)
    page.get_by_label("Method", exact=True).first.select_option("coral")
    address_has(page, "a=coral")
    assert number(page, "step") > 50
    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_label("Method", exact=True).first).to_have_value("coral")


@pytest.mark.parametrize("name", ANSWERS)
def test_a_challenge_fails_its_start_and_a_wrong_answer_and_passes_a_right_one(name, source):
    texts = [f"challenge={name}", *(f"challenge={name}&{answer}" for answer in ANSWERS[name])]
    assert source.evaluate(CHECK, texts) == [False, True, False]


def test_every_challenge_opens_and_a_link_shows_the_teacher_the_same_result(page, visit):
    visit()
    challenges = page.get_by_label("Challenge")
    assert challenges.evaluate("list => [...list].map(own => own.value)") == ["", *ANSWERS]
    for name in reversed(ANSWERS):
        challenges.select_option(name)
        expect(page.locator(".cpl-challenge")).to_contain_text(challenges.locator(":checked").inner_text())
    open_set_up(page, "challenge=one-peak&a=classification&width=4")
    expect(page.get_by_label("Width")).to_have_attribute("aria-valuetext", "32")
    click(page, "Check")
    expect(page.get_by_test_id("cpl-verdict")).to_have_text("Not yet")
    page.get_by_label("Method", exact=True).select_option("spaced-linear")
    address_has(page, "a=spaced-linear")
    expect(page.get_by_test_id("cpl-verdict")).to_have_count(0)
    click(page, "Check")
    expect(page.get_by_test_id("cpl-verdict")).to_have_text("Passed")
    link, told = (
        page.get_by_label("Link to this result").input_value(),
        page.locator(".cpl-challenge").inner_text(),
    )
    page.context.set_offline(False)
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator(".cpl-challenge")).to_have_text(told, use_inner_text=True)


def test_with_the_network_off_a_drag_moves_the_sample_or_a_proxy(page, visit):
    visit(name="sandbox")
    reading, plane = page.get_by_test_id("cpl-reading"), page.get_by_label("The feature plane")
    expect(plane).to_have_attribute("data-striped", "0.000")
    drag(page, in_feature_plane(page, 0.5, 1), in_feature_plane(page, 0, 0))
    expect(reading).to_contain_text(re.compile(r"1\speak.*basic\sloss\s0\.00"))
    drag(page, in_feature_plane(page, 2.83, 0), in_feature_plane(page, 0, 0.9))
    expect(reading).to_contain_text(re.compile(r"2\speaks"))
    expect(plane).not_to_have_attribute("data-striped", "0.000")
    page.mouse.click(*in_feature_plane(page, -2.83, 0))
    address_has(page, "a.pins=free")


def test_on_a_phone_that_turns_the_sample_stays_in_the_plane(page, visit):
    visit("network=false&point=9_-7")
    for width, height in ((800, 390), (390, 800)):
        page.set_viewport_size({"width": width, "height": height})
        (x, y), box = in_feature_plane(page, 9, -7), page.get_by_label("The feature plane").bounding_box()
        assert 0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_painted_data_outlives_a_challenge_and_is_learned(page, visit):
    visit("data=paint&K=3&speed=2000")
    expect(page.get_by_role("button", name="Train")).to_be_disabled()
    box = page.get_by_label("The input plane").first.bounding_box()
    for grade in range(3):
        click(page, f"Paint grade {grade}")
        x = box["x"] + (0.2 + 0.3 * grade) * box["width"]
        drag(page, *((x, box["y"] + down * box["height"]) for down in (0.2, 0.5, 0.8)))
    note = page.locator(".cpl-brushes p")
    settle(page)
    painted = note.inner_text()
    for name in ("bend", "collapse", ""):
        page.get_by_label("Challenge").select_option(name)
        expect(note).to_have_count(0 if name else 1)
    expect(note).to_have_text(painted)
    address_has(page, "painted=")
    open_set_up(page, "K=3&speed=2000")
    page.get_by_label("Data", exact=True).select_option("paint")
    expect(note).to_have_text(painted)
    click(page, "Train")
    wait_until(lambda: number(page, "accuracy") == 1)


def choose_file(page, text):
    page.get_by_label("CSV file").set_input_files(
        {"name": "mine.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    settle(page)


def taken_data(page):
    click(page, "Take to Python")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save playground").click()
    text = download.value.path().read_text()
    click(page, "Close")
    return text


def test_a_csv_gives_the_same_samples_however_it_was_saved(page, visit):
    rows = [
        (f"{x:.2f}", f"{y:.2f}", str(int(x > 0) + int(x > 1)))
        for x, y in np.random.default_rng(0).normal(size=(80, 2))
    ]
    table = [("<b>size</b>", "weight", "grade"), *rows]
    clean = "\n".join(map(",".join, table))
    excel = "\ufeffsep=;\r\n" + "\r\n".join(";".join(row).replace(".", ",") for row in table) + "\r\n;;\r\n"
    quoted = "\n".join("\t".join(f'" {cell}"' for cell in row) for row in table)
    visit("data=file&speed=2000")
    taken = set()
    for text in (clean, excel, quoted):
        choose_file(page, "a,b\n1,2")
        expect(page.get_by_role("alert")).to_contain_text("at least eight rows")
        choose_file(page, text)
        expect(page.get_by_text("mine.csv: 80 rows.")).to_be_visible()
        taken.add(taken_data(page))
    assert (
        len(taken) == 1 and page.get_by_label("Across").locator("option").first.inner_text() == "<b>size</b>"
    )
    click(page, "Train")
    wait_until(lambda: number(page, "accuracy") >= 0.85)
    choose_file(page, clean.replace(rows[3][1], "heavy"))
    expect(page.get_by_role("alert")).to_contain_text("“heavy” in weight")


def test_what_cannot_work_is_said_plainly(page, visit):
    visit("challenge=bend")
    table = b"a,b,grade\n" + b"".join(b"%d,%d,%d\n" % (row, row % 3, row // 6) for row in range(12))
    drop_file(page, "mine.csv", table)
    expect(page.get_by_role("alert")).to_contain_text("This challenge has its own data. To use mine.csv")
    open_set_up(page, "network=false")
    drop_file(page, "mine.csv", table)
    expect(page.get_by_text("mine.csv: 12 rows.")).to_be_visible()
    open_set_up(page, "a=upl-cosine&speed=2000")
    score, proxies = page.locator(".cpl-accuracy").first, page.get_by_label("Proxies").first
    proxies.select_option("Pin on a line")
    expect(score).to_contain_text("a cosine sees only directions")
    click(page, "Train")
    wait_until(lambda: number(page, "step") > 150)
    expect(score).not_to_contain_text("collapsed")
    proxies.select_option("Pin on a semicircle")
    expect(score).not_to_contain_text("directions")


def test_in_the_app_it_is_kept_between_visits_and_the_old_pages_open_it(page, app):
    page.goto(f"{app}/playground#data=rings")
    expect(page.get_by_label("Data", exact=True)).to_have_value("rings")
    click(page, "Step")
    expect(playground(page)).to_have_attribute("data-step", "1")
    page.get_by_role("link", name="Learn").click()
    expect(page.get_by_test_id("cpl-lesson")).to_be_visible()
    page.get_by_role("link", name="Playground", exact=True).click()
    expect(playground(page)).to_have_attribute("data-step", "1")
    address_has(page, "data=rings")
    for path, field, value in (("sandbox", "network", "false"), ("what-if", "K", "8")):
        page.goto(f"{app}/{path}")
        address_has(page, f"{field}=")
        assert parse_qs(urlsplit(page.url).fragment)[field] == [value]
