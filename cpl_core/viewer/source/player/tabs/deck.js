// The tabs under the layouts. Only the open one is drawn.
import { button, changeDetector, el, setAttribute } from "../../common/dom.js";
import { makeClassMaps } from "./classes.js";
import { makeCurves } from "./curves.js";
import { makeDistributions } from "./distributions.js";
import { makeFormula } from "./formula.js";
import { makeSelection } from "./selection.js";
import { makeSettings } from "./settings.js";

/** @import {Part, Store} from "../store.js" @typedef {Part & {hint: HTMLElement}} Tab */

/** @type {Record<string, [string, (store: Store) => Tab]>} */
const TABS = {
  distributions: ["P against Q", makeDistributions],
  classes: ["All classes", makeClassMaps],
  metrics: ["Metrics", (store) => makeCurves(store, "metrics")],
  loss: ["Losses", (store) => makeCurves(store, "loss")],
  layout: ["Diagnostics", (store) => makeCurves(store, "layout")],
  selection: ["Selection", makeSelection],
  settings: ["Settings", makeSettings],
  formula: ["The formula", makeFormula],
};

/** @param {Store} store @returns {Part} */
export function makeDeck(store) {
  const names = store.scene.config.tabs ?? Object.keys(TABS).filter((name) => name !== "formula");
  const handles = names.map((tab) => button(TABS[tab][0], () => store.change({ tab }), { role: "tab" }));
  const [hint, body] = [el("div", { class: "cpl-hint" }), el("div", { class: "cpl-deck-body", role: "tabpanel" })];
  const bar = el("div", { class: "cpl-bar" }, el("div", { role: "tablist", class: "cpl-control" }, ...handles), hint);
  /** @type {Record<string, Tab>} */
  const made = {};
  const changed = changeDetector();
  return {
    element: el("div", { class: "cpl-deck" }, bar, body),
    draw() {
      const open = names.includes(store.state.tab) ? store.state.tab : names[0];
      const tab = (made[open] ??= TABS[open][1](store));
      if (changed(open)) {
        handles.forEach((handle, place) => setAttribute(handle, "aria-selected", names[place] === open));
        hint.replaceChildren(tab.hint);
        body.replaceChildren(tab.element);
      }
      tab.draw();
    },
  };
}
