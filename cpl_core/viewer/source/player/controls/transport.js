// The one bar of controls: the clock, the depth, the view, and the ways to all the rest.
import { button, el, epochText, setAttribute, setText, slider } from "../../common/dom.js";
import { makeDepth } from "./depth.js";
import { makeOptions, makeViewButton, stepButtons } from "./options.js";

/** @import {Part, Store} from "../store.js" */

/** @param {Store} store @returns {Part} */
function makeViews(store) {
  const views = [makeViewButton(store, "linear"), makeViewButton(store, "umap")];
  const look = { class: "cpl-joined cpl-control", role: "group", "aria-label": "View" };
  return {
    element: el("div", look, ...views.map((view) => view.element)),
    draw: () => views.forEach((view) => view.draw()),
  };
}

/** @param {Store} store @returns {Part} */
function makeDetailsButton(store) {
  const toggle = () => store.change(store.hasDetails ? { tab: "", sample: "" } : { tab: "distributions" });
  const element = button("Details", toggle, { class: "cpl-control", title: "Distributions, errors, curves and more" });
  return { element, draw: () => setAttribute(element, "aria-expanded", store.hasDetails) };
}

/** @param {Store} store @returns {Part} */
export function makeTransport(store) {
  const { ticks, runs, config } = store.scene;
  const play = button("Play", () => store.togglePlay(), { class: "cpl-play" });
  const scrubber = slider("Epoch", [ticks[0], store.lastEpoch, 0], (epoch) => store.seek(epoch));
  const bests = runs.map(({ bestEpoch, title }) => {
    const share = (bestEpoch - ticks[0]) / (store.lastEpoch - ticks[0] || 1);
    return el("i", { style: `--at: ${share}`, title: `The best epoch of ${title}` });
  });
  const reading = el("output", { class: "cpl-epoch", "aria-live": "off" });
  const bestsDiffer = runs.some((run) => run.bestEpoch !== runs[0].bestEpoch);
  const rest = config.lesson ? [] : [makeDepth, makeViews, makeOptions, makeDetailsButton].map((make) => make(store));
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
