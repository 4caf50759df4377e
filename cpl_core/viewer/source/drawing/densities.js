// Each grade's density along a line or around an arc. cpl_core/viewer/distributions.py works out the same.
import { clamp } from "../common/maths.js";
import { css } from "../common/theme.js";

// With more grades, neighbours share a density, and P against Q becomes a shaded square.
export const MOST_CURVES = 12;
const POOLS = 10;
// A curve ends where it is lower than this.
const FLAT = 0.015;

/** How many neighbouring grades share a density. @param {number} K */
export const poolSize = (K) => (K <= MOST_CURVES ? 1 : Math.ceil(K / POOLS));

/** @param {Float32Array} values */
function largest(values) {
  let most = 0;
  for (let at = 0; at < values.length; at++) if (values[at] > most) most = values[at];
  return most;
}

/**
 * A histogram, smoothed. Its peak is the share of all samples that it counts, so that a zoom makes no hill of a tail.
 * @param {Float32Array} counts @param {boolean} isRound @param {number} all
 */
export function smoothed(counts, isRound, all) {
  const [bins, curve] = [counts.length, new Float32Array(counts.length)];
  const [fullest, half] = [counts.indexOf(largest(counts)), bins >> 1];
  let [total, sum, squares] = [0, 0, 0];
  for (let bin = 0; bin < bins; bin++) {
    const offset = isRound ? ((bin - fullest + half + bins) % bins) - half : bin - fullest;
    total += counts[bin];
    sum += counts[bin] * offset;
    squares += counts[bin] * offset * offset;
  }
  if (!total) return curve;
  const width = Math.max(1, 0.7 * Math.sqrt(Math.max(0, squares / total - (sum / total) ** 2)) * total ** -0.2);
  const reach = Math.min(Math.floor(3 * width), isRound ? half - 1 : bins);
  const kernel = new Float32Array(reach + 1).map((_, apart) => Math.exp(-0.5 * (apart / width) ** 2));
  for (let bin = 0; bin < bins; bin++) {
    if (!counts[bin]) continue;
    for (let apart = -reach; apart <= reach; apart++) {
      const at = isRound ? (bin + apart + bins) % bins : bin + apart;
      if (at >= 0 && at < bins) curve[at] += counts[bin] * kernel[Math.abs(apart)];
    }
  }
  const factor = total / all / largest(curve);
  for (let bin = 0; bin < bins; bin++) curve[bin] *= factor;
  return curve;
}

/**
 * What densities stand on.
 * @typedef {object} Track
 * @property {number} bins
 * @property {boolean} isRound
 * @property {(x: number, y: number) => number} binOf Of a pixel. It may lie outside.
 * @property {(context: CanvasRenderingContext2D, bin: number, height: number) => void} lineTo The height is from 0 to 1.
 */

/** Under the dots, so that a curve stands where its samples do. @param {number} width @param {number} floor @param {number} rise @returns {Track} */
export function lineTrack(width, floor, rise) {
  const bins = clamp(Math.round(width / 2.5), 8, 200);
  return {
    bins,
    isRound: false,
    binOf: (x) => Math.floor((x * bins) / width),
    lineTo: (context, bin, height) => context.lineTo(((bin + 0.5) * width) / bins, floor - height * rise),
  };
}

/** Outside a circle, whose seam is at the bottom. @param {number[]} centre @param {number} radius @param {number} rise @returns {Track} */
export function arcTrack([centreX, centreY], radius, rise) {
  const bins = 144;
  const turn = (2 * Math.PI) / bins;
  return {
    bins,
    isRound: true,
    binOf: (x, y) => Math.floor((Math.atan2(x - centreX, centreY - y) + Math.PI) / turn) % bins,
    lineTo(context, bin, height) {
      const [angle, reach] = [(bin + 0.5) * turn - Math.PI, radius + height * rise];
      context.lineTo(centreX + reach * Math.sin(angle), centreY - reach * Math.cos(angle));
    },
  };
}

/** One curve for each pool of grades. @param {Track} track @param {Float32Array} pixels @param {Uint32Array} members @param {Int32Array} labels @param {number} K */
export function densitiesOn({ bins, isRound, binOf }, pixels, members, labels, K) {
  const size = poolSize(K);
  const counts = Array.from({ length: Math.ceil(K / size) }, () => new Float32Array(bins));
  const totals = new Float32Array(counts.length);
  for (let turn = 0; turn < members.length; turn++) {
    const index = members[turn];
    const bin = binOf(pixels[2 * index], pixels[2 * index + 1]);
    const pool = (labels[index] / size) | 0;
    totals[pool]++;
    if (bin >= 0 && bin < bins) counts[pool][bin]++;
  }
  return counts.map((own, pool) => smoothed(own, isRound, totals[pool]));
}

/** Each hill by itself, so that nothing is drawn where the curve is flat. @param {CanvasRenderingContext2D} context @param {Track} track @param {Float32Array} curve */
function drawHills(context, { bins, isRound, lineTo }, curve) {
  for (let bin = 0; bin < bins; bin++) {
    if (curve[bin] <= FLAT) continue;
    const start = bin ? bin - 1 : -0.5;
    context.beginPath();
    lineTo(context, start, 0);
    if (!bin) lineTo(context, start, curve[0]);
    for (; curve[bin] > FLAT; bin++) lineTo(context, bin, curve[bin]);
    const end = Math.min(bin, bins - 0.5);
    if (bin === bins) lineTo(context, end, curve[bins - 1]);
    lineTo(context, end, 0);
    context.stroke();
    for (let back = end - 2; isRound && back > start; back -= 2) lineTo(context, back, 0);
    context.fill();
  }
}

/** @param {CanvasRenderingContext2D} context @param {Track} track @param {Float32Array[]} curves @param {number[][]} colours By grade. @param {number} chosen A grade, or -1. */
export function drawDensities(context, track, curves, colours, chosen) {
  const size = poolSize(colours.length);
  context.lineWidth = 1;
  context.setLineDash([]);
  curves.forEach((curve, pool) => {
    const colour = colours[Math.min(colours.length - 1, pool * size + (size >> 1))];
    const [inside, edge] = chosen < 0 ? [0.35, 1] : Math.floor(chosen / size) === pool ? [0.8, 1] : [0.1, 0.35];
    [context.fillStyle, context.strokeStyle] = [css(colour, inside), css(colour, edge)];
    drawHills(context, track, curve);
  });
}
