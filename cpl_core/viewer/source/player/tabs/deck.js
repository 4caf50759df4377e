// The tabs under the layouts. Only the open one is drawn.
import { button, changeDetector, dropdown, el, setAttribute } from "../../common/dom.js";
import { makeClassMaps } from "./classes.js";
import { makeConfusion } from "./confusion.js";
import { makeCurves } from "./curves.js";
import { makeDistributions } from "./distributions.js";
import { makeErrors } from "./errors.js";
import { makePair } from "./pair.js";
import { makeRuler } from "./ruler.js";
import { makeSelection } from "./selection.js";
import { makeSettings } from "./settings.js";
import { makeWhy } from "./why.js";

/** @import {Part, Store} from "../store.js" @typedef {Part & {hint: HTMLElement}} Tab */

/** @type {Record<string, [string, (store: Store) => Tab]>} */
const TABS = {
  distributions: ["P against Q", makeDistributions],
  order: ["Order", (store) => makeCurves(store, "order")],
  ruler: ["Ruler", makeRuler],
  errors: ["Errors", makeErrors],
  confusion: ["Confusion", makeConfusion],
  pair: ["Two runs", makePair],
  why: ["Why", makeWhy],
  selection: ["Selection", makeSelection],
  metrics: ["Metrics", (store) => makeCurves(store, "metrics")],
  loss: ["Losses", (store) => makeCurves(store, "loss")],
  layout: ["Diagnostics", (store) => makeCurves(store, "layout")],
  classes: ["All classes", makeClassMaps],
  settings: ["Settings", makeSettings],
};
// In the whole player, these wait in a list.
const LISTED = ["metrics", "loss", "layout", "classes", "settings"];
const OF_PREDICTIONS = ["distributions", "errors", "confusion", "pair", "why", "classes"];

/** @param {import("../scene.js").Scene} scene */
function tabsOf({ runs, sampleSets }) {
  const canBeRead = sampleSets.some(({ blocks: [block] }) => block.tile || block.is_prose);
  const lacking = runs.every((run) => run.hasPredictions) ? [] : OF_PREDICTIONS;
  return Object.keys(TABS).filter(
    (name) => !lacking.includes(name) && ({ ruler: canBeRead, pair: runs.length > 1 }[name] ?? true),
  );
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
  more.prepend(el("option", { value: "", hidden: "", disabled: "" }, "More"));
  more.classList.add("cpl-more", "cpl-control");
  const [hint, body] = [el("div", { class: "cpl-hint" }), el("div", { class: "cpl-deck-body", role: "tabpanel" })];
  const list = el("div", { role: "tablist", class: "cpl-control" }, ...handles.map((handle) => handle.element));
  /** @type {Record<string, Tab>} */
  const made = {};
  const [changed, selectionChanged] = [changeDetector(), changeDetector()];
  return {
    element: el("div", { class: "cpl-deck" }, el("div", { class: "cpl-bar" }, list, tabs ? "" : more, hint), body),
    draw() {
      if (!store.hasDetails) return;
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
