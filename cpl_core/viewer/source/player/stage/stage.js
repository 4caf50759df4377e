// The runs side by side. Their room is shared out by what they hold.
import { changeDetector, div, live } from "../../common/dom.js";
import { lanesHeight } from "../../drawing/lanes.js";
import { MARGIN } from "./camera.js";
import { STRIP } from "./layout.js";
import { Panel } from "./panel.js";

/** @import {Store} from "../store.js" */

// All in pixels, at the usual type size. The first is as in phone.css.
const PHONE_WIDTH = 640;
const NARROWEST_PANEL = 115;
// From this width on, two pictures fit side by side.
const WIDE_PANEL = 440;
// A panel's name and numbers, and a line of its sentence.
const [CAPTIONS_HEIGHT, LINE, LETTER] = [58, 15.5, 6];
// Beside open details, P against Q stays under the layout only with this much room for both.
const ROOM_FOR_BOTH = 330;

/** The height that the trained layout needs at this width. @param {Panel} panel @param {number} width */
function neededHeight(panel, width) {
  const { boxes, isArc } = panel.pictureIn("") ?? { boxes: [[0, 0, 0, 1, 1, 0]] };
  const [left, bottom, , right, top] = boxes[boxes.length - 1];
  const shape = Math.min(1, (top - bottom) / (right - left) || 0);
  return shape * (width - 2 * MARGIN) + 3 * MARGIN + (isArc ? 0 : STRIP) + lanesHeight(panel.run.raters.length);
}

/** @param {Store} store @param {HTMLElement} element @param {Panel[]} panels */
function arrange(store, element, panels) {
  const [{ runs }, { scale }] = [store.scene, store.theme];
  const isPhone = (element.closest(".cpl-frame")?.clientWidth ?? Infinity) <= PHONE_WIDTH;
  const fitting = isPhone ? 2 : Math.max(1, Math.floor(element.clientWidth / NARROWEST_PANEL / scale));
  const rows = Math.ceil(runs.length / fitting);
  const columns = Math.ceil(runs.length / rows);
  const width = element.clientWidth / columns / scale - 8;
  const longest = Math.max(0, ...runs.flatMap((run) => run.sentences ?? []).map((sentence) => sentence.length));
  const lines = Math.ceil((longest * LETTER) / (width - 20));
  const room = element.clientHeight / rows / scale - CAPTIONS_HEIGHT - lines * LINE;
  const [sides, isWide] = [Math.max(...runs.map((run) => store.shown(run.samples).sides.length)), width >= WIDE_PANEL];
  const isTight = store.hasDetails && !isPhone && room < ROOM_FOR_BOTH;
  // A player with its own list of tabs cannot close them, so there P against Q never gives way.
  const givesWay = isTight && !isWide && !store.scene.config.tabs;
  store.showsDistributions = runs.some((run) => run.arrays.p && run.hasPredictions) && !givesWay;

  const stacked = isWide ? 1 : sides;
  const needed = stacked * Math.max(...panels.map((panel) => neededHeight(panel, (width * stacked) / sides)));
  const share = Math.max(0.42, Math.min(stacked > 1 ? 0.64 : 0.58, isPhone ? 0.3 + 0.17 * stacked : needed / room));
  // On a phone the panels grow by the raters' lanes.
  const lanes = `${isPhone && sides === 1 ? Math.max(...runs.map((run) => lanesHeight(run.raters.length))) : 0}px`;
  const layout = `calc(${share.toFixed(2)} * (100% - ${lanes}) + ${lanes})`;
  const heights = { lanes, "layout-share": layout, "panel-width": `${Math.round(width * scale)}px` };
  const sizes = { rows, columns, lines, stacked, ...heights };
  for (const [name, value] of Object.entries(sizes)) element.style.setProperty(`--${name}`, String(value));
  element.dataset.distributions = !store.showsDistributions ? "none" : isTight && isWide ? "beside" : "under";
  element.classList.toggle("cpl-wrapped", rows > 1);
  element.classList.toggle("cpl-wide", isWide);
}

/** @param {Store} store */
export function makeStage(store) {
  const { runs } = store.scene;
  const panels = runs.map((run) => new Panel(store, run));
  const [element, changed] = [div("cpl-stage", ...panels.map((own) => own.element)), changeDetector()];
  let size = "";
  new ResizeObserver(([{ contentRect }]) => {
    size = `${contentRect.width} ${contentRect.height}`;
    store.redraw();
  }).observe(element);
  const causes = () => [size, store.state.part, store.hasDetails, store.theme];
  return live(element, () => changed(...causes()) && arrange(store, element, panels));
}
