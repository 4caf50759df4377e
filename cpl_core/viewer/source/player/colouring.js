// The colour of each sample, by what the viewer chose to see.

/** @import {Run} from "./scene.js" */

const QUIET = [150, 156, 168];
/** Names and colours. The first of each is the unremarkable case, and is painted underneath. @type {Record<string, [string, number[]][]>} */
export const COLOUR_KEYS = {
  error: [
    ["right", QUIET],
    ["1 off", [240, 178, 40]],
    ["2 off", [232, 104, 28]],
    ["3 or more", [190, 30, 110]],
  ],
  peaks: [
    ["one peak", QUIET],
    ["several peaks", [222, 62, 86]],
  ],
};

/** @param {Run} run @param {string} colouring @param {number} snapshot */
export function colourScheme({ N, samples, arrays }, colouring, snapshot) {
  const [predicted, peaks] = [arrays.predicted, arrays.peaks].map((array) => array.subarray(snapshot * N));
  /** @type {Record<string, (index: number) => number>} */
  const codes = {
    class: (index) => samples.labels[index],
    prediction: (index) => predicted[index],
    error: (index) => Math.min(3, Math.abs(predicted[index] - samples.labels[index])),
    peaks: (index) => Number(peaks[index] > 1),
  };
  const key = COLOUR_KEYS[colouring];
  return {
    codeOf: codes[colouring],
    colours: key?.map(([, colour]) => colour) ?? samples.colours,
    quietCode: key ? 0 : -1,
  };
}
