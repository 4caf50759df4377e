"""The playground and the lesson from the static site's files: what they load, and how the default set-up trains.

python -m benchmarks.playground

The peer is the same page at rest, which draws nothing, so it shows how many frames the browser can give at all.
"""

import gzip
import tempfile
from pathlib import Path
from urllib.parse import urlparse

from playwright.sync_api import Browser, Page, Response

from benchmarks.chromium import chromium, new_viewer
from cpl_core.common.locations import DEMOS
from cpl_core.exports.site import write_site
from cpl_core.runs.reader import open_run
from tests.support.processes import serving_files

# Frames a second over so many seconds, and the second at which 85% was first right.
WATCH = """async (seconds) => {
  const { dataset } = document.querySelector("[data-testid=cpl-playground]");
  let [start, frames, reached] = [performance.now(), 0, NaN];
  for (; performance.now() - start < 1000 * seconds; frames++) {
    await new Promise(requestAnimationFrame);
    if (Number.isNaN(reached) && dataset.accuracy >= 0.85) reached = (performance.now() - start) / 1000;
  }
  return [frames / seconds, reached];
}"""


def loaded_kilobytes(page: Page, address: str, folder: Path) -> float:
    """As a server that compresses would send them."""
    answers = list[Response]()
    page.on("response", lambda answer: answers.append(answer))
    page.goto(address, wait_until="networkidle")
    names = {
        urlparse(answer.url).path[1:] or "index.html"
        for answer in answers
        if answer.ok and answer.url.startswith("http")
    }
    return sum(len(gzip.compress((folder / name).read_bytes())) for name in names) / 1000


def measure(browser: Browser, address: str, folder: Path, phone: bool) -> None:
    size = {"width": 390, "height": 800} if phone else {"width": 1280, "height": 720}
    with browser.new_page(viewport=size, is_mobile=phone, device_scale_factor=2 if phone else 1) as page:  # type: ignore[arg-type]
        kilobytes = loaded_kilobytes(page, f"{address}/?page=playground", folder)
        page.context.set_offline(True)
        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 4 if phone else 1})
        resting, _ = page.evaluate(WATCH, 3)
        page.get_by_role("button", name="Train").click()
        training, reached = page.evaluate(WATCH, 15)
    print(
        f"{size['width']} pixels{', CPU slowed 4×' * phone}: {kilobytes:.0f} kB; 85% right after {reached:.1f} s; "
        f"{training:.1f} frames a second, and {resting:.1f} at rest: {training / resting:.2f}×"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as started:
        write_site({"line": [open_run(DEMOS / "spiral" / "hard-linear-seed0")]}, Path(scratch))
        with serving_files(Path(scratch)) as site:
            for is_phone in (False, True):
                measure(started, site, Path(scratch), is_phone)
            print(f"The whole lesson: {loaded_kilobytes(new_viewer(started), site, Path(scratch)):.0f} kB")
