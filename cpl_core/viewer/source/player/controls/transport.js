// The clock's controls.
import {
  button,
  changeDetector,
  dropdown,
  el,
  epochText,
  presentButtons,
  setAttribute,
  setText,
  slider,
} from "../../common/dom.js";
import { makeDepth } from "./depth.js";
import { makeToggle } from "./options.js";

/** @import {Part, Store} from "../store.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4];

/** @param {Store} store @returns {Part} */
export function makeTransport(store) {
  const { ticks, runs, config } = store.scene;
  const play = button("Play", () => store.togglePlay(), { class: "cpl-play" });
  const scrubber = slider("Epoch", [ticks[0], store.lastEpoch, 0], (epoch) => store.seek(epoch));
  const bests = runs.map(({ bestEpoch, colour }) => {
    const share = (bestEpoch - ticks[0]) / (store.lastEpoch - ticks[0] || 1);
    return el("i", { style: `--at: ${share}; background: ${colour}` });
  });
  const reading = el("output", { class: "cpl-epoch", "aria-live": "off" });
  const speeds = SPEEDS.map((speed) => /** @type {[string, string]} */ ([String(speed), `${speed}×`]));
  const speed = dropdown("Speed", speeds, (value) => store.change({ speed: Number(value) }));
  speed.className = "cpl-control";
  const best = button("Best epoch", () => store.showBest(), {
    class: "cpl-control",
    title: "Each run at its own lowest validation MAE",
  });
  const bestsDiffer = runs.some((run) => run.bestEpoch !== runs[0].bestEpoch);
  const loop = makeToggle(store, "loop", "Loop", "Start again at the end");
  const depth = makeDepth(store);
  const element = el(
    "div",
    { class: "cpl-bar cpl-transport" },
    play,
    el(
      "div",
      { class: "cpl-joined cpl-control" },
      button("‹", () => store.step(-1), { "aria-label": "Step back" }),
      button("›", () => store.step(1), { "aria-label": "Step forward" }),
    ),
    el("div", { class: "cpl-track cpl-scrubber" }, ...bests, scrubber),
    reading,
    ...(config.lesson ? [] : [best, depth.element, speed, loop.element, ...presentButtons(store.host.present)]),
  );
  const speedChanged = changeDetector();
  return {
    element,
    draw() {
      const { state } = store;
      setText(play, state.playing ? "Pause" : "Play");
      const time = `epoch ${epochText(store.tick)} of ${epochText(store.lastEpoch)}`;
      setText(reading, store.isAtBest && bestsDiffer ? "best epochs" : time);
      setAttribute(best, "aria-pressed", store.isAtBest);
      scrubber.valueAsNumber = state.epoch;
      if (speedChanged(state.speed)) speed.value = String(state.speed);
      loop.draw();
      depth.draw();
    },
  };
}
