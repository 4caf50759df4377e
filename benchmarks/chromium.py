from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from tests.support.processes import QUIET_BROWSER, browser_path


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        # The flag lets WebGL run on a machine with no GPU.
        yield playwright.chromium.launch(
            executable_path=browser_path(), args=[*QUIET_BROWSER, "--enable-unsafe-swiftshader", *flags]
        )


def new_viewer(browser: Browser) -> Page:
    """With nothing cached."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(300_000)
    return page
