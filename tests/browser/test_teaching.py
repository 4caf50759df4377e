"""The lesson in a class: by a clicker, by touch, and with each claim in its picture."""

import re
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from cpl_core.viewer.lesson.course import course
from cpl_core.viewer.lesson.step import Figure, Recording
from tests.browser.driving import click, in_feature_plane, lesson, panels, player, playground, settle
from tests.support.processes import wait_until

# What each answer says of its numbers, in their order.
CLAIMS = {
    "network": lambda right: right > 90,
    "proxies": lambda right: right > 90,
    "tangle": lambda several: several > 50,
    "soft-labels": lambda label, learned: 0.75 * label < learned <= label,
    "start": lambda line, centred: line > 1.5 * centred,
    "soft": lambda *straightness: all(0.5 < own < 0.995 for own in straightness),
    "collapse": lambda spots, before, after: spots <= 3 and before > 1.5 * after,
}
RINGED = {
    "p": r"^given\sgrade\s1\s·\s2\speaks$",
    "line": r"2\speaks",
    "tangle": r"[23]\speaks",
    "q": r"basic\sloss\s0\.000",
}
ANSWERED_IN_WORDS = ("grades", "input")
OVERFLOW = "box => Math.max(box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth)"


def reveal(page, forward):
    """One press starts the answer, and a second finishes it if it still plays."""
    forward()
    if lesson(page).get_attribute("data-answered") == "false":
        forward()
    expect(lesson(page)).to_have_attribute("data-answered", "true")
    settle(page)


def picture(page):
    """All that can be seen of it, once it has come to rest."""
    return page.locator(".cpl-step-picture").evaluate(
        """async (stage) => {
          const look = () => stage.innerText + [...stage.querySelectorAll("canvas")].map((own) => own.toDataURL());
          for (let before; before !== (before = look()); )
            for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
          return look();
        }"""
    )


def shaded_share(page):
    return page.get_by_label("The feature plane").evaluate(
        """(canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const pixels = new Uint32Array(data.buffer);
          return pixels.filter((pixel) => pixel && pixel !== 0xffffffff).length / pixels.length;
        }"""
    )


def claimed(page):
    return [float(text.rstrip("%")) for text in page.locator("[data-reading]").all_inner_texts()]


def assert_show_plays_or_reveals(page, step):
    """By one press. A second one leaps to the end, and so would hide a picture that never starts."""
    shown = step.picture
    if isinstance(shown, Recording) or (isinstance(shown, Figure) and shown.steps):
        clock = "epoch" if isinstance(shown, Recording) else "step"
        moving = page.locator(f".cpl-step-picture [data-{clock}]")
        start = moving.get_attribute(f"data-{clock}")
        assert float(start) < 1, step.name
        page.keyboard.press("PageDown")
        expect(moving).not_to_have_attribute(f"data-{clock}", start)
        expect(moving.get_by_role("button", name="Pause")).to_be_attached()
        expect(page.locator(".cpl-answer")).to_be_hidden()
        page.keyboard.press("PageDown")
    else:
        before = picture(page)
        page.keyboard.press("PageDown")
        assert (picture(page) == before) == (step.name in ANSWERED_IN_WORDS), step.name
    expect(page.locator(".cpl-answer")).to_be_visible()
    settle(page)


def open_and_cut_off(page, site):
    """On a busy machine the network is also idle before the script has asked for the recorded runs."""
    page.goto(site)
    loaded = "performance.getEntriesByType('resource').filter(own => own.name.endsWith('.scene')).length"
    wait_until(lambda: page.evaluate(loaded) == sum(isinstance(step.picture, Recording) for step in course()))
    page.context.set_offline(True)


def test_a_clicker_alone_walks_it_on_a_projector_and_every_claim_holds(page, site):
    open_and_cut_off(page, site)
    click(page, "Present")
    for step in course()[:-1]:
        expect(lesson(page)).to_have_attribute("data-name", step.name)
        expect(page.locator(".cpl-answer")).to_be_hidden()
        if step.name in ("p", "line"):
            expect(page.get_by_test_id("cpl-reading").last).to_contain_text(re.compile(r"1\speak"))
        if step.name == "thresholds":
            assert shaded_share(page) < 0.4
        assert_show_plays_or_reveals(page, step)
        if step.name == "thresholds":
            assert shaded_share(page) > 0.9
        numbers = claimed(page)
        assert CLAIMS[step.name](*numbers) if step.name in CLAIMS else not numbers, (step.name, numbers)
        if step.name in RINGED:
            expect(page.get_by_test_id("cpl-reading").last).to_contain_text(re.compile(RINGED[step.name]))
        if step.name == "raters":
            for panel, said in zip(
                panels(page).all(), page.locator(".cpl-answer strong").all()[1:], strict=True
            ):
                expect(panel).to_contain_text(f"Q matches raters: {said.inner_text()}")
        if step.name == "line":
            line, arc = page.get_by_label("The feature plane").all()
            assert float(line.get_attribute("data-striped")) == 0 < float(arc.get_attribute("data-striped"))
        for part in (".cpl-step-words", ".cpl-step-picture"):
            assert page.locator(part).evaluate(OVERFLOW) <= 1, (step.name, part)
        page.keyboard.press("PageDown")
    page.get_by_role("link", name="Collapse the proxies.").click()
    expect(playground(page)).to_contain_text("Change the constants")


