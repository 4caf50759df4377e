// Generated problems. Each puts a sample in the plane by its progress from the lowest grade, at 0, to the highest, at 1.

/** @import {Random} from "../training/random.js" */

// The input plane shows this far from its centre. The shapes are about as wide as standardised columns.
export const REACH = 2.5;

/** @param {number} radius @param {number} angle */
const polar = (radius, angle) => [radius * Math.cos(angle), radius * Math.sin(angle)];

/** @type {Record<string, {title: string, place: (progress: number, random: Random, K: number) => number[]}>} */
export const SHAPES = {
  spiral: { title: "Spiral", place: (progress) => polar(0.45 + 1.75 * progress, 4 * Math.PI * progress) },
  rings: { title: "Rings", place: (progress, random) => polar(0.1 + 2.15 * progress, 2 * Math.PI * random.uniform()) },
  wave: {
    title: "Waves",
    place(progress, random) {
      const x = 4.4 * random.uniform() - 2.2;
      return [x, 3.4 * progress - 1.7 + 0.5 * Math.sin(2 * x)];
    },
  },
  horseshoe: {
    title: "Horseshoe",
    place: (progress, random) => polar(1.2 + 0.9 * random.uniform(), (1.4 - 1.8 * progress) * Math.PI),
  },
  islands: {
    title: "Islands",
    place(progress, random, K) {
      // Steps of the golden angle put neighbouring grades far apart.
      const k = Math.floor(progress * K);
      const [x, y] = polar(1.9 * Math.sqrt((k + 0.8) / K), 2.4 * k);
      return [x, y].map((centre) => centre + (0.42 / Math.sqrt(K)) * random.normal());
    },
  },
};
