// The samples that a set-up trains on, and those that it holds out.
import { Random } from "../training/random.js";
import { SHAPES } from "./shapes.js";

/**
 * @import {Sample} from "../training/learner.js" @import {Setup} from "../setup.js"
 * @typedef {{samples: Sample[], classes: string[], columns: string[]}} OwnData
 * @typedef {{training: Sample[], heldOut: Sample[], classes: string[], columns: string[]}} Data
 */

const HELD_OUT = 240;
// Of painted points and of a file's rows.
const HELD_OUT_EVERY = 4;
const STREAMS = { training: 3, heldOut: 4, labels: 5, rows: 6 };

/** Evenly from the lowest grade to the highest, so that a few samples still show them all. @param {Setup} setup @param {number} count @param {Random} random */
function generated({ data, K, noise }, count, random) {
  return Array.from({ length: count }, (_, place) => {
    const progress = (place + random.uniform()) / count;
    const [x, y] = SHAPES[data].place(progress, random, K).map((at) => at + noise * random.normal());
    return { x, y, label: Math.floor(progress * K) };
  });
}

/** As --label-noise does, it moves some to a neighbouring grade. @param {Sample[]} samples @param {number} K @param {Setup} setup */
function withWrongLabels(samples, K, { wrong, seed }) {
  const random = new Random(seed, STREAMS.labels);
  return samples.map((sample) => {
    const [isWrong, isUp] = [random.uniform() < wrong, random.uniform() < 0.5];
    const way = sample.label === 0 || (isUp && sample.label < K - 1) ? 1 : -1;
    return isWrong ? { ...sample, label: sample.label + way } : sample;
  });
}

/** @param {Setup} setup @param {OwnData | null} file @returns {Data} */
export function dataOf(setup, file) {
  const { data, K, seed, samples: count, hidden } = setup;
  const own = data === "file" ? file : null;
  const { classes, columns } = own ?? { classes: Array.from({ length: K }, (_, k) => String(k)), columns: ["x", "y"] };
  let [training, heldOut] = /** @type {Sample[][]} */ ([[], []]);
  if (Object.hasOwn(SHAPES, data)) {
    training = generated(setup, count, new Random(seed, STREAMS.training));
    heldOut = generated(setup, HELD_OUT, new Random(seed, STREAMS.heldOut));
  } else {
    const given = data === "paint" ? setup.painted.filter(({ label }) => label < K) : (own?.samples ?? []);
    // A painted point keeps its part while more are added.
    const rows = own ? new Random(seed, STREAMS.rows).shuffled(given).sort((a, b) => a.label - b.label) : given;
    heldOut = rows.filter((_, place) => place % HELD_OUT_EVERY === HELD_OUT_EVERY - 1);
    training = rows.filter((_, place) => place % HELD_OUT_EVERY !== HELD_OUT_EVERY - 1);
  }
  const seen = withWrongLabels(training, classes.length, setup).filter(
    ({ label }, place) => label !== hidden && training[place].label !== hidden,
  );
  return { training: seen, heldOut, classes, columns };
}
