// Why one sample got its grade at the epoch on the screen: what pushed it, and the nearest graded samples.
import { button, div, el, note, rebuilt } from "../../common/dom.js";
import { epochText, fixed } from "../../common/text.js";
import { describeSample, sampleTile } from "../controls/card.js";
import { errorOf } from "../ratings.js";
import { bestSnapshot, chances, errorsAt } from "../readings.js";
import { NEW_PART, ofSnapshot, TRAIN_PART } from "../scene.js";
import { runChooser } from "./parts.js";
import { columnBars, markedWords, pictures, pushKey, signed } from "./pushes.js";

/** @import {Store} from "../store.js" @import {Explanation, Run} from "../scene.js" @import {Tab} from "./deck.js" @import {Sample} from "../controls/card.js" */

/** The mean class under P, at the epoch on the screen. @param {Store} store @param {Run} run @param {number} index */
function expectedGrade(store, run, index) {
  return chances(store, run, "p", store.frame(run).low * run.N + index).reduce((sum, chance, k) => sum + chance * k, 0);
}

/** A grade as text, and the words for its scale. That is the classes' own where their numbers count up by one. @param {Run} run */
function gradeScale({ samples: { marks, classes }, K }) {
  const first = marks.every((mark, k) => Number(mark) === Number(marks[0]) + k) ? Number(marks[0]) : 0;
  const end = (/** @type {number} */ k) =>
    String(first + k) === classes[k] ? classes[k] : `${first + k} (${classes[k]})`;
  return { text: (/** @type {number} */ grade) => fixed(first + grade, 2), ends: `from ${end(0)} to ${end(K - 1)}` };
}

/** From the largest error down, among those shown: the new ones, or the explained ones if others cannot be asked for. @param {Store} store @param {Run} run */
function tour(store, run) {
  const [{ keys, parts }, levels] = [run.samples, store.levels(run.samples)];
  const shown = [...levels.keys()].filter((index) => levels[index] === 2);
  const added = shown.filter((at) => parts[at] === NEW_PART);
  const explained = shown.filter((at) => run.explanations[keys[at]]);
  if (added.length) return added.map((index) => keys[index]);
  const errorAt = errorsAt(run, store.frame(run).low);
  // As `worst_first` in Python: training samples come last, and the expected grade only breaks ties.
  const rank = (/** @type {number} */ at) => ({
    key: keys[at],
    first: errorAt(at) - run.K * Number(parts[at] === TRAIN_PART),
    second: errorOf(run.samples, at, expectedGrade(store, run, at)),
  });
  const isStored = explained.length && !canAsk(store, run) && isAtBest(store, run);
  const ranked = (isStored ? explained : shown).map(rank);
  return ranked.sort((one, other) => other.first - one.first || other.second - one.second).map(({ key }) => key);
}

/** A run keeps its model only for that epoch, and so its reasons. @param {Store} store @param {Run} run */
const isAtBest = (store, run) => store.frame(run).low === bestSnapshot(run);

/** @param {Store} store @param {Run} run */
const canAsk = (store, run) => Boolean(store.host.explain && store.scene.config.explains && run.hasModel);

/** What stands where the pushes would. @param {Store} store @param {Run} run @param {Sample} sample */
function lacking(store, run, sample) {
  const { asked } = store.scene.config;
  if (!run.hasModel)
    return [run.status === "running" ? "It can be explained once it has finished." : "This run holds no model to ask."];
  if (!canAsk(store, run)) return ["Nothing is stored on what pushed this sample's grade. cpl explain adds that."];
  const busy = () => Object.assign(ask, { disabled: true, textContent: "Working it out…" });
  const explain = () => store.host.explain?.(store.scene.runs.indexOf(run), Number(sample.key.split(".")[1]));
  const ask = button("Explain", () => (busy(), explain()), { class: "cpl-ask" });
  if (asked?.pending) busy();
  return [ask, asked?.error ? el("span", { role: "alert" }, ` ${asked.error}`) : ""];
}

/** @param {Store} store @param {Run} run */
function wayToBest(store, run) {
  const go = button(`Go to epoch ${epochText(run.bestEpoch)}`, () => store.showBest(), { class: "cpl-ask" });
  return ["The reasons are known only at the best epoch, whose model the run keeps. ", go];
}

