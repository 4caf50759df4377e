// Train, Step and Reset; the challenges; and the way to Python.
import { button, dropdown, el, presentButtons, setText } from "../../common/dom.js";
import { CHALLENGES } from "../challenges.js";
import { command, DATA_FILE, dataFile, LAYOUT_FILE, layoutFile } from "../python.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" */

const SPEEDS = { 10: "Slow", 60: "Normal", 240: "Fast", 2000: "Full speed" };

/** @param {Playground} ground */
function openPython({ session, host, root }) {
  const [code, data] = [layoutFile(session), dataFile(session)];
  const saving = (/** @type {string} */ name, /** @type {string} */ text) =>
    button(`Save ${name}`, () => host.save(name, new Blob([text], { type: "text/plain" })));
  const dialog = el(
    "dialog",
    { "aria-label": "Take to Python" },
    el("p", {}, "Save both files in one folder, and run this there:"),
    el("pre", { class: "cpl-command", tabindex: "0", "data-testid": "cpl-command" }, command(session)),
    el(
      "div",
      { class: "cpl-bar" },
      saving(DATA_FILE, data),
      saving(LAYOUT_FILE, code),
      el("span", { class: "cpl-spacer" }),
      button("Close", () => dialog.close()),
    ),
    el("pre", { tabindex: "0" }, code),
  );
  dialog.onclose = () => dialog.remove();
  root.append(dialog);
  dialog.showModal();
}

/** @param {Playground} ground @returns {Part} */
export function makeBar(ground) {
  const train = button("Train", () => ground.toggle(), { class: "cpl-play" });
  const step = button("Step", () => ground.stepOnce(), {
    title: "One step, with arrows for how the ringed sample pulls on itself and on each proxy",
  });
  const count = el("output", { class: "cpl-epoch", "aria-live": "off" });
  const speed = dropdown("Speed", SPEEDS, (value) => ground.change({ speed: Number(value) }));
  const titles = Object.entries(CHALLENGES).map(([name, { title }]) => /** @type {[string, string]} */ ([name, title]));
  const challenge = dropdown("Challenge", [["", "No challenge"], ...titles], (name) => ground.takeChallenge(name));
  const python = button("Take to Python", () => openPython(ground), { class: "cpl-control" });
  const whole = [
    step,
    button("Reset", () => ground.reset()),
    speed,
    count,
    el("span", { class: "cpl-spacer" }),
    challenge,
    python,
    ...presentButtons(ground.host.present),
  ];
  return {
    element: el("div", { class: "cpl-bar cpl-ground-bar" }, train, ...(ground.figure ? [count] : whole)),
    draw() {
      const { session, setup } = ground;
      setText(train, ground.running ? "Pause" : "Train");
      setText(count, `step ${session.steps}`);
      train.disabled = step.disabled = !session.canTrain;
      python.disabled = !session.data.training.length;
      if (speed.value !== String(setup.speed) && Object.hasOwn(SPEEDS, setup.speed)) speed.value = String(setup.speed);
      if (challenge.value !== setup.challenge) challenge.value = setup.challenge;
    },
  };
}
