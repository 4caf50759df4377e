// Why one sample got its grade at the epoch on the screen: what pushed it, and the nearest graded samples.
import { button, changeDetector, el } from "../../common/dom.js";
import { epochText, fixed } from "../../common/text.js";
import { describeSample, sampleTile } from "../controls/card.js";
import { errorOf } from "../ratings.js";
import { bestSnapshot, chances, errorsAt } from "../readings.js";
import { NEW_PART, ofSnapshot, TRAIN_PART } from "../scene.js";
import { makeRunChooser } from "./parts.js";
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
  const [added, explained] = [
    shown.filter((at) => parts[at] === NEW_PART),
    shown.filter((at) => run.explanations[keys[at]]),
  ];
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
  const ask = button(
    "Explain",
    () => {
      busy();
      store.host.explain?.(store.scene.runs.indexOf(run), Number(sample.key.split(".")[1]));
    },
    { class: "cpl-ask" },
  );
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
  const before = isRaw ? " before calibration" : "";
  const lines = [
    [
      el("strong", {}, `Predicted ${predicted}`),
      sample.ratings ? `, and rated ${sample.ratings}` : sample.isGraded ? `, and truly ${sample.name}` : "",
    ],
    [
      `Expected grade${before}: ${scale.text(explanation?.grade ?? expectedGrade(store, run, index))}, on a scale ${scale.ends}`,
    ],
    explanation?.start === undefined ? [] : [`The average row's: ${scale.text(explanation.start)}`],
    strongest === undefined ? [] : [`The strongest patch: ${signed(strongest)} grades`],
    explanation || !isBest ? [] : lacking(store, run, sample),
    [el("span", { class: "cpl-faint" }, `At ${isBest ? "the best epoch," : "epoch"} ${epochText(run.epochs[low])}`)],
  ];
  return el(
    "div",
    { class: "cpl-scrolling" },
    ...lines.filter((line) => line.length).map((line) => el("p", {}, ...line)),
  );
}

/** @param {Store} store @param {Run} run @param {number} index */
function neighbours(store, run, index) {
  const { nearest = new Int32Array() } = run.arrays;
  const count = nearest.length / run.N;
  const tiles = Array.from(nearest.subarray(index * count, (index + 1) * count), (other) =>
    sampleTile(store, describeSample(store.scene, run.samples.keys[other]), true),
  );
  const heading = el("p", { class: "cpl-faint" }, count ? "The nearest tracked training samples" : "");
  return el("div", { class: "cpl-scrolling" }, heading, el("div", { class: "cpl-tiles cpl-nearest" }, ...tiles));
}

/** @param {Store} store @param {Run} run @param {string} key */
function reasons(store, run, key) {
  const index = run.samples.places.get(key);
  if (index === undefined) {
    const advice = store.scene.keys.includes(key)
      ? "This run does not track that sample."
      : "Click a sample, or press Next.";
    return [el("p", { class: "cpl-faint" }, advice)];
  }
  const [sample, isBest] = [describeSample(store.scene, key), isAtBest(store, run)];
  const explanation = isBest ? run.explanations[key] : undefined;
  const { block, place } = sample;
  const shown = block.is_prose
    ? markedWords(block.cells[place][0], explanation)
    : explanation?.inputs
      ? columnBars(sample, explanation)
      : block.tile || explanation?.heat
        ? pictures(sample, store.scene.pictures[key], explanation?.heat)
        : "";
  const beside = explanation?.columns ?? {};
  const [inputs, pushes] = [Object.keys(beside), Object.values(beside)];
  const bars = inputs.length ? columnBars(sample, { grade: 0, inputs, pushes }) : "";
  return [
    verdict(store, run, sample, index, explanation),
    el("div", { class: "cpl-scrolling cpl-pushes" }, shown, bars),
    isBest ? neighbours(store, run, index) : el("div", {}, el("p", {}, ...wayToBest(store, run))),
  ];
}

/** @param {Store} store @returns {Tab} */
export function makeWhy(store) {
  const chooser = makeRunChooser(store, "run", "Why, in");
  const move = (/** @type {number} */ way) => {
    const keys = tour(store, store.chosenRun());
    const place = keys.indexOf(store.state.sample);
    store.change({ sample: keys.at(place < 0 ? 0 : (place + way) % keys.length) ?? "" });
  };
  const steps = [
    button("Back", () => move(-1)),
    button("Next", () => move(1), { title: "From the largest error down" }),
  ];
  const [element, changed] = [el("div", { class: "cpl-why", "data-testid": "cpl-why" }), changeDetector()];
  return {
    hint: el("div", { class: "cpl-bar" }, pushKey(), el("div", { class: "cpl-joined" }, ...steps), chooser.element),
    element,
    draw() {
      const run = store.chosenRun();
      if (!changed(run, store.frame(run).low, store.state.sample)) return;
      chooser.draw();
      element.replaceChildren(...reasons(store, run, store.state.sample));
    },
  };
}
