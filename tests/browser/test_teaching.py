import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from cpl_core import create_method
from cpl_core.analysis.metrics import count_peaks
from cpl_core.exports.bundle import script
from tests.browser.driving import assert_plays, drag, pictures, player, press, settle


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
        if step == 5:
            bars = page.locator(".cpl-axes canvas")
            before = bars.evaluate("canvas => canvas.toDataURL()")
            page.get_by_label("τ", exact=True).fill("0.9")
            settle(page)
            assert bars.evaluate("canvas => canvas.toDataURL()") != before
        page.keyboard.press("PageDown" if step % 2 else "ArrowRight")
    expect(page.get_by_text("paired comparisons")).to_be_visible()
    assert page.url.endswith("step=8") and page.get_by_test_id("stException").count() == 0
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cpl-panel").first).to_contain_text("hidden class VS1: 0 of")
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
    page.add_script_tag(content=script("maths.js").replace("export ", ""))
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
    page.add_script_tag(content=script("dom.js").replace("export ", ""))
    values = [count / whole for whole in (8, 200, 360) for count in range(401)]
    for digits in (0, 2):
        found = page.evaluate(f"values => values.map(value => fixed(value, {digits}))", values)
        assert found == [f"{value:.{digits}f}" for value in values]


def test_a_what_if_run_plays_beside_the_old_one(page, app):
    page.goto(f"{app}/what-if")
    expect(page.locator(".cpl-panel")).to_have_count(1)
    page.get_by_role("slider", name="K, classes").press("ArrowLeft")
    page.get_by_role("button", name="Train it").click()
    expect(page.locator(".cpl-panel").last).to_contain_text("K = 7")
    expect(page.locator(".cpl-panel").first).to_contain_text("K = 8")
    page.wait_for_function("document.querySelector('.cpl-player').dataset.epoch > 1")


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
