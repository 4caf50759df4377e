"""The lesson in a class: by a clicker, by touch, and with each claim in its picture."""

import re

import pytest
from playwright.sync_api import expect

from cpl_core.viewer.lesson.course import course
from tests.browser.driving import click, in_feature_plane, lesson, panels, player, playground, settle

# What each answer says of its numbers, in their order.
CLAIMS = {
    "network": lambda right: right > 90,
    "proxies": lambda right: right > 90,
    "tangle": lambda several: several > 50,
    "soft-labels": lambda one: one > 90,
    "start": lambda line, centred: line > 1.5 * centred,
    "soft": lambda *straightness: all(0.5 < own < 0.995 for own in straightness),
    "collapse": lambda spots, before, after: spots <= 3 and before > 1.5 * after,
}
RINGED = {"p": r"2\speaks", "tangle": r"[23]\speaks", "q": r"basic\sloss\s0\.000"}
OVERFLOW = "box => Math.max(box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth)"


def reveal(page, forward):
    """One press starts the answer, and a second finishes it if it still plays."""
    forward()
    if lesson(page).get_attribute("data-answered") == "false":
        forward()
    expect(lesson(page)).to_have_attribute("data-answered", "true")
    settle(page)


def open_and_cut_off(page, site):
    page.goto(site, wait_until="networkidle")
    page.context.set_offline(True)


def test_a_clicker_alone_walks_it_on_a_projector_and_every_claim_holds(page, site):
    open_and_cut_off(page, site)
    click(page, "Present")
    for step in course()[:-1]:
        expect(lesson(page)).to_have_attribute("data-name", step.name)
        expect(page.locator(".cpl-answer")).to_be_hidden()
        if step.name in ("umap", "hidden"):
            expect(player(page)).to_be_visible()
        reveal(page, lambda: page.keyboard.press("PageDown"))
        numbers = [float(text.rstrip("%")) for text in page.locator("[data-reading]").all_inner_texts()]
        assert CLAIMS[step.name](*numbers) if step.name in CLAIMS else not numbers, (step.name, numbers)
        if step.name in RINGED:
            expect(page.get_by_test_id("cpl-reading")).to_contain_text(re.compile(RINGED[step.name]))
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
            if step.name in ("umap", "hidden"):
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


def test_a_symbol_and_its_mark_light_each_other(page, site):
    page.goto(f"{site}?step=p")
    place, plane = in_feature_plane(page, 2.2, 1.8), page.get_by_label("The feature plane")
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
    page.wait_for_url(f"{address}?step=evidence")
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
