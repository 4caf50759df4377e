// Two runs at the epoch on the screen: what one fixes, and what it breaks.
import { button, div, el, note, rebuilt } from "../../common/dom.js";
import { epochText } from "../../common/text.js";
import { errorSize } from "../ratings.js";
import { errorsAt, judgedSides } from "../readings.js";
import { countMatrix, runChooser, selectingButton } from "./parts.js";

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
/** Against raters who differ, no answer is simply right. @type {typeof OUTCOMES} */
const RATED_OUTCOMES = [
  ["Nearer", "to the ratings than the other", (before, after) => after < before],
  ["Further", "from them", (before, after) => after > before],
  ["Alike", "as far as the other", (before, after) => after === before],
];

/** For each side, and each of its samples that both runs have there: the key, and both errors. @param {Store} store @param {Run} other @param {Run} run */
function pairedErrors(store, other, run) {
  const errorsOf = (/** @type {Run} */ either, /** @type {string} */ name) => {
    const errorOf = errorsAt(either, store.frame(either).low);
    const members = judgedSides(store, either).find((side) => side.name === name)?.members ?? [];
    return new Map(members.map((index) => [either.samples.keys[index], errorOf(index)]));
  };
  return judgedSides(store, run).map(({ name, word }) => {
    const before = errorsOf(other, name);
    const shared = [...errorsOf(run, name)].filter(([key]) => before.has(key));
    return { name, word, pairs: shared.map(([key, after]) => ({ key, before: before.get(key) ?? 0, after })) };
  });
}

/** @param {Store} store @param {Run} other @param {Run} run */
function comparison(store, other, run) {
  const sides = pairedErrors(store, other, run);
  const [{ pairs, word }] = sides;
  if (run === other) return [note("Choose two different runs.")];
  if (!pairs.length) return [note(`These runs share no tracked ${word} sample.`)];
  const isRated = Boolean(run.samples.votes);
  const sizes = isRated ? store.scene.colourKeys.error.map(([name]) => name) : SIZES;
  const outcomes = (isRated ? RATED_OUTCOMES : OUTCOMES).map(([name, meaning, holds]) => {
    const keys = pairs.filter((pair) => holds(pair.before, pair.after)).map((pair) => pair.key);
    return el("li", {}, selectingButton(store, `${name} ${keys.length}`, keys), meaning);
  });
  /** @type {(row: number, column: number) => string} */
  const describe = (row, column) => `${other.name} ${sizes[row]}; ${run.name} ${sizes[column]}`;
  const matrices = sides.map((side) => {
    const entries = side.pairs.map(({ key, before, after }) => ({
      row: errorSize(before),
      column: errorSize(after),
      key,
    }));
    return countMatrix(store, side.name, ["0", "1", "2", "3+"], entries, describe);
  });
  const named = (/** @type {Run} */ one) => `${one.name} at epoch ${epochText(one.epochs[store.frame(one).low])}`;
  const words = `${named(run)}, against ${named(other)}, on the ${pairs.length} tracked ${word} samples that they share.`;
  const axes = `Rows: how far ${other.name} is off. Columns: how far ${run.name} is${isRated ? ", on average and rounded" : ""}. Click a count to select its samples.`;
  const best = store.isAtBest ? "" : button("Go to their best epochs", () => store.showBest());
  const remarks = div("cpl-scrolling", el("p", {}, words), note(axes), best);
  return [el("ul", {}, ...outcomes), div("cpl-columns", ...matrices), remarks];
}

/** @param {Store} store @returns {Tab} */
export function makePair(store) {
  const causes = () => [
    store.chosenRun(),
    store.chosenRun("against"),
    store.snapshots,
    store.isAtBest,
    ...store.filters,
  ];
  return {
    hint: div("cpl-bar", runChooser(store, "run", "This run"), "against", runChooser(store, "against", "Against")),
    element: rebuilt(div("cpl-pair"), causes, () => comparison(store, store.chosenRun("against"), store.chosenRun())),
  };
}
