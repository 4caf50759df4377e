"""Makes the manual's pictures by following its pages: python -m scripts.record_tutorial"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from cpl_core.methods.catalog import STARTING_METHODS
from tests.support.manual import DOCS, commands
from tests.support.processes import QUIET_BROWSER, ROOT, STREAMLIT, browser_path, serving

PICTURES = DOCS / "pictures"


def _photograph(page: Page, name: str) -> None:
    page.wait_for_timeout(3000)
    page.screenshot(path=PICTURES / name)


def _photograph_player(page: Page, address: str) -> None:
    query = "&".join(f"run=runs/cut/{name}-seed0" for name in STARTING_METHODS)
    page.goto(f"{address}/?{query}#epoch=40")
    page.locator(".cpl-chances canvas").first.wait_for()
    _photograph(page, "player.png")


def _photograph_playground(page: Page, address: str) -> None:
    page.goto(f"{address}/playground")
    page.get_by_role("button", name="Train", exact=True).click()
    page.wait_for_timeout(5000)
    _photograph(page, "playground.png")


def _photograph_prediction(page: Page, address: str) -> None:
    page.goto(f"{address}/predict?run=runs/verdict/best")
    page.locator("input[type=file]").set_input_files(ROOT / "examples" / "new_diamonds.csv")
    page.get_by_text("Using new_diamonds.csv").wait_for()
    page.get_by_role("button", name="Predict", exact=True).click()
    page.get_by_role("button", name="Explain", exact=True).click()
    page.get_by_text("The average row").wait_for()
    _photograph(page, "predict.png")


def _film_unrolling(page: Page, address: str) -> None:
    """Three of the demo's layouts, from the input through each layer to the features."""
    methods = ("upl-euclidean", "hard-linear", "hard-semicircular")
    page.set_viewport_size({"width": 1100, "height": 680})
    page.goto(f"{address}/?{'&'.join(f'run=demo/spiral/{name}-seed0' for name in methods)}#epoch=60")
    frames = []
    for depth in np.linspace(0, 1, 46):
        page.get_by_label("Depth").fill(f"{depth:.3f}".rstrip("0").rstrip("."))
        page.wait_for_timeout(60)
        frames.append(Image.open(io.BytesIO(page.locator(".cpl-stage").screenshot())).convert("RGB"))
    palette = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::9]])).quantize(
        128, Image.Quantize.FASTOCTREE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    pauses = [1500, *[90] * (len(rest) - 1), 2500]
    first.save(PICTURES / "unrolling.gif", save_all=True, append_images=rest, duration=pauses, loop=0)


def photograph_app(runs: Path) -> None:
    with serving([STREAMLIT, "run", "app/main.py"], runs) as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1200, "height": 720})
        page.set_default_timeout(120_000)
        for record in (_photograph_player, _photograph_playground, _photograph_prediction, _film_unrolling):
            record(page, address)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        for words in commands(DOCS / "watching.md") + commands(DOCS / "tutorial.md"):
            subprocess.run([sys.executable, "-m", "cpl_core", *words], cwd=folder, check=True)
        for file in (folder / "layouts.png", folder / "runs/verdict/differences.png"):
            picture = Image.open(file).convert("RGB")
            picture.thumbnail((1200, 900))
            picture.save(PICTURES / file.name, optimize=True)
        photograph_app(folder / "runs")


if __name__ == "__main__":
    main()
