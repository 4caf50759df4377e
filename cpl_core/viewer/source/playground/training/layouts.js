// The ways to hold K proxies in the plane, as in cpl_core/methods/layouts.py and lines.py.
import { range, sum } from "../../common/maths.js";
import { Weights } from "./weights.js";

/**
 * @import {Random} from "./random.js"
 * @typedef {object} Layout
 * @property {Weights[]} weights
 * @property {() => number[][]} proxies
 * @property {(gradients: number[][]) => void} backward From those of the proxies.
 */

const GAP_DAMPING = 10;

/** @param {number} rows @param {Random} random */
const xavier = (rows, random) => new Weights(2 * rows, () => random.normal() * Math.sqrt(2 / (rows + 2)), true);

/** @param {number} K @param {Random} random @param {(number[] | null)[]} [pins] Where some are held. @returns {Layout} */
export function freeLayout(K, random, pins = []) {
  const vectors = xavier(K, random);
  return {
    weights: [vectors],
    proxies: () => range(K).map((k) => pins[k] ?? [vectors.values[2 * k], vectors.values[2 * k + 1]]),
    backward(gradients) {
      gradients.forEach((own, k) => pins[k] || own.forEach((part, axis) => (vectors.gradient[2 * k + axis] += part)));
    },
  };
}

/** Proxies at these multiples of one learned vector. @param {() => number[]} places @param {Random} random @returns {Layout} */
function line(places, random) {
  const direction = xavier(1, random);
  // Either way is as likely, and grades should rise to the right.
  direction.values[0] = Math.abs(direction.values[0]);
  return {
    weights: [direction],
    proxies: () => places().map((place) => [place * direction.values[0], place * direction.values[1]]),
    backward(gradients) {
      places().forEach((place, k) => gradients[k].forEach((part, axis) => (direction.gradient[axis] += place * part)));
    },
  };
}

/** @param {number} K @param {Random} random */
export const lineFromOrigin = (K, random) => line(() => range(K), random);

/** @param {number} K @param {Random} random */
export const centredLine = (K, random) => line(() => range(K).map((k) => k - (K - 1) / 2), random);

/** @param {number} K @param {Random} random @returns {Layout} */
export function spacedLine(K, random) {
  const logGaps = new Weights(K - 1, () => 0, true);
  const gaps = () => Array.from(logGaps.values, (log) => Math.exp(log / GAP_DAMPING));
  const places = () => {
    let reached = 0;
    const ends = [0, ...gaps().map((gap) => (reached += gap))];
    const middle = sum(ends) / K;
    return ends.map((end) => end - middle);
  };
  const straight = line(places, random);
  return {
    weights: [...straight.weights, logGaps],
    proxies: straight.proxies,
    backward(gradients) {
      straight.backward(gradients);
      const [x, y] = straight.weights[0].values;
      const along = gradients.map((own) => own[0] * x + own[1] * y);
      const mean = sum(along) / K;
      gaps().forEach((gap, k) => {
        logGaps.gradient[k] += (gap / GAP_DAMPING) * sum(along.slice(k + 1).map((part) => part - mean));
      });
    },
  };
}

/** In the plane its first axis decides all, and the second only to which side it opens. @param {number} K @param {Random} random @returns {Layout} */
export function semicircle(K, random) {
  const plane = xavier(2, random);
  const proxies = () => {
    const [x, y, otherX, otherY] = plane.values;
    const [start, turn] = [Math.atan2(y, x), (Math.sign(x * otherY - y * otherX) * Math.PI) / (K - 1)];
    return range(K).map((k) => [Math.cos(start + k * turn), Math.sin(start + k * turn)]);
  };
  return {
    weights: [plane],
    proxies,
    backward(gradients) {
      const [x, y] = plane.values;
      const torque = sum(proxies().map(([px, py], k) => px * gradients[k][1] - py * gradients[k][0])) / (x * x + y * y);
      plane.gradient[0] -= torque * y;
      plane.gradient[1] += torque * x;
    },
  };
}
