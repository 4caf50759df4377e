// The tabs under the layouts. Only the open one is drawn.
import { button, changeDetector, dropdown, el, setAttribute } from "../../common/dom.js";
import { makeConfusion } from "./confusion.js";
import { makeCurves } from "./curves.js";
import { makeErrors } from "./errors.js";
import { makePair } from "./pair.js";
import { makeRuler } from "./ruler.js";
import { makeSelection } from "./selection.js";
import { makeSettings } from "./settings.js";
import { makeWhy } from "./why.js";

/** @import {Part, Store} from "../store.js" @typedef {Part & {hint: HTMLElement}} Tab */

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

/** @param {Store} store @returns {Part} */
export function makeDeck(store) {
  const { tabs } = store.scene.config;
  const [names, listed] = tabs ? [tabs.filter((tab) => tab in TABS), []] : [tabsOf(store.scene), LISTED];
  const handles = names
    .filter((tab) => !listed.includes(tab))
    .map((tab) => ({ tab, element: button(TABS[tab][0], () => store.change({ tab }), { role: "tab" }) }));
  const more = dropdown(
    "More",
    Object.fromEntries(listed.filter((tab) => names.includes(tab)).map((tab) => [tab, TABS[tab][0]])),
    (tab) => store.change({ tab }),
  );
  more.prepend(el("option", { value: "", hidden: true, disabled: true }, "More"));
  more.classList.add("cpl-more", "cpl-control");
  const [hint, body] = [el("div", { class: "cpl-hint" }), el("div", { class: "cpl-deck-body", role: "tabpanel" })];
  const list = el("div", { role: "tablist", class: "cpl-control" }, ...handles.map((handle) => handle.element));
  /** @type {Record<string, Tab>} */
  const made = {};
  const [changed, selectionChanged] = [changeDetector(), changeDetector()];
  // A button that is made anew between the press and the release gets no click, so the tab waits meanwhile.
  let isPressed = false;
  body.onpointerdown = ({ target }) => {
    if (!(target instanceof Element && target.closest("button, .cpl-tile"))) return;
    isPressed = true;
    const released = new AbortController();
    const release = () => (released.abort(), setTimeout(() => ((isPressed = false), store.redraw())));
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, release, { signal: released.signal });
  };
  return {
    element: el("div", { class: "cpl-deck" }, el("div", { class: "cpl-bar" }, list, tabs ? "" : more, hint), body),
    draw() {
      if (!store.hasDetails || isPressed) return;
      const open = names.includes(store.state.tab) ? store.state.tab : names[0];
      const tab = (made[open] ??= TABS[open][1](store));
      if (changed(open)) {
        for (const handle of handles) setAttribute(handle.element, "aria-selected", handle.tab === open);
        more.value = listed.includes(open) ? open : "";
        setAttribute(more, "aria-current", listed.includes(open));
        hint.replaceChildren(tab.hint);
        body.replaceChildren(tab.element);
      }
      if (selectionChanged(store.state.lasso))
        handles
          .find((handle) => handle.tab === "selection")
          ?.element.classList.toggle("cpl-filled", store.state.lasso.size > 0);
      tab.draw();
    },
  };
}
