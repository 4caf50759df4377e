// The second slider: from the input, through each layer, to the features.
import { button, el, setText, slider } from "../../common/dom.js";
import { layerText } from "../clock.js";

/** @import {Part, Store} from "../store.js" */

// Let go within this share of the way to the next layer, the slider settles on the nearer one.
const SNAP = 0.15;

/** @param {Store} store @returns {Part} */
export function makeDepth(store) {
  const { runs } = store.scene;
  const steps = store.layerNames.length - 1;
  if (steps < 1) {
    const advice = "These runs were stored without their layers. cpl explain adds them.";
    const lacking = runs.some((run) => run.hasModel) ? "No layers" : "";
    return { element: el("span", { class: "cpl-faint cpl-control", title: advice }, lacking), draw() {} };
  }
  const names = runs.find((run) => run.layers?.names.length === steps + 1)?.layers?.names ?? [];
  const unroll = button(
    "Unroll",
    () => store.descend(store.state.depth < 1 ? store.state.depth : 0, !store.state.unrolling),
    { class: "cpl-unroll", title: "Follow the samples from the input, through each layer, to the features" },
  );
  const depth = slider("Depth", [0, 1, 0], (value) => store.descend(value));
  depth.onchange = () => {
    const position = depth.valueAsNumber * steps;
    if (Math.abs(position - Math.round(position)) < SNAP) store.descend(Math.round(position) / steps);
  };
  depth.onkeydown = (event) => {
    const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!way) return;
    event.preventDefault();
    const position = store.state.depth * steps + way * 0.01;
    store.descend(Math.max(0, Math.min(1, (way < 0 ? Math.floor : Math.ceil)(position) / steps)));
  };
  const marks = names.map((name, place) => el("i", { title: name, style: `--at: ${place / steps}` }));
  const reading = el("output", { class: "cpl-layer", "aria-live": "off" });
  return {
    element: el(
      "div",
      { class: "cpl-bar cpl-depth" },
      el("span", { class: "cpl-faint", title: "From the input, through each layer, to the features" }, "Depth"),
      el("div", { class: "cpl-track" }, ...marks, depth),
      reading,
      unroll,
    ),
    draw() {
      const { state } = store;
      depth.valueAsNumber = state.depth;
      setText(unroll, state.unrolling ? "Stop" : "Unroll");
      setText(reading, layerText(names, Math.round(state.depth * steps) / steps));
    },
  };
}
