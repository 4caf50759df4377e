// A labelled control that follows the set-up, also where a challenge fixes it.
import { dropdown, el, returnKeys, setText, slider } from "../../common/dom.js";

/**
 * @import {Part} from "../../player/store.js"
 * @template Value
 * @typedef {{get: () => Value, set: (value: Value) => void, isFree: () => boolean}} Binding
 */

/** From `least` to `most`. @param {number} least @param {number} most @param {number} [step] */
export function evenly(least, most, step = 1) {
  return Array.from({ length: Math.round((most - least) / step) + 1 }, (_, place) =>
    Number((least + place * step).toFixed(4)),
  );
}

/** @param {string} label @param {number[]} values @param {Binding<number>} binding @param {(value: number) => string} [text] @returns {Part} */
export function sliderField(label, values, { get, set, isFree }, text = String) {
  const [input, output] = [
    slider(label, [0, values.length - 1, 1], (place) => set(values[place])),
    el("output", { "aria-live": "off" }),
  ];
  return {
    element: el("div", { class: "cpl-field" }, el("span", {}, label), output, input),
    draw() {
      const gaps = values.map((value) => Math.abs(value - get()));
      [input.valueAsNumber, input.disabled, input.ariaValueText] = [
        gaps.indexOf(Math.min(...gaps)),
        !isFree(),
        text(get()),
      ];
      setText(output, text(get()));
    },
  };
}

/** @param {string} label @param {Parameters<typeof dropdown>[1]} options @param {Binding<string>} binding @returns {Part} */
export function listField(label, options, { get, set, isFree }) {
  const list = dropdown(label, options, set);
  return {
    element: el("div", { class: "cpl-field" }, el("span", {}, label), list),
    draw: () => void Object.assign(list, { value: get(), disabled: !isFree() }),
  };
}

/** @param {string} label @param {Binding<boolean>} binding @returns {Part} */
export function tickField(label, { get, set, isFree }) {
  const box = el("input", { type: "checkbox" });
  box.onclick = (event) => void (event.detail && returnKeys(box));
  box.onchange = () => set(box.checked);
  return {
    element: el("label", { class: "cpl-field cpl-tick" }, box, label),
    draw: () => void Object.assign(box, { checked: get(), disabled: !isFree() }),
  };
}

/** The parts that `make` gives, made anew whenever `shape` changes, and drawn whenever `state` does. @param {string} name A class. @param {() => unknown} shape @param {() => unknown} state @param {() => Part[]} make @returns {Part} */
export function fieldGroup(name, shape, state, make) {
  const element = el("div", { class: name });
  let [parts, made, drawn] = /** @type {[Part[], unknown, unknown]} */ ([[], NaN, NaN]);
  return {
    element,
    draw() {
      if (made !== shape()) {
        const focused = element.contains(document.activeElement) && document.activeElement?.ariaLabel;
        [made, drawn, parts] = [shape(), NaN, make()];
        // What is still there stays in place, so that a drag of it goes on.
        for (const child of [...element.children]) if (!parts.some((part) => part.element === child)) child.remove();
        parts.forEach(
          (part, place) =>
            element.children[place] === part.element ||
            element.insertBefore(part.element, element.children[place] ?? null),
        );
        if (focused) [...element.querySelectorAll("select")].find((list) => list.ariaLabel === focused)?.focus();
      }
      if (drawn !== (drawn = state())) for (const part of parts) part.draw();
    },
  };
}

/** @param {HTMLElement} element @returns {Part} */
export const still = (element) => ({ element, draw() {} });
