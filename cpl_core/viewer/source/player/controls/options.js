// The menu of all that is rarely needed.
import { button, div, dropdown, el, note, presentButtons } from "../../common/dom.js";
import { FINDERS, findSample } from "../readings.js";

/** @import {Store} from "../store.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4].map((speed) => [String(speed), `${speed}×`]);
const POINTER_HELP =
  "Click a sample or a proxy. Drag to lasso; in 3-D a drag rotates and Alt-drag lassoes. Scroll to zoom, which turns images' dots into pictures. " +
  "Shift-drag to pan, double-click to reset. Space plays, and the arrow keys step.";

/** Pressed again, it goes back to the linear view. @param {Store} store @param {string} view @param {string} text @param {Record<string, string>} look */
export function viewButton(store, view, text, look) {
  const isOn = () => store.state.view === view;
  const toggle = () => store.change(isOn() ? { view: "linear" } : { view, depth: 1, unrolling: false });
  return button(text, toggle, { ...look, "aria-pressed": isOn });
}

/** @param {Store} store */
export function stepButtons(store) {
  const back = button("‹", () => store.step(-1), { "aria-label": "Step back" });
  const forward = button("›", () => store.step(1), { "aria-label": "Step forward" });
  return div("cpl-joined cpl-control", back, forward);
}

/** @param {Store} store @param {() => void} close */
function finders(store, close) {
  let failedAt = NaN;
  const find = (/** @type {string} */ finder) => {
    const sample = findSample(store, finder);
    failedAt = sample ? NaN : store.state.epoch;
    store.change(sample ? { sample, tab: store.state.tab === "why" ? "why" : "" } : {});
    if (sample) close();
  };
  const outcome = () => (failedAt === store.state.epoch ? "None at this epoch" : "");
  const buttons = Object.keys(FINDERS).map((finder) => button(finder, () => find(finder)));
  return [...buttons, el("span", { class: "cpl-faint", role: "status" }, outcome)];
}

/** @param {Store} store @param {() => void} close */
function rowsOf(store, close) {
  const { state, scene } = store;
  /** @type {(name: "lock" | "regions" | "trails" | "loop", text: string, title: string) => HTMLElement} */
  const toggle = (name, text, title) =>
    button(text, () => store.change({ [name]: !state[name] }), { title, "aria-pressed": () => state[name] });
  const best = { title: "Each run at the epoch that its validation set chose", "aria-pressed": () => store.isAtBest };
  const hasRegions = scene.runs.some((run) => run.dim <= 2 || run.arrays.layer_regions);
  return {
    Time: [
      stepButtons(store),
      button("Best epoch", () => store.showBest(), best),
      toggle("loop", "Loop", "Start again at the end"),
      dropdown("Speed", SPEEDS, (speed) => store.change({ speed: Number(speed) }), { value: () => state.speed }),
    ],
    View: [
      viewButton(store, "space", "3-D", { title: "The linear view with a third direction. Drag to turn it" }),
      toggle("lock", "Lock axes", "Keep one scale for all epochs"),
      toggle("trails", "Trails", "The paths of the proxies"),
      hasRegions ? toggle("regions", "Regions", "The decision regions") : "",
    ],
    Find: finders(store, close),
  };
}

/** @param {Store} store */
export function makeOptions(store) {
  const menu = el("div", { popover: "", class: "cpl-menu cpl-control", role: "group", "aria-label": "Options" });
  const [[enter, exit], close] = [presentButtons(store.host.present), () => menu.hidePopover()];
  for (const [name, parts] of Object.entries(rowsOf(store, close)))
    menu.append(el("span", { class: "cpl-faint" }, name), div("cpl-bar", ...parts));
  menu.append(note(POINTER_HELP), enter ?? "");
  enter?.addEventListener("click", close);
  // What the closed menu hides may still change the picture.
  const opener = button("Options", () => {}, {
    class: "cpl-control",
    "data-filled": () => store.state.view === "space",
  });
  opener.popoverTargetElement = menu;
  menu.addEventListener("beforetoggle", () => {
    const [{ top, right }, { clientWidth }] = [opener.getBoundingClientRect(), document.documentElement];
    menu.style.setProperty("--right", `${clientWidth - right}px`);
    menu.style.setProperty("--bottom", `${innerHeight - top + 6}px`);
  });
  return div("cpl-bar", opener, menu, exit ?? "");
}
