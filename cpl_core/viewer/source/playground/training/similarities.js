// How alike a point and a proxy are, and how that changes with each.
import { nearnessRow } from "../../common/maths.js";

/**
 * @typedef {object} Similarity
 * @property {(point: ArrayLike<number>, proxy: ArrayLike<number>, scale: number) => number} score
 * @property {(point: ArrayLike<number>, other: ArrayLike<number>, scale: number) => number[]} slope By the first of the two.
 * @property {(proxy: number[]) => number[]} region A row whose product with (x, y, 1) is highest for the most similar proxy.
 */

/** @param {ArrayLike<number>} a @param {ArrayLike<number>} b */
const squaredDistance = (a, b) => (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2;
/** @param {ArrayLike<number>} a */
const length = (a) => Math.max(1e-12, Math.sqrt(a[0] * a[0] + a[1] * a[1]));
/** @param {ArrayLike<number>} a @param {ArrayLike<number>} b */
const cosine = (a, b) => (a[0] * b[0] + a[1] * b[1]) / (length(a) * length(b));

/** @type {Record<"euclidean" | "cosine" | "bell", Similarity>} */
export const SIMILARITIES = {
  euclidean: {
    score: (a, b) => -Math.log1p(squaredDistance(a, b)),
    slope(a, b) {
      const factor = -2 / (1 + squaredDistance(a, b));
      return [factor * (a[0] - b[0]), factor * (a[1] - b[1])];
    },
    region: nearnessRow,
  },
  cosine: {
    score: (a, b, scale) => scale * cosine(a, b),
    slope(a, b, scale) {
      // At the origin no direction is better than another.
      const [own, other, along] = [length(a), length(b), cosine(a, b)];
      const factor = own > 1e-9 ? scale / own : 0;
      return [factor * (b[0] / other - (along * a[0]) / own), factor * (b[1] / other - (along * a[1]) / own)];
    },
    region: (proxy) => [proxy[0] / length(proxy), proxy[1] / length(proxy), 0],
  },
  bell: {
    score: (a, b) => -squaredDistance(a, b) / 4,
    slope: (a, b) => [(b[0] - a[0]) / 2, (b[1] - a[1]) / 2],
    region: nearnessRow,
  },
};
