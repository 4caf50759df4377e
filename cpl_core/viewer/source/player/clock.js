// One clock for runs of any lengths. It plays every snapshot for the same time, so the quick first epochs can be followed.

/** @typedef {{low: number, high: number, share: number}} Frame The snapshots around a moment. Numbers come from `low`. */

const SNAPSHOTS_A_SECOND = 3;
// A depth this near to a layer is named after it alone.
const NEARLY = 0.02;

/** @param {number[]} epochs @param {number} epoch @returns {Frame} */
export function frameAt(epochs, epoch) {
  const next = epochs.findIndex((recorded) => recorded > epoch + 1e-9);
  if (next <= 0) {
    const end = next === 0 ? 0 : epochs.length - 1;
    return { low: end, high: end, share: 0 };
  }
  const share = Math.max(0, (epoch - epochs[next - 1]) / (epochs[next] - epochs[next - 1]));
  return { low: next - 1, high: next, share };
}

/** @param {number[]} ticks @param {number} epoch @param {number} seconds */
export function epochAfter(ticks, epoch, seconds) {
  const { low, share } = frameAt(ticks, epoch);
  const position = Math.min(ticks.length - 1, low + share + seconds * SNAPSHOTS_A_SECOND);
  const whole = Math.floor(position);
  return ticks[whole] + (position - whole) * ((ticks[whole + 1] ?? ticks[whole]) - ticks[whole]);
}

/** The next or the previous snapshot's epoch. @param {number[]} ticks @param {number} epoch @param {1 | -1} direction */
export function steppedEpoch(ticks, epoch, direction) {
  // At rest between two snapshots the earlier one is shown, so a step counts from there.
  const target = frameAt(ticks, epoch).low + direction;
  return ticks[Math.max(0, Math.min(ticks.length - 1, target))];
}

/** The layers around a depth, from 0 to 1. @param {number} count @param {number} depth @returns {Frame} */
export function layersAt(count, depth) {
  const low = Math.min(count - 2, Math.floor(depth * (count - 1)));
  return { low, high: low + 1, share: depth * (count - 1) - low };
}

/** One layer's name, or those of the two that a depth lies between. @param {string[]} names @param {number} depth */
export function layerText(names, depth) {
  const position = depth * (names.length - 1);
  return names.slice(Math.floor(position + NEARLY), Math.ceil(position - NEARLY) + 1).join(" → ");
}
