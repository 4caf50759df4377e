// The tabs under the layouts. Only the open one is drawn.
import { button, div, dropdown, el, rebuilt } from "../../common/dom.js";
import { makeConfusion } from "./confusion.js";
import { makeCurves } from "./curves.js";
import { makeErrors } from "./errors.js";
import { makePair } from "./pair.js";
import { makeRuler } from "./ruler.js";
import { makeSelection } from "./selection.js";
import { makeSettings } from "./settings.js";
import { makeWhy } from "./why.js";

/** @import {Store} from "../store.js" @typedef {{element: HTMLElement, hint: HTMLElement}} Tab */

/** @type {Record<string, [string, (store: Store) => Tab]>} */
const TABS = {
  geometry: ["Geometry", (store) => makeCurves(store, "geometry")],
  layers: ["Layers", (store) => makeCurves(store, "layers")],
  ruler: ["Ruler", makeRuler],
  errors: ["Errors", makeErrors],
  confusion: ["Confusion", makeConfusion],
  pair: ["Two runs", makePair],
  why: ["Why", makeWhy],
  selection: ["Selection", makeSelection],
  metrics: ["Metrics", (store) => makeCurves(store, "metrics")],
  loss: ["Losses", (store) => makeCurves(store, "loss")],
  layout: ["Diagnostics", (store) => makeCurves(store, "layout")],
  settings: ["Settings", makeSettings],
};
// In the whole player, these wait in a list.
const LISTED = ["metrics", "loss", "layout", "settings"];
const OF_PREDICTIONS = ["errors", "confusion", "pair", "why"];

/** @param {import("../scene.js").Scene} scene */
function tabsOf({ runs, sampleSets }) {
  const canBeRead = sampleSets.some(({ blocks: [block] }) => block.tile || block.is_prose);
  const lacking = runs.every((run) => run.hasPredictions) ? [] : OF_PREDICTIONS;
  /** @type {Record<string, boolean>} */
  const applies = { ruler: canBeRead, pair: runs.length > 1, layers: runs.some((run) => run.layers) };
  return Object.keys(TABS).filter((name) => !lacking.includes(name) && (applies[name] ?? true));
}

/** A button that is made anew between the press and the release gets no click, so the tab waits meanwhile. @param {Store} store @param {HTMLElement} body */
function holdWhilePressed(store, body) {
  body.onpointerdown = ({ target }) => {
    if (!(target instanceof Element && target.closest("button, .cpl-tile"))) return;
    body.dataset.held = "";
    const released = new AbortController();
    const release = () => (released.abort(), setTimeout(() => (delete body.dataset.held, store.redraw())));
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, release, { signal: released.signal });
  };
}

/** @param {Store} store */
export function makeDeck(store) {
  const [{ state }, { tabs }] = [store, store.scene.config];
  const [names, listed] = tabs ? [tabs.filter((tab) => tab in TABS), []] : [tabsOf(store.scene), LISTED];
  const open = () => (!store.hasDetails ? "" : names.includes(state.tab) ? state.tab : names[0]);
  const choose = (/** @type {string} */ tab) => store.change({ tab });
  const handle = (/** @type {string} */ tab) =>
    button(TABS[tab][0], () => choose(tab), {
      role: "tab",
      "aria-selected": () => tab === open(),
      "data-filled": () => tab === "selection" && state.lasso.size > 0,
    });
  const handles = names.filter((tab) => !listed.includes(tab)).map(handle);
  const [others, isListed] = [listed.map((tab) => [tab, TABS[tab][0]]), () => listed.includes(open())];
  const look = { class: "cpl-more cpl-control", "aria-current": isListed, value: () => (isListed() ? open() : "") };
  const more = tabs ? "" : dropdown("More", others, choose, look, "More");
  /** @type {Record<string, Tab>} */
  const made = {};
  const holder = (/** @type {HTMLElement} */ element, /** @type {keyof Tab} */ part) => {
    const make = () => (open() ? [(made[open()] ??= TABS[open()][1](store))[part]] : []);
    return rebuilt(element, () => [open()], make);
  };
  const body = holder(el("div", { class: "cpl-deck-body", role: "tabpanel" }), "element");
  holdWhilePressed(store, body);
  const list = el("div", { role: "tablist", class: "cpl-control" }, ...handles);
  return div("cpl-stack cpl-deck", div("cpl-bar", list, more, holder(div("cpl-faint cpl-hint"), "hint")), body);
}
