// Curves with their axes. They are elements that stretch with their room, so nothing is drawn again on a resize.
import { div, el } from "../common/dom.js";
import { distance, range, roundStep } from "../common/maths.js";
import { brief, fixed } from "../common/text.js";

/**
 * @typedef {{shareOf: (value: number) => number, ticks: {value: number, text: string}[]}} Axis Its shares run from 0 to 1.
 * @typedef {{name: string, style: string, points: {x: number, y: number, name: string}[]}} Line A y of NaN is a gap.
 */

const SMALLEST = 1e-4;
// In pixels: a point this near to the pointer is read out.
const REACH = 24;

/** @param {number} low @param {number} high @param {number} [most] Steps between its ticks. @param {(value: number) => string} [textOf] @returns {Axis} */
export function linearAxis(low, high, most = 5, textOf = (value) => String(Number(value.toPrecision(6)))) {
  const step = roundStep((high - low) / most);
  const values = range(most + 1).map((count) => (Math.ceil(low / step) + count) * step);
  const ticks = values.filter((value) => value <= high).map((value) => ({ value, text: textOf(value) }));
  return { shareOf: (value) => (value - low) / (high - low), ticks };
}

/** @param {number} value */
export const logOf = (value) => Math.log10(Math.max(SMALLEST, value));

/** The wider its range, the fewer ticks each power of ten gets. @param {number} low A logarithm. @param {number} high @returns {Axis} */
export function logAxis(low, high) {
  const factors = high - low > 3 ? [1] : high - low > 1 ? [1, 3] : [1, 1.5, 2, 3, 5, 7];
  const values = range(8).flatMap((power) => factors.map((factor) => SMALLEST * factor * 10 ** power));
  const within = values.filter((value) => logOf(value) >= low && logOf(value) <= high);
  const ticks = within.map((value) => ({ value, text: brief(value) }));
  return { shareOf: (value) => (logOf(value) - low) / (high - low), ticks };
}

/** @param {string} tag @param {Record<string, string>} attributes @param {Element[]} children */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Within it, --x and --y place an element by the axes' shares. @param {Axis} across @param {Axis} up @param {Line[]} lines */
export function plot(across, up, lines) {
  const placeOf = (/** @type {Line["points"][number]} */ { x, y }) => [across.shareOf(x), 1 - up.shareOf(y)];
  const paths = lines.map(({ style, points }) => {
    const isKnown = (/** @type {number} */ at) => Number.isFinite(points[at]?.y);
    const moves = points.map((point, at) => (isKnown(at) ? `${isKnown(at - 1) ? "L" : "M"}${placeOf(point)}` : ""));
    return svg("path", { style, d: moves.join("") });
  });
  const ticks = Object.entries({ x: across, y: up }).flatMap(([name, { ticks, shareOf }]) =>
    ticks.map(({ value, text }) => el("span", { class: `cpl-${name}`, style: `--${name}: ${shareOf(value)}` }, text)),
  );
  const drawing = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...paths);
  const reading = div("cpl-tag");
  const element = div("cpl-plot", ...ticks, drawing, reading);
  element.onpointerleave = () => (reading.textContent = "");
  element.onpointermove = ({ clientX, clientY }) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    let [text, nearest] = ["", REACH];
    for (const { name, points } of lines) {
      for (const point of points) {
        const [x, y] = placeOf(point);
        const gap = distance([left + x * width, top + y * height], [clientX, clientY]);
        if (gap < nearest) [text, nearest] = [`${name}\n${point.name}: ${fixed(point.y, 3)}`, gap];
      }
    }
    reading.textContent = text;
  };
  return element;
}
