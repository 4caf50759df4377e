"""Makes the tutorial's pictures by running its commands: python -m scripts.record_tutorial"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from cpl_core.methods.catalog import STARTING_METHODS
from tests.processes import QUIET_BROWSER, ROOT, STREAMLIT, browser_path, serving

TUTORIAL, PICTURES = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "pictures"


def commands(page: Path) -> list[list[str]]:
    """The arguments of each `cpl` command on a page that comes to an end."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    lines = [shlex.split(line) for line in "".join(blocks).replace("\\\n", "").splitlines()]
    return [words[1:] for words in lines if words[0] == "cpl" and words[1] != "app"]


def _photograph_player(runs: Path, file: Path) -> None:
    query = "&".join(f"run=runs/cut/{name}-seed0" for name in STARTING_METHODS)
    with serving([STREAMLIT, "run", "app/main.py"], runs) as (address, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path(), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1200, "height": 720})
        page.goto(f"{address}/?{query}#epoch=40")
        page.locator(".xtick").first.wait_for(state="attached", timeout=120_000)
        page.wait_for_timeout(2000)
        page.screenshot(path=file)


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "examples", folder / "examples")
        for words in commands(TUTORIAL):
            subprocess.run([sys.executable, "-m", "cpl_core", *words], cwd=folder, check=True)
        _photograph_player(folder / "runs", folder / "player.png")
        for file in (folder / "player.png", folder / "layouts.png", folder / "runs/verdict/differences.png"):
            picture = Image.open(file).convert("RGB")
            picture.thumbnail((1200, 900))
            picture.save(PICTURES / file.name, optimize=True)


if __name__ == "__main__":
    main()
