// The sandbox's settings, and the layouts that its proxies can snap to.
import { button, dropdown, el, presentButtons, setText, slider } from "../common/dom.js";
import { PLANE_REACH } from "./plane.js";

/** @import {Sandbox} from "./sandbox.js" */

/** Proxy k of K, in each layout. @type {Record<string, (k: number, K: number) => number[]>} */
const SNAPS = {
  Line: (k, K) => [(k - (K - 1) / 2) * Math.min(Math.SQRT2, (1.8 * PLANE_REACH) / (K - 1)), 0],
  Semicircle: (k, K) =>
    [-Math.cos((k * Math.PI) / (K - 1)), Math.sin((k * Math.PI) / (K - 1))].map((part) => 2.8 * part),
  // Steps of the golden angle never put two proxies on one ray.
  Tangle: (k, K) => [Math.cos(2.4 * k), Math.sin(2.4 * k)].map((part) => part * (1.3 + (1.9 * k) / K)),
};

/** @param {string} layout @param {number} K */
export function snapped(layout, K) {
  return Array.from({ length: K }, (_, k) => SNAPS[layout](k, K));
}

/** @param {Sandbox} box @returns {import("../player/store.js").Part} */
export function makeSandboxControls(box) {
  const { state } = box;
  const change = (/** @type {Partial<typeof state>} */ patch) => {
    Object.assign(state, patch);
    if (patch.layout || patch.K) state.proxies = snapped(state.layout, state.K);
    state.label = Math.min(state.label, state.K - 1);
    box.redraw();
  };
  const similarity = dropdown("Similarity", { euclidean: "Euclidean", cosine: "Cosine" }, (value) =>
    change({ similarity: value }),
  );
  const target = dropdown("Target", { binomial: "Binomial", poisson: "Poisson" }, (value) => change({ target: value }));
  /** @type {["K" | "label" | "scale" | "tau" | "alpha", string, number[]][]} */
  const ranges = [
    ["K", "Classes K", [2, Object.keys(box.palettes).length + 1, 1]],
    ["label", "True class y", [0, state.K - 1, 1]],
    ["scale", "Cosine scale s", [1, 20, 0.5]],
    ["tau", "Temperature τ", [0.02, 1, 0.01]],
    ["alpha", "Weight α", [0, 12, 0.5]],
  ];
  const sliders = ranges.map(([name, text, range]) => {
    const [input, output] = [slider(text, range, (value) => change({ [name]: value })), el("output")];
    return { name, input, output, element: el("div", { class: "cpl-field cpl-control" }, text, output, input) };
  });
  /** @type {Record<string, object>} */
  const natural = { Line: { similarity: "euclidean" }, Semicircle: { similarity: "cosine" } };
  const snaps = Object.keys(SNAPS).map((layout) => button(layout, () => change({ layout, ...natural[layout] })));
  const element = el(
    "div",
    { class: "cpl-settings" },
    el(
      "div",
      { class: "cpl-settings" },
      el("p", { class: "cpl-control" }, "Drag the sample f or any proxy."),
      el("div", { class: "cpl-field" }, "Snap the proxies to", el("div", { class: "cpl-joined" }, ...snaps)),
      el("div", { class: "cpl-field" }, "Similarity", similarity),
      el("div", { class: "cpl-field cpl-control" }, "Target U", target),
      ...sliders.map((slider) => slider.element),
    ),
    ...presentButtons(box.present),
  );
  return {
    element,
    draw() {
      [similarity.value, target.value] = [state.similarity, state.target];
      for (const { name, input, output } of sliders) {
        if (name === "label") input.max = String(state.K - 1);
        input.disabled = name === "scale" && state.similarity !== "cosine";
        input.valueAsNumber = state[name];
        setText(output, String(state[name]));
      }
    },
  };
}
