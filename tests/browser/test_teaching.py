import re
import shutil

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from cpl_core import create_method
from cpl_core.analysis.metrics import count_peaks
from cpl_core.jobs.queue import Queue
from cpl_core.viewer.assets import SOURCE
from cpl_core.viewer.palette import class_colours
from tests.browser.driving import assert_plays, click, drag, panels, pictures, player, press, settle
from tests.processes import wait_until


def test_a_clicker_walks_the_whole_lesson(page, app):
    page.goto(f"{app}/learn")
    seen = set()
    for step in range(1, 8):
        expect(page.get_by_role("heading", level=3)).to_contain_text(f"{step}. ")
        page.wait_for_function(
            "seen => !seen.includes(document.querySelector('.cpl-panel canvas')?.toDataURL() ?? '')",
            arg=["", *seen],
        )
        expect(page.locator(".katex")).to_be_visible()
        seen.add(pictures(page)[0])
        if step == 3:
            expect(page.get_by_test_id("cpl-formula")).to_contain_text("the sum of the last row")
            terms = page.get_by_test_id("cpl-formula").locator("tr").last.locator("td").all_inner_texts()
            total = float(page.get_by_test_id("cpl-formula").locator("strong").inner_text().split()[-1])
            assert sum(float(term.replace("−", "-")) for term in terms) == pytest.approx(total, abs=0.005)
        if step == 6:
            expect(page.get_by_text("proxies end on just 2 spots")).to_be_visible()
            expect(panels(page).nth(1)).to_have_attribute(
                "data-scale", panels(page).first.get_attribute("data-scale")
            )
        if step == 5:
            expect(player(page)).to_contain_text(re.compile("τ = 0.11, as trained.*τ = 0.13, as trained"))
            page.get_by_label("τ", exact=True).fill("0.9")
            page.get_by_label("τ", exact=True).press("ArrowRight")
            expect(player(page)).to_contain_text("U at τ = 0.91")
        page.keyboard.press("PageDown" if step % 2 else "ArrowRight")
    expect(page.get_by_text("paired comparisons")).to_be_visible()
    assert page.url.endswith("step=8") and page.get_by_test_id("stException").count() == 0
    page.keyboard.press("ArrowRight")
    expect(panels(page).first).to_contain_text("hidden class VS1: 0 of")
    page.goto(f"{app}/learn?step=4")
    assert_plays(page)


def test_presenting_enlarges_the_type_and_hides_the_controls(page, app):
    page.goto(app)
    size = "root => parseFloat(getComputedStyle(root).fontSize)"
    usual = player(page).evaluate(size)
    press(page, "Present")
    expect(page.get_by_role("button", name="Export")).to_be_hidden()
    expect(page.get_by_label("Colour")).to_be_hidden()
    assert player(page).evaluate(size) > 1.4 * usual
    assert_plays(page)
    press(page, "Exit")
    expect(page.get_by_label("Colour")).to_be_visible()


def test_the_sandbox_follows_a_drag(page, app):
    page.goto(f"{app}/sandbox")
    expect(page.get_by_test_id("cpl-stripes")).to_contain_text("nowhere")
    box = page.get_by_label("The feature plane").bounding_box()

    def at(x, y):
        unit = min(box["width"], box["height"]) / 8
        return box["x"] + box["width"] / 2 + x * unit, box["y"] + box["height"] / 2 - y * unit

    drag(page, at(0.5, 1), at(0, 0))
    expect(page.get_by_test_id("cpl-basic")).to_have_text("0.000")
    expect(page.get_by_test_id("cpl-crossEntropy")).to_have_text(f"{-np.log(0.5294):.3f}")
    drag(page, at(2.83, 0), at(0, 0.7))
    expect(page.get_by_test_id("cpl-peaks")).to_have_text("2")
    page.get_by_role("button", name="Semicircle").click()
    drag(page, at(0, 0), at(0.2, -2))
    expect(page.get_by_test_id("cpl-predicted")).to_have_text("4")
    expect(page.get_by_test_id("cpl-stripes")).to_contain_text("% of this view")


@pytest.mark.parametrize("similarity", ["euclidean", "cosine"])
@pytest.mark.parametrize("target", ["poisson", "binomial"])
def test_the_browsers_numbers_are_cpl_cores(target, similarity, page):
    page.add_script_tag(content=(SOURCE / "common/maths.js").read_text("utf-8").replace("export ", ""))
    torch.manual_seed(0)
    for count, scale, tau in ((2, 1, 1), (5, 6, 0.11), (12, 20, 0.02), (100, 6, 0.3)):
        method = create_method(
            f"soft-{target}-{similarity}", 2, count, scale=scale, tau_poisson=tau, tau_binomial=tau, alpha=3
        )
        method.layout.vectors.data, sample, y = 2 * torch.randn(count, 2), torch.randn(1, 2), count // 3
        constants = {"similarity": similarity, "scale": scale, "target": target, "tau": tau, "alpha": 3}
        found = page.evaluate(
            "all => evaluate(...all)", [sample[0].tolist(), y, method.proxies().tolist(), constants]
        )
        terms, p = method.loss_terms(sample, torch.tensor([y])), method(sample)[0].detach()
        expected = {
            "p": p,
            "q": method.q()[y],
            "u": method.u()[y],
            "basic": terms["basic"],
            "soft": sum(terms.values()),
        }
        for name, value in expected.items():
            assert found[name] == pytest.approx(value.tolist(), rel=1e-4, abs=1e-6)
        assert found["peaks"] == count_peaks(p.numpy())


