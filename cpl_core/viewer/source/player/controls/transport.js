// The one bar of controls: the clock, the depth, the view, and the ways to all the rest.
import { button, div, el, slider } from "../../common/dom.js";
import { epochText } from "../../common/text.js";
import { sidesOf } from "../sides.js";
import { makeDepth } from "./depth.js";
import { makeOptions, stepButtons, viewButton } from "./options.js";

/** @import {Store} from "../store.js" */

const UMAP_HELP = "A map that keeps neighbours together, but neither long distances nor straight lines";

/** Those that a lesson does without. @param {Store} store */
function furtherControls(store) {
  const isBeside = () => store.state.part === "all";
  return [
    makeDepth(store),
    button("Training samples", () => store.change({ part: isBeside() ? "held" : "all" }), {
      role: "switch",
      title: "Set the samples that the network learned from beside the held-out ones",
      hidden: store.scene.sampleSets.every((set) => sidesOf("all", set).length < 2),
      "aria-checked": isBeside,
    }),
    viewButton(store, "umap", "UMAP", { class: "cpl-control", title: UMAP_HELP }),
    makeOptions(store),
    button("Details", () => store.change({ tab: store.hasDetails ? "" : "geometry" }), {
      class: "cpl-control",
      title: "Geometry, errors, reasons and more",
      "aria-expanded": () => store.hasDetails,
    }),
  ];
}

/** @param {Store} store */
export function makeTransport(store) {
  const [{ state, lastEpoch }, { ticks, runs, config }] = [store, store.scene];
  const value = () => (store.isAtBest ? runs[0].bestEpoch : state.epoch);
  const scrubber = slider("Epoch", [ticks[0], lastEpoch], (epoch) => store.seek(epoch), { value });
  const bests = runs.map(({ bestEpoch, name }) => {
    const share = (bestEpoch - ticks[0]) / (lastEpoch - ticks[0] || 1);
    return el("i", { style: `--at: ${share}`, title: `The best epoch of ${name}` });
  });
  const bestsDiffer = runs.some((run) => run.bestEpoch !== runs[0].bestEpoch);
  const time = () =>
    store.isAtBest && bestsDiffer
      ? "best epochs"
      : `epoch ${epochText(store.isAtBest ? runs[0].bestEpoch : store.tick)} of ${epochText(lastEpoch)}`;
  const action = () => (state.playing ? "Pause" : "Play");
  return div(
    "cpl-bar cpl-transport",
    button(action, () => store.togglePlay(), { class: "cpl-play" }),
    config.lesson ? stepButtons(store) : "",
    div("cpl-track cpl-scrubber", ...bests, scrubber),
    el("output", { class: "cpl-epoch", "aria-live": "off" }, time),
    ...(config.lesson ? [] : furtherControls(store)),
  );
}
