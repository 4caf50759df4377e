// The clock's controls.
import { button, changeDetector, dropdown, el, epochText, presentButtons, setText, slider } from "../../common/dom.js";
import { makeToggle } from "./toolbar.js";

/** @import {Part, Store} from "../store.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4];

/** Each press goes to the next run's best epoch. @param {Store} store */
function makeBestButton(store) {
  const { runs } = store.scene;
  const epochs = [...new Set(runs.map((run) => run.bestEpoch))];
  const each = runs.map((run) => `${run.title}: ${epochText(run.bestEpoch)}`).join("\n");
  return button("Best epoch", () => store.seek(epochs[(epochs.indexOf(store.state.epoch) + 1) % epochs.length]), {
    class: "cpl-control",
    title: `The lowest validation MAE. Press again for the next run.\n${each}`,
  });
}

/** @param {Store} store @returns {Part} */
export function makeTransport(store) {
  const { ticks, runs, config } = store.scene;
  const play = button("Play", () => store.togglePlay(), { class: "cpl-play" });
  const scrubber = slider("Epoch", [ticks[0], store.lastEpoch, 0], (epoch) => store.seek(epoch));
  const bests = runs.map(({ bestEpoch, colour }) => {
    const share = (bestEpoch - ticks[0]) / (store.lastEpoch - ticks[0] || 1);
    return el("i", { style: `left: calc(8px + (100% - 16px) * ${share}); background: ${colour}` });
  });
  const reading = el("output", { class: "cpl-epoch", "aria-live": "off" });
  const speeds = SPEEDS.map((speed) => /** @type {[string, string]} */ ([String(speed), `${speed}×`]));
  const speed = dropdown("Speed", speeds, (value) => store.change({ speed: Number(value) }));
  speed.className = "cpl-control";
  const loop = makeToggle(store, "loop", "Loop", "Start again at the end");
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
    el("div", { class: "cpl-scrubber" }, ...bests, scrubber),
    reading,
    ...(config.lesson ? [] : [makeBestButton(store), speed, loop.element, ...presentButtons(store.host.present)]),
  );
  const speedChanged = changeDetector();
  return {
    element,
    draw() {
      const { state } = store;
      setText(play, state.playing ? "Pause" : "Play");
      setText(reading, `epoch ${epochText(store.tick)} of ${epochText(store.lastEpoch)}`);
      scrubber.valueAsNumber = state.epoch;
      if (speedChanged(state.speed)) speed.value = String(state.speed);
      loop.draw();
    },
  };
}
