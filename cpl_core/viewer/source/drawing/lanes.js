// The raters' thresholds: a lane for each, in the colour of the grade that they give at each place along the proxies.
import { clamp } from "../common/maths.js";
import { css } from "../common/theme.js";
import { MOST_CURVES } from "./densities.js";
import { thinnedClasses } from "./marks.js";

/** @import {Box, Classes, Pen} from "./pen.js" */

// In pixels: a lane, the least that a name needs, and the row of the proxies' numbers above the lanes.
const [LANE, NAME, NUMBERS] = [13, 9, 14];
const LONGEST_NAME = 10;
// Of the usual type size.
const SMALL = 0.85;
// Proxies that span less of the width than this would crowd their thresholds.
const LEAST_SPAN = 0.4;

/** At the usual type size. @param {number} count Of raters. */
export const lanesHeight = (count) => count && NUMBERS + LANE * count;

/** @param {string} name */
const shortened = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name);

/** The room for the names, on the left of the lanes. @param {Pen} pen @param {string[]} names */
export const namesWidth = (pen, names) => Math.round(SMALL * pen.widthOf(names.map(shortened)));

/** Whether the proxies' own pixels can carry the thresholds, so that each stands under its samples. @param {number[]} proxies @param {number} room */
function areSpreadInOrder(proxies, room) {
  return Math.max(...proxies) - proxies[0] > LEAST_SPAN * room && proxies.every((x, k) => !k || x > proxies[k - 1]);
}

/** Gives the pixel of a place on the path, on which proxy k lies at k. @param {number[]} stops The proxies' pixels. */
function pathAxis(stops) {
  return (/** @type {number} */ place) => {
    const k = clamp(Math.floor(place), 0, stops.length - 2);
    return stops[k] + (place - k) * (stops[k + 1] - stops[k]);
  };
}

/**
 * Where each grade begins, and where the last ends. A grade below or above all that a rater gave has no width.
 * @param {number[]} thresholds @param {(place: number) => number} pixelOf @param {number} left @param {number} right
 */
function edgesOf(thresholds, pixelOf, left, right) {
  const first = thresholds.findIndex(Number.isFinite);
  const inner = thresholds.map((place, k) => (Number.isFinite(place) ? pixelOf(place) : k < first ? left : right));
  return first < 0 ? [] : [left, ...inner.map((x) => clamp(x, left, right)), right].map(Math.round);
}

/**
 * @param {Pen} pen @param {Omit<Box, "left">} box @param {string[]} names @param {number[]} thresholds K - 1 for each rater.
 * @param {number[] | null} proxies Their pixels from the left, or null if the picture's width is not along the path.
 * @param {Classes} classes
 */
export function drawLanes(pen, { top, width, height }, names, thresholds, proxies, { colours, marks }) {
  const [K, small, head] = [marks.length, pen.scaled(SMALL), NUMBERS * pen.scale];
  const [pitch, gutter] = [(height - head) / names.length, namesWidth(pen, names)];
  const isAligned = proxies && areSpreadInOrder(proxies, width - gutter);
  const pixelOf = pathAxis(isAligned ? proxies : marks.map((_, k) => gutter + ((width - gutter) * (k + 0.5)) / K));
  // Any other path is laid out in even steps, and ruled off from the picture.
  if (!isAligned) pen.box(pen.ink(0.3), 0, top, width, 1);
  // Of many grades, only the thresholds below the numbered ones get a line.
  const ruled = K > MOST_CURVES ? thinnedClasses(marks, 6) : [...marks.keys()];
  names.forEach((_, rater) => {
    const edges = edgesOf(thresholds.slice(rater * (K - 1), (rater + 1) * (K - 1)), pixelOf, gutter, width);
    const [y, below] = [rater, rater + 1].map((lane) => Math.round(top + head + lane * pitch));
    edges.slice(1).forEach((end, k) => pen.box(css(colours[k], 0.7), edges[k], y, end - edges[k], below - y - 1));
    for (const k of ruled)
      if (edges[k] > gutter && edges[k] < width) pen.box(pen.ink(), edges[k] - 1, y, 1.5, below - y - 1);
  });
  // Where the lanes are too low for all names, the first and the last are among those shown.
  const every = Math.ceil((NAME * pen.scale) / pitch);
  names.map(shortened).forEach((name, rater) => {
    const left = names.length - 1 - rater;
    if (left && (rater % every || left < every)) return;
    small.text(name, gutter / 2, Math.min(top + head + (rater + 0.5) * pitch, top + height - (NAME * pen.scale) / 2));
  });
  let free = 0;
  for (const k of ruled) {
    const [x, half] = [pixelOf(k), small.widthOf([marks[k]]) / 2];
    if (x - half < free) continue;
    small.text(marks[k], x, top + 0.45 * head);
    pen.box(pen.ink(0.6), Math.round(x) - 0.5, top + head - 3, 1, 3);
    free = x + half;
  }
}
