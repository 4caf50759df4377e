// From a run's coordinates to a panel's pixels, at equal scale on both axes.

/**
 * @import {Run} from "../scene.js" @import {State} from "../state.js" @import {Frame} from "../clock.js"
 * @typedef {{points: ArrayLike<number>, proxies: ArrayLike<number>, stride: number, boxes: number[][], isArc: boolean}} Picture
 * @typedef {{across: number[], down: number[], scale: number}} Camera A pixel is its row times (x, y, z, 1).
 */

export const MARGIN = 13;
// Above the layout: the words on which samples it shows, and the proxies' numbers.
const HEADROOM = 21;
// How far the densities around an arc reach beyond its radius of 1.
export const RIDGE = 0.3;

/** @param {number[][]} boxes Each holds three lows and three highs. */
function unionBox(boxes) {
  return boxes[0].map((_, side) => (side < 3 ? Math.min : Math.max)(...boxes.map((box) => box[side])));
}

/**
 * @param {ArrayLike<number>} values @param {number} start @param {number} stride @param {number[]} indices
 * @param {number} [radius] With it, the bounds are of the points' directions, at that length.
 */
function boxOf(values, start, stride, indices, radius) {
  const box = [Infinity, Infinity, 0, -Infinity, -Infinity, 0];
  for (const index of indices) {
    const at = start + index * stride;
    const stretch = radius ? radius / (Math.sqrt(values[at] ** 2 + values[at + 1] ** 2) || 1) : 1;
    for (let axis = 0; axis < stride; axis++) {
      const value = values[at + axis] * (axis < 2 ? stretch : 1);
      if (value < box[axis]) box[axis] = value;
      if (value > box[axis + 3]) box[axis + 3] = value;
    }
  }
  return box;
}

/**
 * @param {Run} run @param {"" | "umap_" | "layer_"} prefix Its snapshots are then the layers.
 * @param {Int8Array} sides The bounds leave out the samples with a negative one. @returns {Picture | null}
 */
export function pictureOf(run, prefix, sides) {
  const [points, proxies] = ["points", "proxies"].map((name) => run.arrays[prefix + name]);
  if (!points) return null;
  const [stride, isArc] = [prefix ? 2 : 3, !prefix && run.isArc];
  const [shown, classes] = [[...sides.keys()].filter((index) => sides[index] >= 0), [...Array(run.K).keys()]];
  const boxes = Array.from({ length: points.length / run.N / stride }, (_, at) => {
    const [first, firstProxy] = [at * run.N * stride, at * run.K * stride];
    const ofProxies = boxOf(proxies, firstProxy, stride, classes, isArc ? 1 + RIDGE : 0);
    const own = [boxOf(points, first, stride, shown), ofProxies];
    return unionBox(isArc ? [...own, boxOf(points, first, stride, shown, 1 + RIDGE / 2)] : own);
  });
  return { points, proxies, stride, boxes, isArc };
}

/** The bounds move between snapshots just as the points do, so none ever leaves the panel. @param {Picture} picture @param {Frame} frame @param {boolean} locked */
export function boxAt({ boxes }, { low, high, share }, locked) {
  return locked ? unionBox(boxes) : boxes[low].map((edge, side) => edge + share * (boxes[high][side] - edge));
}

/**
 * @param {number[]} box @param {State} state @param {boolean} inSpace
 * @param {number[]} zoom @param {import("../../drawing/pen.js").Pen} pen
 * @param {number} gutter The pixels that it leaves free on the left.
 * @returns {Camera}
 */
export function aimCamera(box, state, inSpace, zoom, { width, height, scale: markScale }, gutter) {
  const centre = [0, 1, 2].map((axis) => (box[axis] + box[axis + 3]) / 2);
  const spans = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]);
  const [spanX, spanY] = inSpace ? [0, 0].fill(Math.hypot(...spans)) : spans;
  const headroom = HEADROOM * markScale;
  const [roomX, roomY] = [width - gutter, height - headroom].map((side) => Math.max(10, side - 2 * MARGIN * markScale));
  const scale = zoom[0] / (Math.max(spanX / roomX, spanY / roomY) || 1);
  const [yaw, pitch] = inSpace ? [state.yaw, state.pitch] : [0, 0];
  const right = [Math.cos(yaw), 0, Math.sin(yaw)];
  const up = [Math.sin(pitch) * Math.sin(yaw), Math.cos(pitch), -Math.sin(pitch) * Math.cos(yaw)];
  const row = (/** @type {number[]} */ direction, /** @type {number} */ factor, /** @type {number} */ middle) => [
    ...direction.map((part) => part * factor),
    middle - factor * direction.reduce((sum, part, axis) => sum + part * centre[axis], 0),
  ];
  const side = Math.min(width, height);
  return {
    across: row(right, scale, (width + gutter) / 2 + zoom[1] * side),
    down: row(up, -scale, height / 2 + (zoom[0] * headroom) / 2 + zoom[2] * side),
    scale,
  };
}

/**
 * Writes the pixels of `count` points, between two snapshots, into `pixels` as x, y pairs.
 * @param {ArrayLike<number>} values @param {number} stride @param {number} count @param {Frame} frame
 * @param {Camera} camera @param {Float32Array} pixels
 */
export function project(values, stride, count, { low, high, share }, { across, down }, pixels) {
  const ahead = (high - low) * count * stride;
  const [[acrossX, acrossY, acrossZ, left], [downX, downY, downZ, top]] = [across, down];
  const hasDepth = stride === 3 && (acrossZ !== 0 || downZ !== 0);
  for (let index = 0, at = low * count * stride; index < count; index++, at += stride) {
    const x = values[at] + share * (values[at + ahead] - values[at]);
    const y = values[at + 1] + share * (values[at + ahead + 1] - values[at + 1]);
    const z = hasDepth ? values[at + 2] + share * (values[at + ahead + 2] - values[at + 2]) : 0;
    pixels[2 * index] = acrossX * x + acrossY * y + acrossZ * z + left;
    pixels[2 * index + 1] = downX * x + downY * y + downZ * z + top;
  }
  return pixels;
}

/** One point's pixels at each snapshot. @param {ArrayLike<number>} values @param {Picture} picture @param {number} count @param {number} index @param {Camera} camera */
export function pathOf(values, { stride, boxes }, count, index, { across, down }) {
  return boxes.map((_, snapshot) => {
    const at = (snapshot * count + index) * stride;
    const z = stride === 3 ? values[at + 2] : 0;
    return [across, down].map((row) => row[0] * values[at] + row[1] * values[at + 1] + row[2] * z + row[3]);
  });
}
