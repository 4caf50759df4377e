// The one bar of controls: the clock, the depth, the view, and the ways to all the rest.
import { button, el, setAttribute, setText, slider } from "../../common/dom.js";
import { epochText } from "../../common/text.js";
import { sidesOf } from "../sides.js";
import { makeDepth } from "./depth.js";
import { makeOptions, makeViewButton, stepButtons } from "./options.js";

/** @import {Part, Store} from "../store.js" */

/** @param {Store} store @returns {Part} */
function makeTrainingSwitch(store) {
  const isOn = () => store.state.part === "all";
  const element = button("Training samples", () => store.change({ part: isOn() ? "held" : "all" }), {
    role: "switch",
    title: "Set the samples that the network learned from beside the held-out ones",
  });
  element.hidden = store.scene.sampleSets.every((set) => sidesOf("all", set).length < 2);
  return { element, draw: () => setAttribute(element, "aria-checked", isOn()) };
}

/** @param {Store} store @returns {Part} */
function makeUmapButton(store) {
  const part = makeViewButton(store, "umap");
  part.element.classList.add("cpl-control");
  return part;
}

/** @param {Store} store @returns {Part} */
function makeDetailsButton(store) {
  const toggle = () => store.change({ tab: store.hasDetails ? "" : "geometry" });
  const element = button("Details", toggle, { class: "cpl-control", title: "Geometry, errors, reasons and more" });
  return { element, draw: () => setAttribute(element, "aria-expanded", store.hasDetails) };
}

/** @param {Store} store @returns {Part} */
export function makeTransport(store) {
  const { ticks, runs, config } = store.scene;
  const play = button("Play", () => store.togglePlay(), { class: "cpl-play" });
  const scrubber = slider("Epoch", [ticks[0], store.lastEpoch, 0], (epoch) => store.seek(epoch));
  const bests = runs.map(({ bestEpoch, name }) => {
    const share = (bestEpoch - ticks[0]) / (store.lastEpoch - ticks[0] || 1);
    return el("i", { style: `--at: ${share}`, title: `The best epoch of ${name}` });
  });
  const reading = el("output", { class: "cpl-epoch", "aria-live": "off" });
  const bestsDiffer = runs.some((run) => run.bestEpoch !== runs[0].bestEpoch);
  const makers = [makeDepth, makeTrainingSwitch, makeUmapButton, makeOptions, makeDetailsButton];
  const rest = config.lesson ? [] : makers.map((make) => make(store));
  const element = el(
    "div",
    { class: "cpl-bar cpl-transport" },
    play,
    config.lesson ? stepButtons(store) : "",
    el("div", { class: "cpl-track cpl-scrubber" }, ...bests, scrubber),
    reading,
    ...rest.map((part) => part.element),
  );
  return {
    element,
    draw() {
      const { state } = store;
      setText(play, state.playing ? "Pause" : "Play");
      const time = `epoch ${epochText(store.tick)} of ${epochText(store.lastEpoch)}`;
      setText(reading, store.isAtBest && bestsDiffer ? "best epochs" : time);
      scrubber.valueAsNumber = state.epoch;
      for (const part of rest) part.draw();
    },
  };
}
