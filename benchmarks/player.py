"""Frames a second of the playing player, beside Plotly redrawing the same points: python -m benchmarks.player

The player also draws P against Q, the densities, the proxies and the captions. Plotly draws only the points, in one
figure with a subplot a run and one trace a class.
"""

import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Page
from plotly.offline import get_plotlyjs

from benchmarks.chromium import chromium, new_viewer
from benchmarks.synthetic import record_run
from cpl_core import find_runs, train
from cpl_core.exports.page import html_bytes
from cpl_core.methods.catalog import FIGURE_METHODS
from cpl_core.viewer.views import RunView, run_view

# A screen's 60 Hz hides any speed above it.
PACES = {"at most 60 Hz": [], "with no limit": ["--disable-frame-rate-limit", "--disable-gpu-vsync"]}
RATE = """
async function rate(drawFrame) {
  const next = async () => { await drawFrame(); await new Promise(requestAnimationFrame); };
  for (let warm = 0; warm < 3; warm++) await next();
  const start = performance.now();
  let frames = 0;
  for (; performance.now() - start < 5000; frames++) await next();
  return (1000 * frames) / (performance.now() - start);
}
"""
PLAYER = """async () => {
  const root = document.querySelector(".cpl-player");
  root.querySelector(".cpl-play").click();
  let last;
  return rate(() => {
    if (root.dataset.epoch === last && last !== "0") throw new Error("A frame was not drawn.");
    last = root.dataset.epoch;
  });
}"""
UNROLLING = """async () => {
  const [root, unroll] = [".cpl-player", ".cpl-unroll"].map((name) => document.querySelector(name));
  return rate(() => root.dataset.depth === "1" && unroll.click());
}"""
PLOTLY = """async ([type, runs]) => {
  const plot = document.body.appendChild(document.createElement("div"));
  const traces = runs.flatMap((classes, run) => classes.map(([from, to]) => (
    { from, to, axes: { xaxis: `x${run ? run + 1 : ""}`, yaxis: `y${run ? run + 1 : ""}` } }
  )));
  const layout = { width: 1090, height: 260, showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 } };
  layout.grid = { rows: 1, columns: runs.length, pattern: "independent" };
  for (const id of ["", ..."2345678"]) for (const axis of "xy") layout[`${axis}axis${id}`] = { range: [-10, 10] };
  let frame = 0;
  const along = (axis) => traces.map(({ from, to }) => (
    Float32Array.from(from, (point, at) => point[axis] + (frame / 300) * (to[at][axis] - point[axis]))
  ));
  const [x, y] = [along(0), along(1)];
  const dots = { type, mode: "markers", marker: { size: 3 } };
  const data = traces.map(({ axes }, at) => ({ ...dots, ...axes, x: x[at], y: y[at] }));
  await Plotly.newPlot(plot, data, layout);
  return rate(() => { frame++; return Plotly.restyle(plot, { x: along(0), y: along(1) }); });
}"""


def recorded(folder: Path, runs: int, samples: int, **shown: Any) -> list[RunView]:
    for seed in range(runs):
        record_run(folder / f"run {seed}", samples, snapshots=30, dim=8, seed=seed, **shown)
    return [run_view(run) for run in find_runs(folder)[0]]


def opened(browser: Browser, folder: Path, views: list[RunView], state: str = "") -> Page:
    (folder / "scene.html").write_bytes(html_bytes(views, state=state))
    page = new_viewer(browser)
    page.goto((folder / "scene.html").as_uri())
    page.wait_for_selector(".xtick" if "tab=" in state else ".cpl-chances canvas")
    # Plotly loads after the first frame, and should not be timed.
    page.wait_for_function("() => window.cplPlotly?.() !== undefined")
    page.evaluate(f"() => {{ window.rate = {RATE} }}")
    return page


def measure(folder: Path, runs: int, samples: int, pace: str) -> None:
    """All samples are held out, so that all are drawn."""
    views = recorded(folder, runs, samples, parts=["test"] * samples)
    labels = views[0].run.tracked.labels
    ends = [
        [view.picture("linear")[0][[0, -1]][:, labels == label].tolist() for label in set(labels)]
        for view in views
    ]
    with chromium(*PACES[pace]) as browser:
        page = opened(browser, folder, views)
        own, peers = page.evaluate(PLAYER), []
        for kind in ("scatter", "scattergl"):
            page.goto("about:blank")
            page.add_script_tag(content=f"{get_plotlyjs()};{RATE}")
            peers.append(page.evaluate(PLOTLY, [kind, ends]))
    print(
        f"{runs} × {samples:,}, {pace}: {own:.1f} frames a second; "
        f"SVG {peers[0]:.1f}, WebGL {peers[1]:.1f}; {own / max(peers):.1f}×"
    )


def measure_beside(folder: Path) -> None:
    """With the switch on, each run has two pictures."""
    views = recorded(folder, 8, 5000, parts=["train", "val", "test"] * 1666 + ["test"] * 2)
    with chromium() as browser:
        own = opened(browser, folder, views, "part=all").evaluate(PLAYER)
    print(f"8 × 5,000, with the training samples beside the held-out ones: {own:.1f} frames a second")


def measure_pictures(folder: Path) -> None:
    """One run of 1,000 images, zoomed in until they stand in for the dots."""
    images = np.random.default_rng(0).integers(0, 256, (1000, 8, 8, 3), np.uint8).repeat(10, 1).repeat(10, 2)
    views = recorded(folder, 1, 1000, parts=["test"] * 1000, images=images)
    with chromium() as browser:
        page = opened(browser, folder, views, 'zoom={"0":[1.8,0,0]}')
        canvas = page.wait_for_selector('[data-pictures]:not([data-pictures="0"])')
        own = page.evaluate(PLAYER)
        drawn = canvas and canvas.get_attribute("data-pictures")
    print(f"1,000 pictures, {drawn} of them in sight: {own:.1f} frames a second")


def measure_depth(folder: Path) -> None:
    """Five default runs on the spiral, from the input to the features."""
    runs = train("spiral", folder, methods=FIGURE_METHODS, umap=False)
    with chromium() as browser:
        page = opened(browser, folder, [run_view(run) for run in runs], "tab=layers")
        own, idle = page.evaluate(UNROLLING), page.evaluate("rate(() => {})")
    print(f"Unrolling the spiral's five runs: {own:.1f} frames a second, {own / idle:.2f}× the screen's rate")


if __name__ == "__main__":
    for case in (measure_depth, measure_pictures, measure_beside):
        with tempfile.TemporaryDirectory() as scratch:
            case(Path(scratch))
    for pace, size in product(PACES, ((5, 1000), (8, 5000))):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), *size, pace)
