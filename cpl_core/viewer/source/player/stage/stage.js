// The layouts side by side, in one row or two.
import { el } from "../../common/dom.js";
import { Panel } from "./panel.js";
import { listenToPointer } from "./pointer.js";

/** @import {Part, Store} from "../store.js" */

const CAPTIONS_HEIGHT = 60;
// As in player.css.
const PHONE_WIDTH = 640;

/** @param {Store} store @returns {Part} */
export function makeStage(store) {
  const { runs } = store.scene;
  const panels = runs.map((run, place) => {
    const namesakes = runs.slice(0, place).filter((other) => other.method === run.method).length;
    return new Panel(store, run, `${run.method}.${namesakes}`);
  });
  panels.forEach(listenToPointer);
  const element = el("div", { class: "cpl-stage" }, ...panels.map((panel) => panel.element));
  new ResizeObserver(([{ contentRect: room }]) => {
    const sideIn = (/** @type {number} */ rows) =>
      Math.min(room.width / Math.ceil(runs.length / rows), room.height / rows - CAPTIONS_HEIGHT * store.theme.scale);
    const isPhone = (element.closest(".cpl-frame")?.clientWidth ?? Infinity) <= PHONE_WIDTH;
    const rows = isPhone ? Math.ceil(runs.length / 2) : sideIn(2) > 1.15 * sideIn(1) ? 2 : 1;
    element.style.setProperty("--rows", String(rows));
    element.style.setProperty("--columns", String(Math.ceil(runs.length / rows)));
    element.classList.toggle("cpl-wrapped", rows > 1);
  }).observe(element);
  return { element, draw: () => panels.forEach((panel) => panel.draw()) };
}
