// Two runs, each at its own best epoch: what one fixes, and what it breaks.
import { changeDetector, el, epochText } from "../../common/dom.js";
import { bestSnapshot, errorsAt, judgedSamples, judgedTitle } from "../readings.js";
import { runName } from "../scene.js";
import { countMatrix, makeRunChooser, selectingButton } from "./parts.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

const SIZES = ["right", "1 off", "2 off", "3 or more off"];
/** By the other run's error, and this one's. @type {[string, string, (before: number, after: number) => boolean][]} */
const OUTCOMES = [
  ["Fixes", "right, where the other is wrong", (before, after) => before > 0 && after === 0],
  ["Breaks", "wrong, where the other is right", (before, after) => before === 0 && after > 0],
  ["Nearer", "both wrong, this one by less", (before, after) => after > 0 && after < before],
  ["Further", "both wrong, this one by more", (before, after) => before > 0 && after > before],
  ["Alike", "both wrong by as much", (before, after) => before > 0 && after === before],
];

/** For each sample that judges both: its key, and both errors. @param {Store} store @param {Run} other @param {Run} run */
function pairedErrors(store, other, run) {
  const [before, after] = [other, run].map((either) => {
    const errorOf = errorsAt(either, bestSnapshot(either));
    return new Map(judgedSamples(store, either).map((index) => [either.samples.keys[index], errorOf(index)]));
  });
  return [...after].flatMap(([key, own]) =>
    before.has(key) ? [{ key, before: before.get(key) ?? 0, after: own }] : [],
  );
}

/** @param {Store} store @param {Run} other @param {Run} run */
function comparison(store, other, run) {
  const pairs = pairedErrors(store, other, run);
  if (run === other) return [el("p", { class: "cpl-faint" }, "Choose two different runs.")];
  if (!pairs.length)
    return [el("p", { class: "cpl-faint" }, `These runs share no tracked ${judgedTitle(store)} sample.`)];
  const showBest = () => store.showBest();
  const outcomes = OUTCOMES.map(([name, meaning, holds]) => {
    const keys = pairs.filter((pair) => holds(pair.before, pair.after)).map((pair) => pair.key);
    return el("li", {}, selectingButton(store, `${name} ${keys.length}`, keys, {}, showBest), meaning);
  });
  const matrix = countMatrix(
    store,
    ["0", "1", "2", "3+"],
    pairs.map(({ key, before, after }) => [Math.min(3, before), Math.min(3, after), key]),
    (row, column) => `${other.title} ${SIZES[row]}, ${run.title} ${SIZES[column]}`,
    showBest,
  );
  const [own, others] = [run, other].map((either) => `${runName(either)} at epoch ${epochText(either.bestEpoch)}`);
  const words = `${own}, against ${others}, on the ${pairs.length} tracked ${judgedTitle(store)} samples that they share.`;
  const axes = `Rows: how far ${other.title} is off. Columns: how far ${run.title} is. Click a count to select its samples.`;
  return [el("ul", {}, ...outcomes), matrix, el("div", {}, el("p", {}, words), el("p", { class: "cpl-faint" }, axes))];
}

/** @param {Store} store @returns {Tab} */
export function makePair(store) {
  const choosers = [makeRunChooser(store, "run", "This run"), makeRunChooser(store, "against", "Against")];
  const [element, changed] = [el("div", { class: "cpl-pair" }), changeDetector()];
  return {
    hint: el("div", { class: "cpl-bar" }, choosers[0].element, "against", choosers[1].element),
    element,
    draw() {
      const { runs } = store.scene;
      const other = runs[store.state.against] ?? runs[0];
      if (!changed(store.chosenRun, other, ...store.filters)) return;
      for (const chooser of choosers) chooser.draw();
      element.replaceChildren(...comparison(store, other, store.chosenRun));
    },
  };
}
