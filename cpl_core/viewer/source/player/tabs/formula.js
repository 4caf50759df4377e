// The basic loss, filled in with one sample's numbers in the first run.
import { button, changeDetector, el } from "../../common/dom.js";
import { chances } from "../readings.js";

/** @import {Store} from "../store.js" @import {Tab} from "./deck.js" */

/** @param {Store} store @returns {Tab} */
export function makeFormula(store) {
  const [run] = store.scene.runs;
  const element = el("div", { class: "cpl-scrolling cpl-formula", "data-testid": "cpl-formula" });
  const changed = changeDetector();
  /** A twentieth of the way through the samples that are shown, in the order of their loss. @param {number} direction */
  const move = (direction) => {
    const [losses, levels] = [run.arrays.kl.subarray(store.frame(run).low * run.N), store.levels(run.samples)];
    const order = [...levels.keys()].filter((index) => levels[index]).sort((a, b) => losses[a] - losses[b]);
    const place =
      order.indexOf(run.samples.places.get(store.state.sample) ?? -1) + direction * Math.ceil(order.length / 20);
    store.change({ sample: run.samples.keys[order[Math.max(0, Math.min(order.length - 1, place))]] ?? "" });
  };
  return {
    hint: el(
      "div",
      { class: "cpl-bar" },
      "Click a sample, or take one with a",
      button("Lower loss", () => move(-1)),
      button("Higher loss", () => move(1)),
    ),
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
