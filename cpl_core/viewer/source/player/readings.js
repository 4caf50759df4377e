// Distributions read out of a run's arrays. Each is of one real snapshot.
import { sum } from "../common/maths.js";
import { errorOf, ratingsOf } from "./ratings.js";
import { ofSnapshot } from "./scene.js";
import { SIDES } from "./sides.js";

/** @import {Run} from "./scene.js" @import {Store} from "./store.js" */

/** Rows of p, q or u from `row` on, counted through all snapshots. @param {Store} store @param {Run} run @param {string} name @param {number} row */
export function chances(store, run, name, row, count = 1) {
  const steps = run.arrays[name].subarray(row * run.K, (row + count) * run.K);
  return Array.from(steps, (step) => store.scene.chance[step]);
}

/** By a side's samples, which are new with every filter. @type {WeakMap<Uint32Array, Map<Run, Map<number, {p: number[], counts: Int32Array}>>>} */
const knownMeans = new WeakMap();

/**
 * By true class, over one side's samples that pass the filters and the lasso: mean P, (K, K), and the counts.
 * A sample counts in each grade by its share of ratings there.
 * @param {Store} store @param {Run} run @param {number} snapshot @param {number} side
 */
export function meanP(store, run, snapshot, side) {
  const [{ N, K, samples }, steps, { chance }] = [run, run.arrays.p, store.scene];
  const { levels, graded } = store.shown(samples);
  const byRun = knownMeans.get(graded[side]) ?? new Map();
  const bySnapshot = byRun.get(run) ?? new Map();
  knownMeans.set(graded[side], byRun.set(run, bySnapshot));
  if (!bySnapshot.has(snapshot)) {
    const [sums, weights, counts] = [new Float64Array(K * K), new Float64Array(K), new Int32Array(K)];
    const ratings = ratingsOf(samples);
    for (const index of graded[side]) {
      if (levels[index] < 2) continue;
      const start = (snapshot * N + index) * K;
      for (const { grade, share } of ratings[index]) {
        counts[grade]++;
        weights[grade] += share;
        for (let k = 0; k < K; k++) sums[grade * K + k] += share * chance[steps[start + k]];
      }
    }
    const p = Array.from(sums, (own, cell) => own / (weights[Math.floor(cell / K)] || 1));
    bySnapshot.set(snapshot, { p, counts });
  }
  return /** @type {{p: number[], counts: Int32Array}} */ (bySnapshot.get(snapshot));
}

/** For each side: its name, and the places of the samples by which it judges a run. @param {Store} store @param {Run} run */
export function judgedSides(store, { samples }) {
  const { sides, graded } = store.shown(samples);
  return sides.map((side, place) => ({ ...SIDES[side], members: [...graded[place]] }));
}

/** What the shown samples are called. @param {Store} store */
export function shownTitle(store) {
  const sides = new Set(store.scene.sampleSets.flatMap((set) => store.shown(set).sides));
  return `${[...sides].map((side) => SIDES[side].word).join(" and ")} samples`;
}

/** Gives a sample's absolute error. @param {Run} run @param {number} snapshot */
export function errorsAt(run, snapshot) {
  const predicted = ofSnapshot(run, "predicted", snapshot);
  return (/** @type {number} */ index) => errorOf(run.samples, index, predicted[index]);
}

/** @param {Run} run */
export const bestSnapshot = (run) => Math.max(0, run.epochs.indexOf(run.bestEpoch));

/** @typedef {{error: number, predicted: number, peaks: number, kl: number}} Verdict */

/** A score of 0 means that a sample does not qualify. KL breaks ties. @type {Record<string, (all: Verdict[]) => number>} */
export const FINDERS = {
  "Worst error": (all) => {
    const worst = Math.max(...all.map((own) => own.error));
    return worst && worst + sum(all.map((own) => own.error + Math.tanh(own.kl))) / 1e4;
  },
  "Several peaks": (all) => sum(all.map((own) => (own.peaks > 1 ? own.peaks + Math.tanh(own.kl) / 10 : 0))),
  "Most disputed": (all) => sum(all.flatMap((own) => all.map((other) => Math.abs(own.predicted - other.predicted)))),
};

/** The key of the shown sample that scores highest, or "". @param {Store} store @param {string} finder */
export function findSample(store, finder) {
  const runs = store.scene.runs.filter((run) => run.hasPredictions);
  const starts = runs.map((run) => store.frame(run).low * run.N);
  let [found, best] = ["", 0];
  for (const key of store.scene.sampleSets.flatMap((set) => set.keys.filter((_, at) => store.levels(set)[at] === 2))) {
    const verdicts = runs.flatMap(({ samples, arrays }, place) => {
      const index = samples.places.get(key);
      if (index === undefined) return [];
      const [predicted, peaks, kl] = [arrays.predicted, arrays.peaks, arrays.kl].map(
        (all) => all[starts[place] + index],
      );
      return [{ error: errorOf(samples, index, predicted), predicted, peaks, kl }];
    });
    const score = FINDERS[finder](verdicts);
    if (score > best) [found, best] = [key, score];
  }
  return found;
}
