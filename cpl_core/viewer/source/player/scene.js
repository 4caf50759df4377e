// The scene that cpl_core/viewer/scene.py packs. `RunView` there gives the arrays' shapes.
import { fromBase64 } from "../common/text.js";
import { Thumbnails } from "../drawing/thumbnails.js";

/**
 * @typedef {object} Config
 * @property {string} key Players of one key share their state.
 * @property {string[]} [link] In the app: keep the state in the address that names these runs.
 * @property {string} [start] A state to start from, as an address has it.
 * @property {string} [umapHint] How to get the UMAP view here.
 * @property {boolean} [computesUmap] The host does that on request.
 * @property {boolean} [lesson] Few controls.
 * @property {boolean} [still] No clock.
 * @property {boolean} [straightness] Each panel says how straight its proxies lie in its view.
 * @property {boolean} [doubted] The added samples are graded ones whose label is in doubt, and not new ones.
 * @property {boolean} [calibrated] The added samples' P is calibrated, which their explanations are not.
 * @property {string[]} [tabs] With none, only the layouts are shown.
 * @property {boolean} [explains] The host works out an explanation on request.
 * @property {{pending: boolean, error: string}} [asked] How the last such request stands.
 * @property {Partial<import("./state.js").State>} [initial]
 *
 * @typedef {{ids: string[], columns: string[], cells: string[][], is_prose: boolean, are_centres: boolean, tile: number[] | null, sheet: string | null}} Block
 *
 * @typedef {object} SampleSet
 * @property {string} data
 * @property {string} name
 * @property {string} credit
 * @property {string[]} classes
 * @property {string[]} marks
 * @property {number[][]} colours
 * @property {Block[]} blocks
 * @property {Int32Array} labels With ratings, their medians.
 * @property {Float32Array} [votes] With ratings: how many gave each grade, (N, K).
 * @property {Int32Array} parts
 * @property {Uint8Array} groups For each of the scene's columns, every sample's place in its key.
 * @property {string[]} keys A sample has the same key in every run on the same data.
 * @property {Map<string, number>} places
 * @property {Thumbnails | null} thumbnails Of the first block.
 * @property {Uint32Array} order A fixed shuffle, so that no class is always painted on top.
 *
 * @typedef {{grade: number, start?: number, inputs?: string[], pushes?: number[], heat?: number[][], columns?: Record<string, number>}} Explanation
 *
 * @typedef {object} Run
 * @property {string} id By it a state names this run, whichever others are in the scene.
 * @property {string} title
 * @property {string} name Its title, with what tells it from a namesake.
 * @property {string} note
 * @property {string} colour
 * @property {string} method
 * @property {string} status
 * @property {string} message
 * @property {string} [view] A view that this panel keeps, whichever is chosen.
 * @property {number[]} epochs
 * @property {number} recorded
 * @property {number} bestEpoch
 * @property {number} dim
 * @property {boolean} cosine
 * @property {boolean} isArc Its densities go round the unit circle.
 * @property {boolean} hasProxies
 * @property {boolean} nearestProxyWins
 * @property {boolean} isHardLayout
 * @property {boolean} hasModel
 * @property {boolean} hasPredictions
 * @property {{names: string[], columns: string[]}} [layers] Their arrays are those of `depth_view`, as layer_points and so on.
 * @property {string[]} [sentences] What the numbers show at each snapshot. A lesson has its own words.
 * @property {Record<string, Explanation>} explanations By a sample's key.
 * @property {string[]} raters Those who have thresholds, the strictest first. Of a run with ratings, the arrays hold
 *   confusion (K, K) and thresholds (T, raters, K - 1), as `RatersOfRun` has them, with NaN for what is unknown.
 * @property {number | null} hiddenClass The class that training never saw.
 * @property {Record<string, Record<string, (number | null)[]>>} curves
 * @property {SampleSet} samples
 * @property {number} N
 * @property {number} K
 * @property {Record<string, Float32Array | Int32Array | Uint16Array | Uint8Array>} arrays
 *
 * @typedef {object} Scene
 * @property {Config} config
 * @property {Run[]} runs
 * @property {SampleSet[]} sampleSets
 * @property {string[]} keys
 * @property {number[]} ticks Every epoch at which some run has a snapshot.
 * @property {Float32Array} chance The probability that each log step stands for.
 * @property {Record<string, string[]>} differing
 * @property {Record<string, [string, number[]][]>} colourKeys The names and colours of each colouring that is not by class.
 * @property {string} ratersColour
 * @property {{name: string, key: [string, number[]][]}[]} columns The same for the groups of each column.
 * @property {Record<string, string>} pictures By a sample's key, one that is larger than its thumbnail.
 * @property {Record<string, string>} shared
 * @property {Record<string, string>} geometry Each measure's title.
 */

