// The second slider: from the input, through each layer, to the features.
import { button, div, el, slider } from "../../common/dom.js";
import { clamp } from "../../common/maths.js";

// Let go within this share of the way to the next layer, the slider settles on the nearer one.
const SNAP = 0.15;

/** @param {import("../store.js").Store} store */
export function makeDepth(store) {
  const [{ state, layerNames: names }, steps] = [store, store.layerNames.length - 1];
  if (steps < 1) {
    const advice = "These runs were stored without their layers. cpl explain adds them.";
    const lacking = store.scene.runs.some((run) => run.hasModel) ? "No layers" : "";
    return el("span", { class: "cpl-faint cpl-control", title: advice }, lacking);
  }
  const depth = slider("Depth", [0, 1], (value) => store.descend(value), { value: () => state.depth });
  depth.onchange = () => {
    const position = depth.valueAsNumber * steps;
    if (Math.abs(position - Math.round(position)) < SNAP) store.descend(Math.round(position) / steps);
  };
  depth.onkeydown = (event) => {
    const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!way) return;
    event.preventDefault();
    store.descend(clamp((way < 0 ? Math.floor : Math.ceil)(state.depth * steps + way * 0.01) / steps, 0, 1));
  };
  const unroll = () => store.descend(state.depth < 1 ? state.depth : 0, !state.unrolling);
  const title = "Follow the samples from the input, through each layer, to the features";
  return div(
    "cpl-bar cpl-depth",
    el("span", { class: "cpl-faint", title }, "Depth"),
    div("cpl-track", ...names.map((name, place) => el("i", { title: name, style: `--at: ${place / steps}` })), depth),
    el("output", { class: "cpl-layer", "aria-live": "off" }, () => names[Math.round(state.depth * steps)]),
    button(() => (state.unrolling ? "Stop" : "Unroll"), unroll, { class: "cpl-unroll", title }),
  );
}