def test_the_browser_rounds_as_python_does(page):
    page.add_script_tag(content=(SOURCE / "common/dom.js").read_text("utf-8").replace("export ", ""))
    values = [count / whole for whole in (8, 200, 360) for count in range(401)]
    for digits in (0, 2):
        found = page.evaluate(f"values => values.map(value => fixed(value, {digits}))", values)
        assert found == [f"{value:.{digits}f}" for value in values]


def test_what_if_keeps_the_original_its_sliders_and_a_typed_seed(page, app, runs):
    page.goto(f"{app}/what-if")
    expect(panels(page)).to_have_count(1)
    page.get_by_label("Seed", exact=True).fill("7")
    click(page, "Train it")
    expect(panels(page).last).to_contain_text("seed = 7")
    page.get_by_role("slider", name="K, classes").press("ArrowLeft")
    expect(page.get_by_role("slider", name="K, classes")).to_have_value("7")
    page.get_by_role("link", name="Sandbox").click()
    expect(page.get_by_text("Drag the sample")).to_be_visible()
    page.get_by_role("link", name="What if?").click()
    expect(page.get_by_label("Seed", exact=True)).to_have_value("7")
    click(page, "Train it")
    expect(panels(page)).to_contain_text(["K = 8, seed = 0", "K = 8, seed = 7", "K = 7, seed = 7"])
    press(page, "UMAP")
    expect(panels(page).last).to_contain_text("Compute it with cpl umap")
    wait_until(lambda: not any(job.pending for job in Queue(runs, "quick").jobs()))
    shutil.rmtree(runs / "what-if")
    click(page, "Train it")
    expect(panels(page)).to_contain_text(["K = 8, seed = 0", "K = 7, seed = 7"])
    expect(panels(page)).to_have_count(2)


def test_the_lesson_by_keyboard_alone(page, app):
    page.goto(f"{app}/sandbox")
    page.get_by_role("link", name="Learn").click()
    expect(page.get_by_role("navigation", name="Lesson steps")).to_be_visible()
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    formula, card = page.get_by_test_id("cpl-formula"), page.get_by_test_id("cpl-sample")
    expect(formula).to_contain_text("the sum of the last row")
    expect(player(page)).to_contain_text("the ringed sample's path")
    first = card.inner_text().splitlines()[0]
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.get_by_role("button", name="Lower loss").press("Enter")
    expect(card).not_to_contain_text(first)
    page.keyboard.press("Escape")
    expect(card).to_contain_text(first)
    page.keyboard.press("ArrowRight")
    expect(panels(page)).to_have_count(2)
    page.keyboard.press("ArrowLeft")
    expect(player(page)).to_contain_text("epoch 60 of 60")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_in_the_sandbox_only_a_class_that_can_win_has_a_region(page, app):
    page.goto(f"{app}/sandbox")
    click(page, "Present")
    click(page, "Line")
    page.get_by_label("Similarity").select_option("cosine")
    settle(page)
    # Class 0 wins the left half and class 3 the right. The proxy at the origin wins nowhere.
    painted = page.get_by_label("The feature plane").evaluate(
        """canvas => [0.1, 0.47, 0.53, 0.9].map(across =>
             [...canvas.getContext("2d").getImageData(across * canvas.width, 5, 1, 1).data].slice(0, 3))"""
    )
    assert np.abs(np.array(painted) - class_colours(5)[[0, 0, 3, 3]]).max() < 12


def test_the_exported_page_plays_from_disk_with_no_network(page, app, tmp_path):
    page.goto(f"{app}/?run=demo/photos/hard-linear-seed0&run=demo/photos/upl-euclidean-seed0")
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    download.value.save_as(tmp_path / "scene.html")
    page.goto("about:blank")
    page.context.set_offline(True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "scene.html").as_uri())
    assert_plays(page)
    press(page, "Worst error")
    expect(page.get_by_test_id("cpl-sample").get_by_role("img")).to_be_visible()
    expect(page.locator(".xtick").first).to_be_attached()
    assert all(url.startswith(("file:", "blob:", "data:")) for url in requests)
