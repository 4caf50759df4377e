// The basic loss, filled in with one sample's numbers in the first run.
import { changeDetector, el } from "../../common/dom.js";
import { chances } from "../readings.js";

/** @import {Store} from "../store.js" @import {Tab} from "./deck.js" */

/** @param {Store} store @returns {Tab} */
export function makeFormula(store) {
  const [run] = store.scene.runs;
  const element = el("div", { class: "cpl-scrolling cpl-formula", "data-testid": "cpl-formula" });
  const changed = changeDetector();
  return {
    hint: el("span", {}, "Click another sample, or move the clock."),
    element,
    draw() {
      const [{ low }, index] = [store.frame(run), run.samples.places.get(store.focus)];
      if (!changed(low, index)) return;
      if (index === undefined) return element.replaceChildren(el("p", {}, "Click a sample to fill in the formula."));
      const label = run.samples.labels[index];
      const [p, q] = [chances(store, run, "p", low * run.N + index), chances(store, run, "q", low * run.K + label)];
      const row = (/** @type {string} */ name, /** @type {number[]} */ values) =>
        el("tr", {}, el("th", {}, name), ...values.map((value) => el("td", {}, value.toFixed(3).replace("-", "−"))));
      const y = run.samples.marks[label];
      const table = el(
        "table",
        {},
        el("tr", {}, ...["class k", ...run.samples.marks].map((mark) => el("th", {}, mark))),
        row("P(f)", p),
        row(`Q(${y})`, q),
        row(
          "Q · log(Q / P)",
          q.map((share, k) => share * Math.log(share / p[k])),
        ),
      );
      const sum = `KL(Q(${y}) ‖ P(f)) = the sum of the last row = ${run.arrays.kl[low * run.N + index].toFixed(3)}`;
      element.replaceChildren(table, el("strong", {}, sum));
    },
  };
}
