// The pointer on a layout: hover, click, lasso, pan, zoom and rotate.
import { clamp, distance } from "../../common/maths.js";
import { MANY_PROXIES } from "../../drawing/marks.js";

/** @import {Layout} from "./layout.js" @import {Panel} from "./panel.js" */

const REACH = 10;
const DRAG_FROM = 4;

/** A proxy, or else the top picture or the nearest dot, or nothing. @param {Layout} layout @param {number[]} place */
function pointedAt({ run, pixels, members, proxyPlaces, plot, pictured }, [x, y]) {
  const distances = proxyPlaces.map((place) => distance(place, [x, y]));
  const least = Math.min(...distances);
  if (y > plot.height) return { proxy: -1, key: "" };
  if (least < (run.K > MANY_PROXIES ? 3 : 6)) return { proxy: distances.indexOf(least), key: "" };
  const covers = (/** @type {number} */ index) =>
    [x, y].every((at, axis) => Math.abs(pixels[2 * index + axis] - at) < pictured.reach[axis]);
  const onTop = pictured.indices.findLast(covers);
  if (onTop !== undefined) return { proxy: -1, key: run.samples.keys[onTop] };
  let [key, nearest] = ["", REACH];
  for (const index of members) {
    const gap = Math.hypot(pixels[2 * index] - x, pixels[2 * index + 1] - y);
    if (gap < nearest) [key, nearest] = [run.samples.keys[index], gap];
  }
  return { proxy: -1, key };
}

/** @param {number[][]} polygon @param {number} x @param {number} y */
function encloses(polygon, x, y) {
  return polygon.reduce((inside, [x0, y0], place) => {
    const [x1, y1] = polygon[(place + 1) % polygon.length];
    return y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0) ? !inside : inside;
  }, false);
}

/** @param {Layout} layout @param {number[]} place */
function pick(layout, place) {
  const { proxy, key } = pointedAt(layout, place);
  if (key) layout.store.change({ sample: key });
  else layout.store.showGrade(proxy);
}

/** @param {Layout} layout */
function closeLasso({ store, run, pixels, outline, members }) {
  const caught = [...members].filter((at) => encloses(outline, pixels[2 * at], pixels[2 * at + 1]));
  const lasso = new Set(caught.map((at) => run.samples.keys[at]));
  store.change({ lasso, ...(caught.length ? { tab: "selection" } : {}) });
}

/** @param {Panel} panel @param {number[]} zoom */
function setZoom({ store, run }, zoom) {
  store.change({ zoom: { ...store.state.zoom, [run.id]: zoom } });
}

/** @param {Layout} layout */
export function listenToPointer(layout) {
  const { store, surface, panel } = layout;
  const { canvas } = surface;
  const side = () => Math.min(layout.plot.width, layout.plot.height);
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
      store.hover = pointedAt(layout, place).key;
      return store.redraw();
    }
    drag.moved ||= distance(place, drag.start) > DRAG_FROM;
    if (!drag.moved) return;
    const [dx, dy] = [place[0] - drag.last[0], place[1] - drag.last[1]];
    if (drag.pans) setZoom(panel, [panel.zoom[0], panel.zoom[1] + dx / side(), panel.zoom[2] + dy / side()]);
    else if (panel.view === "space" && !event.altKey)
      store.change({ yaw: store.state.yaw + dx / 90, pitch: store.state.pitch + dy / 90 });
    else layout.outline.push(drag.last, place);
    drag.last = place;
    store.hover = "";
    store.redraw();
  };
  canvas.onpointerup = () => {
    dragged = Boolean(drag?.moved || drag?.pans);
    if (layout.outline.length) closeLasso(layout);
  };
  canvas.onclick = (event) => {
    if (event.detail > 1) return;
    const { sample, lasso, focusClass, tab } = store.state;
    beforeClick = { sample, lasso, focusClass, tab };
    if (!dragged) pick(layout, surface.locate(event));
  };
  canvas.onlostpointercapture = canvas.onpointerleave = () => {
    [drag, layout.outline, store.hover] = [null, [], ""];
    store.redraw();
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.ondblclick = () => store.change({ ...beforeClick, zoom: {} });
  const zoomAtPointer = (/** @type {WheelEvent} */ event) => {
    if (store.host.embedded && !canvas.closest(".cpl-player")?.matches(":focus-within")) return;
    event.preventDefault();
    const [before, ...shift] = panel.zoom;
    const after = clamp(before * Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), 0.25, 200);
    const size = [layout.plot.width + layout.gutter, layout.plot.height];
    const held = surface.locate(event).map((pixel, axis) => (pixel - size[axis] / 2) / side());
    setZoom(panel, [after, ...held.map((at, axis) => at - ((at - shift[axis]) * after) / before)]);
  };
  canvas.addEventListener("wheel", zoomAtPointer, { passive: false });
}