/** @param {Store} store @param {Run} run @param {Sample} sample @param {number} index @param {Explanation} [explanation] */
function verdict(store, run, sample, index, explanation) {
  const [{ low }, scale, isBest] = [store.frame(run), gradeScale(run), isAtBest(store, run)];
  const predicted = run.samples.classes[ofSnapshot(run, "predicted", low)[index]];
  const strongest = explanation?.heat?.flat().reduce((most, push) => (Math.abs(push) > Math.abs(most) ? push : most));
  const isRaw = explanation && store.scene.config.calibrated && run.samples.parts[index] === NEW_PART;
  const truth = sample.ratings ? `, and rated ${sample.ratings}` : sample.isGraded ? `, and truly ${sample.name}` : "";
  const expected = scale.text(explanation?.grade ?? expectedGrade(store, run, index));
  const when = `At ${isBest ? "the best epoch," : "epoch"} ${epochText(run.epochs[low])}`;
  const lines = [
    [el("strong", {}, `Predicted ${predicted}`), truth],
    [`Expected grade${isRaw ? " before calibration" : ""}: ${expected}, on a scale ${scale.ends}`],
    explanation?.start === undefined ? [] : [`The average row's: ${scale.text(explanation.start)}`],
    strongest === undefined ? [] : [`The strongest patch: ${signed(strongest)} grades`],
    explanation || !isBest ? [] : lacking(store, run, sample),
    // A kept winner has one snapshot, and may have had no epochs.
    run.epochs.length > 1 ? [el("span", { class: "cpl-faint" }, when)] : [],
  ];
  return div("cpl-scrolling", ...lines.filter((line) => line.length).map((line) => el("p", {}, ...line)));
}

/** @param {Store} store @param {Run} run @param {number} index */
function neighbours(store, run, index) {
  const { nearest = new Int32Array() } = run.arrays;
  const count = nearest.length / run.N;
  const tiles = Array.from(nearest.subarray(index * count, (index + 1) * count), (other) =>
    sampleTile(store, describeSample(store.scene, run.samples.keys[other]), true),
  );
  const others = run.samples.blocks[0].are_centres
    ? "centres of groups of training samples"
    : "tracked training samples";
  const heading = note(count ? `The nearest ${others}` : "");
  return div("cpl-scrolling", heading, div("cpl-tiles cpl-nearest", ...tiles));
}

/** @param {Store} store @param {Sample} sample @param {Explanation} [explanation] */
function pushesOn({ scene }, sample, explanation) {
  if (sample.block.is_prose) return markedWords(sample.block.cells[sample.place][0], explanation);
  if (explanation?.inputs) return columnBars(sample, explanation);
  return sample.block.tile || explanation?.heat ? pictures(sample, scene.pictures[sample.key], explanation?.heat) : "";
}

/** @param {Store} store @param {Run} run @param {string} key */
function reasons(store, run, key) {
  const index = run.samples.places.get(key);
  if (!store.scene.keys.includes(key)) return [note("Click a sample, or press Next.")];
  if (index === undefined) return [note("This run does not track that sample.")];
  const [sample, isBest] = [describeSample(store.scene, key), isAtBest(store, run)];
  const explanation = isBest ? run.explanations[key] : undefined;
  const beside = explanation?.columns ?? {};
  const [inputs, pushes] = [Object.keys(beside), Object.values(beside)];
  const bars = inputs.length ? columnBars(sample, { grade: 0, inputs, pushes }) : "";
  return [
    verdict(store, run, sample, index, explanation),
    div("cpl-scrolling cpl-pushes", pushesOn(store, sample, explanation), bars),
    isBest ? neighbours(store, run, index) : el("div", {}, el("p", {}, ...wayToBest(store, run))),
  ];
}

/** @param {Store} store @returns {Tab} */
export function makeWhy(store) {
  const move = (/** @type {number} */ way) => {
    const keys = tour(store, store.chosenRun());
    const place = keys.indexOf(store.state.sample);
    store.change({ sample: keys.at(place < 0 ? 0 : (place + way) % keys.length) ?? "" });
  };
  const next = button("Next", () => move(1), { title: "From the largest error down" });
  const back = button("Back", () => move(-1));
  const element = el("div", { class: "cpl-why", "data-testid": "cpl-why" });
  const causes = () => [store.chosenRun(), store.frame(store.chosenRun()).low, store.state.sample];
  return {
    hint: div("cpl-bar", ...pushKey(), div("cpl-joined", back, next), runChooser(store, "run", "Why, in")),
    element: rebuilt(element, causes, () => reasons(store, store.chosenRun(), store.state.sample)),
  };
}
