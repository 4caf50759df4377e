// What is drawn over the samples: the grid, proxies, trails and rings.
import { distance } from "../common/maths.js";
import { brief } from "../common/text.js";
import { css } from "../common/theme.js";

/** @import {Camera} from "../player/stage/camera.js" @import {Classes, Pen} from "./pen.js" */

// More would run together.
export const MANY_PROXIES = 16;
const BOLD = 600;

/** Lines at round distances and a scale bar: by them the growth of a layout shows while the axes follow it. @param {Pen} pen @param {Camera} camera */
export function drawGrid(pen, { across, down, scale }) {
  const [{ width, height }, least] = [pen, (36 * pen.scale) / scale];
  const units = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least)));
  const unit = units.find((own) => own >= least) ?? 1;
  const [step, faint] = [unit * scale, pen.ink(0.05)];
  if (!(step > 8)) return;
  for (let x = across[3] % step; x < width; x += step) pen.box(faint, Math.round(x), 0, 1, height);
  for (let y = down[3] % step; y < height; y += step) pen.box(faint, 0, Math.round(y), width, 1);
  pen.box(pen.ink(0.6), 6, height - 6, step, 1.5);
  pen.text(brief(unit), 6 + step / 2, height - 7 - 7 * pen.scale);
}

/** Which way some axes rise, in the corner. @param {Pen} pen @param {string[]} names @param {number[][]} ways On the screen, at most 1 long. */
export function drawCompass(pen, names, ways) {
  const [arm, corner] = [15 * pen.scale, 34 * pen.scale];
  names.forEach((name, axis) => {
    const [across, down] = ways[axis];
    const tip = (/** @type {number} */ length) => [corner + length * across, pen.height - corner + length * down];
    pen.path([tip(0), tip(arm)]).stroke(pen.ink(0.7), 1.2);
    const [[x, y], text] = [tip(1.55 * arm), name.slice(0, 14)];
    pen.text(text, Math.max(x, 3.2 * text.length * pen.scale), y);
  });
}

/** Such as 0,4–7. @param {number[]} classes Rising. @param {string[]} marks */
function rangesText(classes, marks) {
  const starts = classes.filter((k) => !classes.includes(k - 1));
  const ends = classes.filter((k) => !classes.includes(k + 1));
  const ranges = starts.map((start, place) => marks[start] + (ends[place] > start ? `–${marks[ends[place]]}` : ""));
  return ranges.slice(0, 3).join(",") + (ranges.length > 3 ? ",…" : "");
}

/** The classes to label where only `most` fit, as `thinned_classes` in palette.py. @param {string[]} marks @param {number} most */
export function thinnedClasses(marks, most) {
  const every = [1, 2, 5, 10, 20, 25, 50, 100].find((step) => step * most >= marks.length) ?? marks.length;
  const first = /^\d+$/.test(marks[0]) ? Number(marks[0]) : 0;
  return [...marks.keys()].filter((k) => (first + k) % every === 0);
}

/**
 * Each label goes above its proxy, or below, or nowhere if it would cover another.
 * @param {Pen} pen @param {number[][]} places @param {string[]} marks @param {number} size A proxy's. @param {number} chosen
 */
export function proxyLabels({ scale }, places, marks, size, chosen) {
  const [isMany, tall] = [places.length > MANY_PROXIES, 11 * scale];
  // A few proxies that lie on one another share a label, such as 0–3, so that their merging shows.
  const leaders = places.map((own, k) => (isMany ? k : places.findIndex((other) => distance(own, other) < 3)));
  const wanted = isMany
    ? [chosen, 0, places.length - 1, ...thinnedClasses(marks, 8)]
    : [0, leaders[places.length - 1], ...leaders];
  /** @type {{text: string, x: number, y: number, half: number}[]} */
  const placed = [];
  for (const k of new Set(wanted.filter((own) => own >= 0))) {
    const [[x, y], led] = [places[k], [...places.keys()].filter((other) => leaders[other] === k)];
    const text = rangesText(led, marks);
    const half = ((isMany ? 4 : 1.5) + 3.25 * text.length) * scale;
    const spot = [y - size - 0.75 * tall, ...(isMany ? [] : [y + size + 0.7 * tall])].find((height) =>
      placed.every((other) => Math.abs(other.x - x) > half + other.half || Math.abs(other.y - height) > tall),
    );
    if (spot !== undefined) placed.push({ text, x, y: spot, half });
  }
  return placed;
}

/** @param {Pen} pen @param {number[]} place @param {number} reach @param {boolean} real */
function traceProxy({ context }, [x, y], reach, real) {
  context.moveTo(real ? x : x + 0.8 * reach, real ? y - reach : y);
  if (real) for (const way of [1, -1]) context.lineTo(x + way * reach, y + 0.75 * reach);
  else context.arc(x, y, 0.8 * reach, 0, 2 * Math.PI);
  context.closePath();
}

/**
 * Triangles joined in class order and numbered; circles where class means stand in. Of many, only the numbered ones.
 * @param {Pen} pen @param {number[][]} places @param {Classes} classes @param {boolean} real @param {number} chosen
 * @param {boolean} [areHollow] Then the samples beneath them show.
 */
export function drawProxies(pen, places, { colours, marks }, real, chosen, areHollow = false) {
  const [{ scale }, isMany] = [pen, places.length > MANY_PROXIES];
  const [size, width, opacity] = areHollow ? [5 * scale, scale, 0.55] : [6 * scale, 1.25 * scale, 0.8];
  pen.path(places).stroke(pen.ink(opacity), width, isMany ? [] : [4 * scale, 3 * scale]);
  const drawn = isMany ? [0, ...thinnedClasses(marks, 8), places.length - 1] : [...places.keys()];
  pen.path();
  for (const k of areHollow ? drawn : []) traceProxy(pen, places[k], size, real);
  pen.stroke(pen.ink(0.9), scale);
  for (const k of [...(areHollow ? [] : drawn), ...(chosen < 0 ? [] : [chosen])]) {
    traceProxy(pen.path(), places[k], k === chosen ? 1.4 * size : size, real);
    pen.fill(css(colours[k], areHollow ? 0.4 : 1)).stroke(pen.ink(), (k === chosen ? 2 : 1) * scale);
  }
  for (const { text, x, y } of proxyLabels(pen, places, marks, size, chosen)) pen.text(text, x, y, BOLD);
}

/** @param {Pen} pen @param {number[]} place @param {number[]} colour @param {number} radius */
export function drawRing(pen, place, colour, radius) {
  pen.circle(place, radius).stroke(css(pen.theme.paper), 4.5 * pen.scale);
  pen.fill(css(colour)).stroke(pen.ink(), 1.8 * pen.scale);
}

/** @param {Pen} pen @param {number[]} place @param {number} reach */
function diamond(pen, [x, y], reach) {
  return pen.polygon([0, 1, 0, -1].map((way, at, ways) => [x + way * reach, y + ways[(at + 3) % 4] * reach]));
}

/** A sample of the class that training never saw. @param {Pen} pen @param {number[]} place @param {number[]} colour */
export function drawHiddenSample(pen, place, colour) {
  diamond(pen, place, 4 * pen.scale).fill(css(colour));
  pen.stroke(pen.ink(), pen.scale);
}

/** A larger diamond, around that class's proxy. @param {Pen} pen @param {number[]} place */
export function drawHiddenProxy(pen, place) {
  diamond(pen, place, 14 * pen.scale).stroke(css(pen.theme.paper), 4.5 * pen.scale);
  pen.stroke(css(pen.theme.accent), 2 * pen.scale);
}
