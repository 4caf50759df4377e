// The pointer on a layout: hover, click, lasso, pan, zoom and rotate.

/** @import {Panel} from "./panel.js" */

const REACH = 10;
const DRAG_FROM = 4;

/** @param {Panel} panel @param {number[]} place @returns {{key: string, distance: number}} */
function nearestSample({ store, run, pixels }, [x, y]) {
  let found = { key: "", distance: REACH };
  store.levels(run.samples).forEach((level, index) => {
    const distance = Math.hypot(pixels[2 * index] - x, pixels[2 * index + 1] - y);
    if (level && distance < found.distance) found = { key: run.samples.keys[index], distance };
  });
  return found;
}

/** @param {number[][]} polygon @param {number} x @param {number} y */
function encloses(polygon, x, y) {
  return polygon.reduce((inside, [x0, y0], place) => {
    const [x1, y1] = polygon[(place + 1) % polygon.length];
    return y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0) ? !inside : inside;
  }, false);
}

/** @param {Panel} panel @param {number[]} place */
function pick(panel, place) {
  const proxy = panel.proxyPlaces.findLastIndex(([x, y]) => Math.hypot(x - place[0], y - place[1]) < 5);
  const { key, distance } = nearestSample(panel, place);
  if (proxy >= 0 && distance > 1.5) {
    panel.store.hover = "";
    panel.store.change({ focusClass: proxy, sample: "" });
  } else panel.store.change({ sample: key });
}

/** @param {Panel} panel */
function closeLasso({ store, run, pixels, outline }) {
  const levels = store.levels(run.samples);
  const caught = run.samples.keys.filter(
    (_, at) => levels[at] && encloses(outline, pixels[2 * at], pixels[2 * at + 1]),
  );
  store.change({ lasso: new Set(caught), ...(caught.length ? { tab: "selection" } : {}) });
}

/** @param {Panel} panel @param {number[]} zoom */
function setZoom({ store, id }, zoom) {
  store.change({ zoom: { ...store.state.zoom, [id]: zoom } });
}

/** @param {Panel} panel */
export function listenToPointer(panel) {
  const { store, surface } = panel;
  const { canvas } = surface;
  const side = () => Math.min(surface.width, surface.height);
  /** @type {{start: number[], last: number[], moved: boolean, pans: boolean} | null} */
  let drag = null;
  let dragged = false;
  // The first click of a double click also picks, and the second takes that back.
  let beforeClick = {};

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    const start = surface.locate(event);
    drag = { start, last: start, moved: false, pans: event.shiftKey || event.button !== 0 };
  };
  canvas.onpointermove = (event) => {
    const place = surface.locate(event);
    if (!drag) {
      store.hover = nearestSample(panel, place).key;
      return store.redraw();
    }
    drag.moved ||= Math.hypot(place[0] - drag.start[0], place[1] - drag.start[1]) > DRAG_FROM;
    if (!drag.moved) return;
    const [dx, dy] = [place[0] - drag.last[0], place[1] - drag.last[1]];
    if (drag.pans) setZoom(panel, [panel.zoom[0], panel.zoom[1] + dx / side(), panel.zoom[2] + dy / side()]);
    else if (panel.view === "space" && !event.altKey)
      store.change({ yaw: store.state.yaw + dx / 90, pitch: store.state.pitch + dy / 90 });
    else panel.outline.push(drag.last, place);
    drag.last = place;
    store.hover = "";
    store.redraw();
  };
  canvas.onpointerup = () => {
    dragged = Boolean(drag?.moved || drag?.pans);
    if (panel.outline.length) closeLasso(panel);
  };
  canvas.onclick = (event) => {
    if (event.detail > 1) return;
    const { sample, lasso, focusClass } = store.state;
    beforeClick = { sample, lasso, focusClass };
    if (!dragged) pick(panel, surface.locate(event));
  };
  canvas.onlostpointercapture = canvas.onpointerleave = () => {
    [drag, panel.outline, store.hover] = [null, [], ""];
    store.redraw();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.ondblclick = () => store.change({ ...beforeClick, zoom: {} });
  const zoomAtPointer = (/** @type {WheelEvent} */ event) => {
    if (store.host.embedded && !canvas.closest(".cpl-player")?.matches(":focus-within")) return;
    event.preventDefault();
    const [before, ...shift] = panel.zoom;
    const after = Math.max(0.25, Math.min(200, before * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002))));
    const held = surface
      .locate(event)
      .map((pixel, axis) => (pixel - [surface.width, surface.height][axis] / 2) / side());
    setZoom(panel, [after, ...held.map((at, axis) => at - ((at - shift[axis]) * after) / before)]);
  };
  canvas.addEventListener("wheel", zoomAtPointer, { passive: false });
}
