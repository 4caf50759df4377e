// All that decides what trains, and its form in an address.
import { clamp, range } from "../common/maths.js";
import { fromBase64, toBase64 } from "../common/text.js";
import { REACH, SHAPES } from "./data/shapes.js";
import { METHODS } from "./training/methods.js";

/**
 * @import {Constants} from "./training/methods.js" @import {Sample} from "./training/learner.js"
 * @typedef {Constants & {method: string}} Side One of the two panels.
 * @typedef {ReturnType<typeof defaultSetup>} Setup
 */

export const SIDES = /** @type {const} */ (["a", "b"]);
export const MOST_PAINTED = 800;
export const DATA_TITLES = {
  ...Object.fromEntries(Object.entries(SHAPES).map(([name, { title }]) => [name, title])),
  paint: "Paint your own",
  file: "A CSV file",
};
/** The least and the most of each number, and its step if it is a whole one. @type {Record<string, number[]>} */
const LIMITS = {
  K: [2, 12, 1],
  noise: [0, 0.5],
  samples: [8, 800, 1],
  wrong: [0, 0.6],
  hidden: [-1, 11, 1],
  width: [2, 64, 1],
  rate: [1e-4, 0.3],
  seed: [0, 9999, 1],
  speed: [1, 3000],
  label: [0, 11, 1],
  scale: [1, 20],
  alpha: [0, 12],
  tau: [0.02, 1],
  sharpness: [0.1, 4],
};
const FARTHEST = 1000;

/** The paper's constants. @param {string} method @returns {Side} */
export function sideOf(method) {
  const tau = method.includes("poisson") ? 0.11 : 0.13;
  return { method, scale: 6, alpha: 6, tau, sharpness: 1, throughQ: false, pins: [] };
}

export function defaultSetup() {
  return {
    data: "spiral",
    K: 6,
    noise: 0.08,
    samples: 400,
    wrong: 0,
    hidden: -1,
    painted: /** @type {Sample[]} */ ([]),
    network: true,
    width: 32,
    rate: 0.003,
    seed: 0,
    // In steps a second.
    speed: 60,
    a: sideOf("spaced-linear"),
    b: sideOf("upl-euclidean"),
    // The ringed sample: an input, or with the network off its features. Then `label` is its grade.
    point: [0.78, 1.24],
    label: 2,
    challenge: "",
    // Whether the challenge is checked as soon as the address opens.
    check: false,
  };
}

/** A coordinate as the address keeps it, so that a link trains just what was on the screen. @param {number} at */
export const rounded = (at) => Number(clamp(at, -FARTHEST, FARTHEST).toFixed(2));
/** @param {number} at */
const toByte = (at) => clamp(Math.round(((at / REACH + 1) / 2) * 255), 0, 255);
/** @param {number} byte */
const fromByte = (byte) => ((2 * byte) / 255 - 1) * REACH;
/** The same for a painted point. @param {number} at */
export const asPainted = (at) => fromByte(toByte(at));

/** @param {string} text */
function readPoint(text) {
  const point = text.split("_").map(Number);
  if (point.length !== 2 || !point.every(Number.isFinite)) throw new RangeError(text);
  return point.map(rounded);
}

/** For the fields that are no plain number or word. @type {Record<string, {write: (value: any) => string, read: (text: string) => unknown}>} */
const FORMS = {
  point: { write: (point) => point.join("_"), read: readPoint },
  pins: {
    write: (/** @type {Side["pins"]} */ pins) => pins.map((pin) => pin?.join("_") ?? "free").join("*"),
    read: (text) => (text ? text.split("*").map((pin) => (pin === "free" ? null : readPoint(pin))) : []),
  },
  painted: {
    write: (/** @type {Sample[]} */ all) => toBase64(all.flatMap(({ x, y, label }) => [toByte(x), toByte(y), label])),
    read(text) {
      const bytes = fromBase64(text);
      return range(Math.min(MOST_PAINTED, Math.floor(bytes.length / 3))).map((place) => {
        const [x, y, label] = bytes.subarray(3 * place);
        return { x: fromByte(x), y: fromByte(y), label };
      });
    },
  },
};

/** @param {string} name @param {string} text @param {unknown} usual */
function readField(name, text, usual) {
  if (Object.hasOwn(FORMS, name)) return FORMS[name].read(text);
  if (typeof usual === "boolean") return text === "true";
  if (typeof usual === "string") return name !== "data" || Object.hasOwn(DATA_TITLES, text) ? text : usual;
  const [[least, most, step], number] = [LIMITS[name], Number(text || NaN)];
  return number >= least && number <= most && (!step || Number.isInteger(number)) ? number : usual;
}

/** @template {Record<string, unknown>} Fields @param {Fields} usual @param {URLSearchParams} found @param {string} prefix @returns {Fields} */
function readFields(usual, found, prefix) {
  const entries = Object.entries(usual).map(([name, value]) => {
    const text = found.get(prefix + name);
    try {
      return [name, text === null || ["method", ...SIDES].includes(name) ? value : readField(name, text, value)];
    } catch {
      return [name, value];
    }
  });
  return Object.fromEntries(entries);
}

/** A field that makes no sense is left at its default. @param {string} text Such as data=rings&a=coral&b.alpha=2 @returns {Setup} */
export function readSetup(text) {
  const found = new URLSearchParams(text);
  const setup = readFields(defaultSetup(), found, "");
  for (const side of SIDES) {
    const method = found.get(side) ?? "";
    setup[side] = readFields(Object.hasOwn(METHODS, method) ? sideOf(method) : setup[side], found, `${side}.`);
  }
  return setup;
}

/** Only what differs from the defaults. @param {Setup} setup */
export function setupText(setup) {
  const [fields, usual] = [new URLSearchParams(), defaultSetup()];
  /** @type {(own: object, defaults: Record<string, unknown>, prefix: string) => void} */
  const add = (own, defaults, prefix) => {
    for (const [name, value] of Object.entries(own)) {
      const write = FORMS[name]?.write ?? String;
      if (write(value) !== write(defaults[name])) fields.set(prefix + name, write(value));
    }
  };
  add({ ...setup, painted: setup.data === "paint" ? setup.painted : [] }, usual, "");
  for (const side of SIDES) {
    // A challenge's name alone stands for its start, which may have another method.
    if (setup[side].method !== usual[side].method || (setup.challenge && side === "a"))
      fields.set(side, setup[side].method);
    add(setup[side], sideOf(setup[side].method), `${side}.`);
  }
  return fields.toString();
}

/** Whether the second panel's method or layout was chosen. @param {Setup} setup */
export function hasOwnSecond({ b }) {
  return b.method !== defaultSetup().b.method || b.pins.length > 0;
}

/** Proxy k of K, in each layout that they can be put in. @type {Record<string, (k: number, K: number) => number[]>} */
const DRAWINGS = {
  Line: (k, K) => [(k - (K - 1) / 2) * Math.SQRT2, 0],
  Semicircle: (k, K) => [-2.8 * Math.cos((k * Math.PI) / (K - 1)), 2.8 * Math.sin((k * Math.PI) / (K - 1))],
  // Steps of the golden angle never put two proxies on one ray.
  Tangle: (k, K) => [Math.cos(2.4 * k), Math.sin(2.4 * k)].map((part) => part * (1.3 + (1.9 * k) / K)),
};
export const DRAWING_NAMES = Object.keys(DRAWINGS);

/** @param {string} name @param {number} K */
export function drawing(name, K) {
  return range(K).map((k) => DRAWINGS[name](k, K).map(rounded));
}