export const PARTS = ["train", "val", "test", "new"];
export const TRAIN_PART = 0;
export const NEW_PART = 3;
const ARRAY_TYPES = { F32: Float32Array, I32: Int32Array, U16: Uint16Array, U8: Uint8Array };

/** All but the arrays. @param {Uint8Array} bytes A safetensors file. */
export function readHeader(bytes) {
  const start = 8 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = new TextDecoder().decode(bytes.subarray(8, start));
  const { __metadata__: metadata, ...entries } = JSON.parse(header);
  return { start, header, entries, described: JSON.parse(metadata.scene) };
}

/** @param {Uint8Array} bytes */
function readSafetensors(bytes) {
  const { start, entries, described } = readHeader(bytes);
  /** @type {Record<string, Record<string, any>>} */
  const groups = {};
  for (const [path, { dtype, data_offsets: offsets }] of Object.entries(entries)) {
    const [group, name] = path.split(".");
    const own = new Uint8Array(bytes.subarray(start + offsets[0], start + offsets[1]));
    (groups[group] ??= {})[name] = new ARRAY_TYPES[/** @type {"F32"} */ (dtype)](own.buffer);
  }
  return { described, groups };
}

/** @param {Uint8Array} bytes @returns {Scene} */
export function readScene(bytes) {
  const { described, groups } = readSafetensors(bytes);
  /** @type {SampleSet[]} */
  const sampleSets = described.sampleSets.map((/** @type {SampleSet} */ set, /** @type {number} */ place) => {
    const { rows, ...arrays } = groups[`samples${place}`];
    const keys = Array.from(rows, (row) => `${set.data.slice(0, 8)}.${row}`);
    const scramble = (/** @type {number} */ index) => Math.imul(index, 0x9e3779b1) >>> 0;
    const order = Uint32Array.from(keys.keys()).sort((a, b) => scramble(a) - scramble(b));
    const files = set.blocks.map(({ sheet }) =>
      sheet ? new Blob([fromBase64(sheet.split(",")[1])], { type: "image/jpeg" }) : null,
    );
    // A short address is far quicker to give to many thumbnails.
    const blocks = set.blocks.map((block, at) => ({ ...block, sheet: files[at] && URL.createObjectURL(files[at]) }));
    const thumbnails = files[0] && new Thumbnails(blocks[0], files[0]);
    const places = new Map(keys.map((key, index) => [key, index]));
    return { ...set, ...arrays, keys, order, blocks, thumbnails, places };
  });
  /** @type {Run[]} */
  const runs = described.runs.map((/** @type {{sampleSet: number}} */ run, /** @type {number} */ place) => {
    const samples = sampleSets[run.sampleSet];
    return { ...run, samples, N: samples.keys.length, K: samples.classes.length, arrays: groups[`run${place}`] };
  });
  return {
    ...described,
    runs,
    sampleSets,
    keys: [...new Set(sampleSets.flatMap((set) => set.keys))],
    ticks: [...new Set(runs.flatMap((run) => run.epochs))].sort((a, b) => a - b),
    chance: new Float32Array(2 ** 16).map((_, steps) => Math.exp(-steps / described.logSteps)),
  };
}

/** @param {Scene} scene */
export function releaseScene(scene) {
  for (const { sheet } of scene.sampleSets.flatMap((set) => set.blocks)) if (sheet) URL.revokeObjectURL(sheet);
}

/** One snapshot's part of an array that holds them all. @param {Run} run @param {string} name @param {number} snapshot */
export function ofSnapshot({ arrays, epochs }, name, snapshot) {
  const size = arrays[name].length / epochs.length;
  return arrays[name].subarray(snapshot * size, (snapshot + 1) * size);
}
