// All that a viewer has chosen, and its form in a link.
import { fromBase64, toBase64 } from "../common/text.js";
import { SIDES } from "./sides.js";

const VIEWS = ["linear", "umap", "space"];
export const COLOURINGS = {
  class: "true class",
  prediction: "prediction",
  error: "size of error",
  peaks: "several peaks",
  width: "range width",
};

// Where the tabs that saved addresses may name are now.
const MOVED_TABS = new Map(Object.entries({ distributions: "", classes: "", order: "geometry" }));

function defaultState() {
  return {
    epoch: 0,
    // Each run at its own best epoch, whatever the clock says.
    best: false,
    playing: false,
    speed: 1,
    loop: false,
    // From the input, at 0, to the features. Below 1 every run is at its best epoch.
    depth: 1,
    unrolling: false,
    view: "linear",
    colour: "class",
    // The column that colours and groups.
    by: "",
    // By a column's name, those of its groups that are hidden.
    without: /** @type {Record<string, number[]>} */ ({}),
    // What the Errors tab groups by: "class", a column's name after "column:", or with "" the column above.
    group: "",
    // One of SIDES, or "all" for the training samples beside the held-out ones.
    part: "held",
    hidden: /** @type {number[]} */ ([]),
    lock: false,
    regions: true,
    trails: false,
    // With no tab, the details are closed.
    tab: "",
    // The ids of the run that a tab of one run is about, and of the one that it is put against.
    run: "",
    against: "",
    // P against Q is of the sample, or else of this class, or at -1 of all classes.
    focusClass: -1,
    sample: "",
    lasso: /** @type {Set<string>} */ (new Set()),
    // By a run's id: magnification, and the shift in units of the panel's shorter side.
    zoom: /** @type {Record<string, number[]>} */ ({}),
    yaw: 0.6,
    pitch: 0.45,
  };
}

/** @typedef {ReturnType<typeof defaultState>} State */

/** Where a scene starts, and what its address need not say. @param {import("./scene.js").Scene} scene @returns {State} */
export function startingState({ config, keys }) {
  return { ...defaultState(), ...config.initial, ...readFragment(config.start ?? "", keys) };
}

/**
 * Where a viewer finds a scene. One that plays by itself rests where an address says, or at its end for whoever asks for less motion.
 * @param {import("./scene.js").Scene} scene @param {string} fragment @returns {State}
 */
export function arrivalState(scene, fragment) {
  const asked = readFragment(fragment, scene.keys);
  const state = { ...startingState(scene), ...asked };
  if (asked.playing) return state;
  if (!state.playing || fragment) return { ...state, playing: false };
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  return isStill ? { ...state, playing: false, epoch: scene.ticks[scene.ticks.length - 1] } : state;
}

/** The fields that mean nothing on other data, as this scene starts them. @param {import("./scene.js").Scene} scene */
export function ofOtherData(scene) {
  const { hidden, zoom, focusClass, sample, lasso, by, without, group } = startingState(scene);
  return { hidden, zoom, focusClass, sample, lasso, by, without, group };
}

/** Adler-32, which Python has in zlib. @param {string[]} keys */
function checksum(keys) {
  let [low, high] = [1, 0];
  for (const byte of new TextEncoder().encode(keys.join())) high = (high + (low = (low + byte) % 65521)) % 65521;
  return (high * 65536 + low).toString(16);
}

/** One bit for each sample of the scene, and a checksum of which samples those are. @param {Set<string>} lasso @param {string[]} keys */
function lassoText(lasso, keys) {
  const bytes = new Uint8Array(Math.ceil(keys.length / 8));
  keys.forEach((key, place) => (bytes[place >> 3] |= Number(lasso.has(key)) << (place & 7)));
  return `${toBase64(bytes).replace(/=+$/, "")}.${checksum(keys)}`;
}

/** @param {State} state @param {State} start What needs no saying. @param {string[]} keys */
export function stateFragment(state, start, keys) {
  const fields = new URLSearchParams();
  const rounded = (/** @type {string} */ _, /** @type {unknown} */ value) =>
    typeof value === "number" ? Number(value.toFixed(4)) : value;
  for (const [name, value] of Object.entries(state)) {
    if (name === "lasso" || name === "playing" || name === "unrolling") continue;
    const text = typeof value === "string" ? value : JSON.stringify(value, rounded);
    const usual = start[/** @type {keyof State} */ (name)];
    if (text !== (typeof usual === "string" ? usual : JSON.stringify(usual))) fields.set(name, text);
  }
  // Without it, a scene that was stopped where it starts would play away on arrival.
  if (start.playing && !state.playing && !fields.size) fields.set("epoch", JSON.stringify(state.epoch, rounded));
  const [lasso, usualLasso] = [state, start].map((either) =>
    keys.some((key) => either.lasso.has(key)) ? lassoText(either.lasso, keys) : "",
  );
  if (lasso !== usualLasso) fields.set("lasso", lasso);
  return fields.toString();
}

/** @param {string} name @param {any} value @param {unknown} usual */
function isSound(name, value, usual) {
  const numbers = (/** @type {unknown} */ list) => Array.isArray(list) && list.every(Number.isFinite);
  if (name === "view") return VIEWS.includes(value);
  if (name === "part") return Object.hasOwn(SIDES, value) || value === "all";
  if (name === "colour") return Object.hasOwn(COLOURINGS, value) || value === "column";
  if (name === "depth") return Number.isFinite(value) && value >= 0 && value <= 1;
  if (name === "hidden") return numbers(value);
  if (name === "without") return Object.values(value).every(numbers);
  if (name === "zoom") return Object.values(value).every((zoom) => numbers(zoom) && zoom.length === 3 && zoom[0] > 0);
  if (name === "speed") return Number.isFinite(value) && value > 0;
  if (name === "focusClass") return Number.isInteger(value);
  return typeof value === typeof usual;
}

/** A field that makes no sense is left at its default. @param {string} fragment @param {string[]} keys */
function readFragment(fragment, keys) {
  const usual = new Map(Object.entries(defaultState()));
  /** @type {Record<string, unknown>} */
  const found = {};
  for (const [name, text] of new URLSearchParams(fragment)) {
    try {
      if (name === "lasso") {
        const [bits, ofSamples] = text.split(".");
        if (ofSamples && ofSamples !== checksum(keys)) continue;
        const bytes = fromBase64(bits);
        found.lasso = new Set(keys.filter((_, place) => (bytes[place >> 3] >> (place & 7)) & 1));
      } else if (usual.has(name)) {
        const value = typeof usual.get(name) === "string" ? text : JSON.parse(text);
        if (isSound(name, value, usual.get(name))) found[name] = value;
        if (name === "tab") found.tab = MOVED_TABS.get(text) ?? text;
      }
    } catch {
      continue;
    }
  }
  return /** @type {Partial<State>} */ (found);
}
