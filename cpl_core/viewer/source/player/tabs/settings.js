// The settings on which the runs differ, and those that they share.
import { div, el, note } from "../../common/dom.js";
import { runLabel } from "../stage/panel.js";

/** @import {Store} from "../store.js" @import {Tab} from "./deck.js" */

/** @param {Store} store @returns {Tab} */
export function makeSettings({ scene: { runs, differing, shared } }) {
  const rows = {
    method: runs.map((run) => run.method),
    ...differing,
    "best epoch": runs.map((run) => String(run.bestEpoch)),
    "snapshots shown": runs.map((run) => `${run.epochs.length} of ${run.recorded}`),
  };
  const head = el("tr", {}, el("th"), ...runs.map((run) => el("th", {}, runLabel(run.name))));
  const body = Object.entries(rows).map(([name, values]) =>
    el("tr", {}, el("th", {}, name), ...values.map((value) => el("td", {}, value))),
  );
  const same = Object.entries(shared).map(([name, value]) => `${name}\u00a0${value}`);
  const names = Object.keys(differing).join(", ");
  return {
    hint: el("span", {}, names ? `The runs differ in: ${names}` : "No setting differs, apart from the method."),
    element: div("cpl-scrolling", el("table", {}, head, ...body), note(`In all: ${same.join(" · ")}`)),
  };
}
