// A labelled control that follows the set-up, also where a challenge fixes it.
import { checkbox, div, dropdown, el, slider } from "../../common/dom.js";
import { range } from "../../common/maths.js";

/** @template Value @typedef {{get: () => Value, set: (value: Value) => void, disabled?: () => boolean}} Binding */

/** From `least` to `most`. @param {number} least @param {number} most @param {number} [step] */
export function evenly(least, most, step = 1) {
  return range(Math.round((most - least) / step) + 1).map((place) => Number((least + place * step).toFixed(4)));
}

/** @param {string} label @param {HTMLElement[]} controls */
export const field = (label, ...controls) => div("cpl-field", el("span", {}, label), ...controls);

/** @param {string} label @param {number[]} values @param {Binding<number>} binding @param {(value: number) => string} [textOf] */
export function sliderField(label, values, { get, set, ...look }, textOf = String) {
  const nearest = () => {
    const gaps = values.map((value) => Math.abs(value - get()));
    return gaps.indexOf(Math.min(...gaps));
  };
  const text = () => textOf(get());
  const attributes = { ...look, value: nearest, "aria-valuetext": text };
  const input = slider(label, [0, values.length - 1, 1], (place) => set(values[place]), attributes);
  return field(label, el("output", { "aria-live": "off" }, text), input);
}

/** A choice among numbers, each with its name. @param {string} label @param {string[]} names @param {Binding<number>} binding @param {number} first The first's number. */
export function listField(label, names, { get, set, ...look }, first = 0) {
  const options = names.map((name, place) => [String(first + place), name]);
  const list = dropdown(label, options, (value) => set(Number(value)), { ...look, value: get });
  return field(label, list);
}

/** @param {string} label @param {Binding<boolean>} binding */
export function tickField(label, { get, set, ...look }, title = "") {
  return el("label", { class: "cpl-field cpl-tick", title }, checkbox(get, set, look), label);
}
