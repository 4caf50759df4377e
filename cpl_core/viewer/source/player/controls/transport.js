// The clock's controls, on screen and on the keyboard.
import { frameAt, steppedEpoch } from "../clock.js";
import { button, changeDetector, dropdown, el, epochText, isTyping, setText, slider } from "../../common/dom.js";
import { presentButtons } from "../../common/theme.js";
import { makeToggle } from "./toolbar.js";

/** @import {Part, Store} from "../store.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4];

/** @param {Store} store @param {1 | -1} direction */
function stepClock(store, direction) {
  store.seek(steppedEpoch(store.scene.ticks, store.state.epoch, direction));
}

/** @param {Store} store @param {KeyboardEvent} event */
export function pressKey(store, event) {
  const target = event.target instanceof Element ? event.target : document.body;
  if (isTyping(event) || store.scene.config.still) return;
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = { Escape: () => store.change({ sample: "", lasso: new Set() }) };
  if (!target.closest("button, summary, a, [type=checkbox]")) actions[" "] = () => store.togglePlay();
  if (!store.scene.config.lesson) {
    actions.ArrowRight = () => stepClock(store, 1);
    actions.ArrowLeft = () => stepClock(store, -1);
    actions.Home = () => store.seek(store.scene.ticks[0]);
    actions.End = () => store.seek(store.lastEpoch);
  }
  if (actions[event.key] && event.key !== "Escape") event.preventDefault();
  actions[event.key]?.();
}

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
  const speeds = SPEEDS.map((one) => /** @type {[string, string]} */ ([String(one), `${one}×`]));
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
      button("‹", () => stepClock(store, -1), { "aria-label": "Step back" }),
      button("›", () => stepClock(store, 1), { "aria-label": "Step forward" }),
    ),
    el("div", { class: "cpl-scrubber" }, ...bests, scrubber),
    reading,
    ...(config.lesson ? [] : [makeBestButton(store), speed, loop.element, ...presentButtons()]),
  );
  const speedChanged = changeDetector();
  return {
    element,
    draw() {
      const { state } = store;
      setText(play, state.playing ? "Pause" : "Play");
      setText(reading, `epoch ${epochText(ticks[frameAt(ticks, state.epoch).low])} of ${epochText(store.lastEpoch)}`);
      scrubber.valueAsNumber = state.epoch;
      if (speedChanged(state.speed)) speed.value = String(state.speed);
      loop.draw();
    },
  };
}
