"""The app on loopback: opening it, thirty viewers, many runs and a huge run.

python -m benchmarks.app_load [opening] [viewers] [large]
"""

import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser

from benchmarks.chromium import chromium, new_viewer
from benchmarks.synthetic import record_run
from tests.support.processes import STREAMLIT, serving

APP = [STREAMLIT, "run", "app/main.py"]
PLAYABLE = ".cpl-player[data-epoch]"
BARE_PAGE = """
import plotly.graph_objects as go
import streamlit as st
st.plotly_chart(go.Figure(go.Scatter(x=[1, 2, 3], y=[1, 3, 2])))
"""


def seconds_until(browser: Browser, url: str, *selectors: str) -> list[float]:
    """From opening the page in a new browser profile until each of these is there."""
    with new_viewer(browser) as page:
        start, times = time.perf_counter(), []
        page.goto(url, wait_until="commit")
        for selector in selectors:
            page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=20)
            times.append(time.perf_counter() - start)
        return times


def opening(browser: Browser, folder: Path) -> None:
    (folder / "bare.py").write_text(BARE_PAGE)
    bare = [
        STREAMLIT,
        "run",
        folder / "bare.py",
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
    ]
    with serving(APP, folder) as (own, _), serving(bare, folder) as (peer, _):
        rounds = [
            seconds_until(browser, own, PLAYABLE) + seconds_until(browser, peer, ".point") for _ in range(6)
        ]
    # The first round pays for each server's imports.
    for name, (playable, plain) in (
        ("First visit", rounds[0]),
        ("Later visits", map(statistics.median, zip(*rounds[1:], strict=True))),
    ):
        print(f"{name}: playable in {playable:.2f} s; bare page {plain:.2f} s; {playable / plain:.2f}×")


def viewers(browser: Browser, folder: Path) -> None:
    with serving(APP, folder, CPL_READ_ONLY="1") as (address, server):
        memory, faults, done = [0], list[object](), threading.Event()

        def watch_memory() -> None:
            while not done.wait(0.05):
                memory.append(psutil.Process(server).memory_info().rss)

        threading.Thread(target=watch_memory, daemon=True).start()
        pages = [new_viewer(browser) for _ in range(30)]
        paths = [
            "",
            *["learn?step=umap", "learn?step=hidden"] * 3,
            "",
            "",
            "?run=demo/photos/hard-linear-seed0",
        ] * 3
        for page, path in zip(pages, paths, strict=True):
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(f"{address}/{path}", wait_until="commit")
        for page in pages:
            page.wait_for_selector(f"{PLAYABLE} .cpl-score:visible")
            faults += page.get_by_test_id("stException").all()
        done.set()
        print(
            f"{len(pages)} viewers at once: {len(faults)} errors, the server's peak memory {max(memory) / 1e6:.0f} MB"
        )
        for page in pages:
            page.close()


def large(browser: Browser, folder: Path) -> None:
    record_run(folder / "one", 1000, snapshots=3, dim=8)
    for count in range(499):
        shutil.copytree(folder / "one", folder / f"group {count // 20}" / f"run {count}")
    record_run(folder / "huge", 5000, snapshots=300, dim=512)
    with serving(APP, folder) as (address, server), serving(APP, folder / "none") as (empty, _):
        demo = "?run=demo/spiral/hard-linear-seed0"
        cases = {
            "no runs": f"{empty}/{demo}",
            "500 runs": f"{address}/{demo}",
            "300 × 5,000 × 512": f"{address}/?run=runs/huge",
        }
        for name, url in cases.items():
            first, again = (seconds_until(browser, url, PLAYABLE)[0] for _ in range(2))
            print(f"With {name}: playable in {first:.1f} s, and again in {again:.1f} s")
        print(f"The server's memory: {psutil.Process(server).memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    cases = {"opening": opening, "viewers": viewers, "large": large}
    for case in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch, chromium() as started:
            cases[case](started, Path(scratch))
