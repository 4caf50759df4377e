// The colour of each sample, by what the viewer chose to see.
import { errorOf, errorSize } from "./ratings.js";

/**
 * The first colour of a key is the unremarkable case, and is painted underneath.
 * @param {import("./store.js").Store} store @param {import("./scene.js").Run} run @param {number} snapshot
 */
export function colourScheme(store, { N, samples, arrays }, snapshot) {
  const [{ colourKeys }, { colour: colouring }, { column }] = [store.scene, store.state, store];
  const groups = colouring === "column" && store.groupsOf(samples);
  if (column && groups) {
    const colours = [...column.key.map(([, colour]) => colour), colourKeys.error[0][1]];
    return { codeOf: (/** @type {number} */ at) => Math.min(column.key.length, groups[at]), colours, quietCode: -1 };
  }
  const [predicted, peaks, widths] = [arrays.predicted, arrays.peak_kind, arrays.width].map((array) =>
    array.subarray(snapshot * N),
  );
  /** @type {Record<string, (index: number) => number>} */
  const codes = {
    class: (index) => samples.labels[index],
    prediction: (index) => predicted[index],
    error: (index) => errorSize(errorOf(samples, index, predicted[index])),
    peaks: (index) => peaks[index],
    width: (index) => Math.min(3, widths[index] - 1),
  };
  const key = colourKeys[colouring];
  return {
    codeOf: codes[colouring] ?? codes.class,
    colours: key?.map(([, colour]) => colour) ?? samples.colours,
    quietCode: key ? 0 : -1,
  };
}
