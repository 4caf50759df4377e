// Distributions read out of a run's arrays. Each is of one real snapshot.
import { NEW_PART, ofSnapshot, TRAIN_PART } from "./scene.js";

/** @import {Run} from "./scene.js" @import {Store} from "./store.js" */

/** Row `row` of p, q or u, counted through all snapshots. @param {Store} store @param {Run} run @param {string} name @param {number} row */
export function chances(store, run, name, row) {
  return Array.from(run.arrays[name].subarray(row * run.K, (row + 1) * run.K), (steps) => store.scene.chance[steps]);
}

/**
 * By true class, over the samples that pass the filters and the lasso: mean P, (K, K), and the counts.
 * @param {Store} store @param {Run} run @param {number} snapshot @param {number} [only] One class, to save time.
 */
export function classTables(store, run, snapshot, only = -1) {
  const { N, K, arrays, samples } = run;
  const [levels, chance] = [store.levels(samples), store.scene.chance];
  const [p, counts] = [new Float32Array(K * K), new Int32Array(K)];
  for (let index = 0; index < N; index++) {
    const label = samples.labels[index];
    if (levels[index] < 2 || (only >= 0 && label !== only) || samples.parts[index] === NEW_PART) continue;
    const row = snapshot * N + index;
    counts[label]++;
    for (let k = 0; k < K; k++) p[label * K + k] += chance[arrays.p[row * K + k]];
  }
  const mean = (/** @type {number} */ sum, /** @type {number} */ cell) => sum / (counts[Math.floor(cell / K)] || 1);
  return { p: p.map(mean), counts };
}

/** The places of the samples by which a run is judged: those shown, but training's only if they are asked for. @param {Store} store @param {Run} run */
export function judgedSamples(store, { samples }) {
  const [levels, { parts }] = [store.levels(samples), samples];
  const trains = store.state.part === "train" || parts.every((part) => part === TRAIN_PART);
  return [...levels.keys()].filter(
    (at) => levels[at] && parts[at] !== NEW_PART && (trains || parts[at] !== TRAIN_PART),
  );
}

/** What those are called. @param {Store} store */
export function judgedTitle({ state: { part }, scene }) {
  const areAllTraining = scene.sampleSets.every((set) => set.parts.every((own) => own === TRAIN_PART));
  return (
    { train: "training", val: "validation", test: "test" }[part] ??
    (areAllTraining ? "training" : "validation and test")
  );
}

/** Gives a sample's absolute error. @param {Run} run @param {number} snapshot */
export function errorsAt(run, snapshot) {
  const predicted = ofSnapshot(run, "predicted", snapshot);
  return (/** @type {number} */ index) => Math.abs(predicted[index] - run.samples.labels[index]);
}

/** @param {Run} run */
export const bestSnapshot = (run) => Math.max(0, run.epochs.indexOf(run.bestEpoch));

/** The sample that scores highest, among those shown. @param {Store} store @param {(key: string) => number} score */
function highest(store, score) {
  let [bestKey, best] = ["", 0];
  for (const set of store.scene.sampleSets) {
    store.levels(set).forEach((level, index) => {
      const value = level === 2 ? score(set.keys[index]) : 0;
      if (value > best) [bestKey, best] = [set.keys[index], value];
    });
  }
  return bestKey;
}

/** @typedef {{error: number, predicted: number, peaks: number, kl: number}} Verdict */
/** @param {number[]} values */
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** A score of 0 means that a sample does not qualify. KL breaks ties. @type {Record<string, (all: Verdict[]) => number>} */
export const FINDERS = {
  "Worst error": (all) => {
    const worst = Math.max(...all.map((reading) => reading.error));
    return worst && worst + total(all.map((reading) => reading.error + Math.tanh(reading.kl))) / 1e4;
  },
  "Several peaks": (all) =>
    total(all.map((reading) => (reading.peaks > 1 ? reading.peaks + Math.tanh(reading.kl) / 10 : 0))),
  "Most disputed": (all) =>
    total(all.flatMap((reading) => all.map((other) => Math.abs(reading.predicted - other.predicted)))),
};

/** @param {Store} store @param {string} finder @returns {string} A sample's key, or "". */
export function findSample(store, finder) {
  const moments = store.scene.runs
    .filter((run) => run.hasPredictions)
    .map((run) => ({ run, start: store.frame(run).low * run.N }));
  return highest(store, (key) =>
    FINDERS[finder](
      moments.flatMap(({ run: { samples, arrays }, start }) => {
        const index = samples.places.get(key);
        if (index === undefined) return [];
        const [predicted, peaks, kl] = [arrays.predicted, arrays.peaks, arrays.kl].map((array) => array[start + index]);
        return [{ error: Math.abs(predicted - samples.labels[index]), predicted, peaks, kl }];
      }),
    ),
  );
}
