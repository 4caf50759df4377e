"""Makes the README's clip, and the tutorial's pictures by running its commands: python -m scripts.record_tutorial"""

import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from cpl_core.methods.catalog import STARTING_METHODS
from tests.support.processes import QUIET_BROWSER, ROOT, STREAMLIT, browser_path, serving

TUTORIAL, PICTURES = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "pictures"


def commands(page: Path) -> list[list[str]]:
    """The arguments of each `cpl` command on a page that comes to an end."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    lines = [shlex.split(line) for line in "".join(blocks).replace("\\\n", "").splitlines()]
    return [words[1:] for words in lines if words[0] == "cpl" and words[1] != "app"]


def _film_unrolling(page: Page, file: Path) -> None:
    """The first screen's layouts, from the input through each layer to the features."""
    frames = []
    for depth in np.linspace(0, 1, 46):
        page.get_by_label("Depth").fill(f"{depth:.3f}".rstrip("0").rstrip("."))
        page.wait_for_timeout(60)
        frames.append(Image.open(io.BytesIO(page.locator(".cpl-stage").screenshot())).convert("RGB"))
    palette = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::9]])).quantize(
        128, Image.Quantize.FASTOCTREE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        file, save_all=True, append_images=rest, duration=[1500, *[90] * (len(rest) - 1), 2500], loop=0
    )


def _photograph_app(runs: Path, file: Path) -> None:
    query = "&".join(f"run=runs/cut/{name}-seed0" for name in STARTING_METHODS)
    with serving([STREAMLIT, "run", "app/main.py"], runs) as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1200, "height": 720})
        page.goto(f"{address}/?{query}#epoch=40")
        page.locator(".cpl-chances canvas").first.wait_for(timeout=120_000)
        page.wait_for_timeout(2000)
        page.screenshot(path=file)
        page.set_viewport_size({"width": 1100, "height": 680})
        demo = "&".join(
            f"run=demo/spiral/{name}-seed0" for name in ("upl-euclidean", "hard-linear", "hard-semicircular")
        )
        page.goto(f"{address}/?{demo}#epoch=60")
        _film_unrolling(page, PICTURES / "unrolling.gif")


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        for words in commands(TUTORIAL):
            subprocess.run([sys.executable, "-m", "cpl_core", *words], cwd=folder, check=True)
        _photograph_app(folder / "runs", folder / "player.png")
        for file in (folder / "player.png", folder / "layouts.png", folder / "runs/verdict/differences.png"):
            picture = Image.open(file).convert("RGB")
            picture.thumbnail((1200, 900))
            picture.save(PICTURES / file.name, optimize=True)


if __name__ == "__main__":
    main()
