// Train, Step and Reset; the challenges; and the way to Python.
import { button, dropdown, el, presentButtons, setText } from "../../common/dom.js";
import { CHALLENGES } from "../challenges.js";
import { forPython, pythonObstacle } from "../python.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" */

const SPEEDS = { 10: "Slow", 60: "Normal", 240: "Fast", 2000: "Full speed" };

/** @param {Playground} ground @param {Node} close */
function pythonParts({ session, host }, close) {
  const obstacle = pythonObstacle(session);
  if (obstacle) return [el("p", { role: "alert" }, obstacle), close];
  const { files, code, commands } = forPython(session);
  const savers = Object.entries(files).map(([name, text]) =>
    button(`Save ${name}`, () => host.save(name, new Blob([text], { type: "text/plain" }))),
  );
  const [saved, run] = [code ? "both files in one folder" : "the data", commands.length > 1 ? "both commands" : "this"];
  return [
    el("p", {}, `Save ${saved}, and run ${run} in the same place:`),
    el("pre", { class: "cpl-command", tabindex: "0", "data-testid": "cpl-command" }, commands.join("\n\n")),
    el("div", { class: "cpl-bar" }, ...savers, el("span", { class: "cpl-spacer" }), close),
    code
      ? el("pre", { tabindex: "0" }, code)
      : el("p", { class: "cpl-faint" }, "Once you pin a proxy, you also get that layout as a Python class."),
  ];
}

/** @param {Playground} ground */
function openPython(ground) {
  const dialog = el("dialog", { "aria-label": "Take to Python" });
  dialog.append(
    ...pythonParts(
      ground,
      button("Close", () => dialog.close()),
    ),
  );
  dialog.onclose = () => dialog.remove();
  ground.root.append(dialog);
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
  // An address can ask for any speed.
  const otherSpeed = speed.appendChild(el("option", { value: "", hidden: true, disabled: true }));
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
      const listed = Object.hasOwn(SPEEDS, setup.speed) ? String(setup.speed) : "";
      setText(otherSpeed, listed ? "" : `${setup.speed} a second`);
      if (speed.value !== listed) speed.value = listed;
      if (challenge.value !== setup.challenge) challenge.value = setup.challenge;
    },
  };
}
