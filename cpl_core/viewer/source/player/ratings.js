// A sample's ratings. Whatever is measured of a sample is a mean over them, and one label is the case of one rating.
import { sum } from "../common/maths.js";

/** @import {SampleSet} from "./scene.js" @typedef {{grade: number, share: number, count: number}} Rating */

// More ratings than this are counted, and not listed one by one.
const MOST_LISTED = 8;

/** @type {WeakMap<SampleSet, Rating[][]>} */
const known = new WeakMap();

/** How many gave each grade, or nothing for a sample without ratings. @param {SampleSet} set @param {number} index */
export function votesOf({ votes, classes: { length: K } }, index) {
  const own = [...(votes?.subarray(index * K, (index + 1) * K) ?? [])];
  return own.some(Boolean) ? own : [];
}

/** For each sample, the grades that it got, lowest first. @param {SampleSet} set */
export function ratingsOf(set) {
  const ratings =
    known.get(set) ??
    Array.from(set.labels, (label, index) => {
      const votes = votesOf(set, index);
      const total = sum(votes);
      if (!total) return [{ grade: label, share: 1, count: 1 }];
      return votes.flatMap((count, grade) => (count ? [{ grade, share: count / total, count }] : []));
    });
  known.set(set, ratings);
  return ratings;
}

/** How far an answer is from a sample's ratings. Rounded, so that equal errors are equal. @param {SampleSet} set @param {number} index @param {number} answer */
export function errorOf(set, index, answer) {
  const error = sum(ratingsOf(set)[index].map(({ grade, share }) => share * Math.abs(answer - grade)));
  return Math.round(1e6 * error) / 1e6;
}

/** The nearest of 0, 1, 2, and 3 or more. @param {number} error */
export const errorSize = (error) => Math.min(3, Math.round(error));

/** Such as "2, 2, 3", "2 (×9), 3 (×4)" or "2 (70%), 3 (30%)". Empty without ratings. @param {SampleSet} set @param {number} index */
export function ratingsText(set, index) {
  const ratings = votesOf(set, index).length ? ratingsOf(set)[index] : [];
  const areCounts = ratings.every(({ count }) => Number.isInteger(count));
  const areFew = areCounts && sum(ratings.map(({ count }) => count)) <= MOST_LISTED;
  const texts = ratings.flatMap(({ grade, share, count }) => {
    if (areFew) return Array(count).fill(set.classes[grade]);
    return `${set.classes[grade]} (${areCounts ? `×${count}` : `${Math.round(100 * share)}%`})`;
  });
  return texts.join(", ");
}