def test_touch_alone_walks_it_on_a_phone(browser, site):
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as phone:
        page = phone.new_page()
        open_and_cut_off(page, site)
        onward = page.get_by_role("button", name=re.compile("^(Show|Next)$"))
        for step in course()[:-1]:
            expect(lesson(page)).to_have_attribute("data-name", step.name)
            if isinstance(step.picture, Recording):
                expect(player(page)).to_be_visible()
            reveal(page, onward.tap)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, step.name
            assert page.locator(".cpl-step-picture").evaluate(OVERFLOW) <= 1, step.name
            onward.tap()
        expect(page.get_by_role("heading", name="Your turn")).to_be_visible()


def test_a_prediction_is_marked_and_its_answer_stands_only_while_the_picture_shows_it(page, site):
    page.goto(f"{site}?step=proxies")
    click(page, "Spread evenly")
    expect(page.get_by_role("button", name="Spread evenly")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".cpl-answer")).to_be_hidden()
    page.keyboard.press("PageDown")
    expect(page.locator(".cpl-answer")).to_be_visible()
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.locator(".cpl-answer")).to_be_hidden()


def test_a_claim_holds_wherever_its_slider_is(page, site):
    for step in (step for step in course() if isinstance(step.picture, Figure) and step.picture.controls):
        page.goto(f"{site}?step={step.name}")
        numbers = []
        last = int(page.get_by_role("slider").first.get_attribute("max"))
        # The last but one is a sharpness of 3.
        for place in sorted({*range(last, -1, -3), last - (step.name == "soft-labels")}, reverse=True):
            for name in ("grades", step.name):
                page.get_by_label("Step", exact=True).select_option(name)
            settle(page)
            for slider in page.get_by_role("slider").all():
                slider.fill(str(place))
            reveal(page, lambda: page.keyboard.press("PageDown"))
            numbers.append(claimed(page))
        # Both say that their numbers fall with the constant.
        assert (np.diff(numbers, axis=0) <= 0).all() and np.less(numbers[-1], numbers[0]).all(), step.name
        assert step.name != "soft-labels" or all(CLAIMS[step.name](*own) for own in numbers)


def test_the_playground_opens_with_the_steps_set_up(page, site):
    page.goto(f"{site}?step=soft-labels")
    page.get_by_label("Sharpness").fill("6")
    settle(page)
    click(page, "Open this in the playground", "link")
    expect(playground(page).get_by_label("Sharpness")).to_have_attribute("aria-valuetext", "3")
    expect(page.get_by_label("Speed").locator(":checked")).to_have_text("80 a second")
    page.goto(f"{site}?step=line")
    click(page, "Open this in the playground", "link")
    expect(page.get_by_label("Method", exact=True).locator(":checked")).to_have_text(
        ["Hard-Linear", "Hard-Semicircular"]
    )
    readings = page.get_by_test_id("cpl-reading")
    before = readings.all_inner_texts()
    click(page, "Step")
    for reading, text in zip(readings.all(), before, strict=True):
        expect(reading).not_to_have_text(text)


@pytest.mark.parametrize("host", ["site", "app"])
def test_the_manuals_links_open_their_pages_and_the_lesson_is_found_as_it_was_left(host, page, request):
    address = request.getfixturevalue(host)
    page.goto(f"{address}?step=proxies")
    expect(lesson(page)).to_have_attribute("data-name", "proxies")
    page.get_by_label("Step", exact=True).select_option("q")
    click(page, "Playground", "link")
    expect(playground(page)).to_be_visible()
    click(page, "Learn", "link")
    expect(lesson(page)).to_have_attribute("data-name", "q")
    page.wait_for_url(lambda url: urlsplit(url).query == "step=q")
    page.goto(f"{address}?page=playground#challenge=bend")
    expect(playground(page)).to_contain_text("Bend the line.")
    click(page, "Learn", "link")
    expect(lesson(page)).to_have_attribute("data-name", "q")


def test_a_symbol_and_its_mark_light_each_other(page, site):
    page.goto(f"{site}?step=p")
    place, plane = in_feature_plane(page, 1.2, 3), page.get_by_label("The feature plane")
    before = plane.evaluate("canvas => canvas.toDataURL()")
    page.locator("math [data-mark=f]").hover()
    settle(page)
    assert plane.evaluate("canvas => canvas.toDataURL()") != before
    page.mouse.move(*place)
    expect(page.locator("math .cpl-lit")).to_have_text(["p"])


@pytest.mark.parametrize("host", ["site", "app"])
def test_old_numbers_open_their_steps_and_back_returns(host, page, request):
    address = request.getfixturevalue(host) + "/learn" * (host == "app")
    assert sorted(step.number for step in course() if step.number) == list(range(1, 10))
    page.goto(f"{address}?step=9")
    expect(panels(page).first).to_contain_text("hidden class VS1: 0 of")
    page.keyboard.press("PageDown")
    page.wait_for_url(lambda url: "step=9" not in url)
    page.go_back()
    expect(lesson(page)).to_have_attribute("data-name", "hidden")
    page.get_by_label("Step", exact=True).select_option("collapse")
    page.get_by_role("link", name="Open this in the playground").click()
    expect(page.get_by_label("Data", exact=True)).to_have_value("horseshoe")


def test_runs_that_fail_to_load_are_named_and_can_be_tried_again(page, site):
    page.route("**/*.scene", lambda route: route.abort())
    page.goto(f"{site}?step=umap")
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    page.unroute("**/*.scene")
    click(page, "Try again")
    expect(panels(page)).to_have_count(2)
