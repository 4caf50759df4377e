// From a run's coordinates to a panel's pixels, at equal scale on both axes.

/**
 * @import {Run} from "../scene.js" @import {State} from "../state.js" @import {Frame} from "../clock.js"
 * @typedef {{points: ArrayLike<number>, proxies: ArrayLike<number>, stride: number, boxes: number[][]}} Picture
 * @typedef {{across: number[], down: number[], scale: number}} Camera A pixel is its row times (x, y, z, 1).
 */

const MARGIN = 21;

/** @param {number[][]} boxes Each holds three lows and three highs. */
function unionBox(boxes) {
  return boxes[0].map((_, side) => (side < 3 ? Math.min : Math.max)(...boxes.map((box) => box[side])));
}

/** @param {ArrayLike<number>} values @param {number} snapshot @param {number} count @param {number} stride */
function boxOf(values, snapshot, count, stride) {
  const box = [0, 0, 0, 0, 0, 0];
  for (let axis = 0; axis < stride; axis++) {
    let [low, high] = [Infinity, -Infinity];
    for (let at = snapshot * count * stride + axis; at < (snapshot + 1) * count * stride; at += stride) {
      low = Math.min(low, values[at]);
      high = Math.max(high, values[at]);
    }
    [box[axis], box[axis + 3]] = [low, high];
  }
  return box;
}

/** @param {Run} run @param {"" | "umap_" | "layer_"} prefix Its snapshots are then the layers. @returns {Picture | null} */
export function pictureOf(run, prefix) {
  const [points, proxies] = ["points", "proxies"].map((name) => run.arrays[prefix + name]);
  if (!points) return null;
  const stride = prefix ? 2 : 3;
  const boxes = Array.from({ length: points.length / run.N / stride }, (_, at) =>
    unionBox([boxOf(points, at, run.N, stride), boxOf(proxies, at, run.K, stride)]),
  );
  return { points, proxies, stride, boxes };
}

/** The bounds move between snapshots just as the points do, so none ever leaves the panel. @param {Picture} picture @param {Frame} frame @param {boolean} locked */
export function boxAt({ boxes }, { low, high, share }, locked) {
  return locked ? unionBox(boxes) : boxes[low].map((edge, side) => edge + share * (boxes[high][side] - edge));
}

/**
 * @param {number[]} box @param {State} state @param {boolean} inSpace
 * @param {number[]} zoom @param {{width: number, height: number}} size @param {number} markScale
 * @returns {Camera}
 */
export function aimCamera(box, state, inSpace, zoom, { width, height }, markScale) {
  const centre = [0, 1, 2].map((axis) => (box[axis] + box[axis + 3]) / 2);
  const spans = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]);
  const [spanX, spanY] = inSpace ? [0, 0].fill(Math.hypot(...spans)) : spans;
  const [roomX, roomY] = [width, height].map((side) => Math.max(10, side - 2 * MARGIN * markScale));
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
    across: row(right, scale, width / 2 + zoom[1] * side),
    down: row(up, -scale, height / 2 + zoom[2] * side),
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
  for (let index = 0, at = low * count * stride; index < count; index++, at += stride) {
    const x = values[at] + share * (values[at + ahead] - values[at]);
    const y = values[at + 1] + share * (values[at + ahead + 1] - values[at + 1]);
    const z = stride === 3 ? values[at + 2] + share * (values[at + ahead + 2] - values[at + 2]) : 0;
    pixels[2 * index] = across[0] * x + across[1] * y + across[2] * z + across[3];
    pixels[2 * index + 1] = down[0] * x + down[1] * y + down[2] * z + down[3];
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
