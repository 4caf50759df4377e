// Train, Step and Reset; the challenges; and the way to Python.
import { button, div, dropdown, el, note, presentButtons } from "../../common/dom.js";
import { CHALLENGES } from "../challenges.js";
import { forPython, pythonObstacle } from "../python.js";

/** @import {Playground} from "../playground.js" */

const SPEEDS = { 10: "Slow", 60: "Normal", 240: "Fast", 2000: "Full speed" };
const STEP_HELP = "One step, with arrows for how the ringed sample pulls on itself and on each proxy";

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
    div("cpl-bar", ...savers, div("cpl-spacer"), close),
    code ? el("pre", { tabindex: 0 }, code) : note("Once you pin a proxy, you also get that layout as a Python class."),
  ];
}

/** @param {Playground} ground */
function openPython(ground) {
  const close = button("Close", () => dialog.close());
  const dialog = el("dialog", { "aria-label": "Take to Python" }, ...pythonParts(ground, close));
  dialog.onclose = () => dialog.remove();
  ground.root.appendChild(dialog).showModal();
}

/** @param {Playground} ground */
export function makeBar(ground) {
  const [action, disabled] = [() => (ground.running ? "Pause" : "Train"), () => !ground.session.canTrain];
  const train = button(action, () => ground.toggle(), { class: "cpl-play", disabled });
  const count = el("output", { class: "cpl-epoch", "aria-live": "off" }, () => `step ${ground.session.steps}`);
  if (ground.figure) return div("cpl-bar cpl-ground-bar", train, count);
  // An address can ask for any speed.
  const otherSpeed = () => (ground.setup.speed in SPEEDS ? "" : `${ground.setup.speed} a second`);
  const speed = { value: () => (otherSpeed() ? "" : ground.setup.speed) };
  const challenges = [["", "No challenge"], ...Object.entries(CHALLENGES).map(([name, { title }]) => [name, title])];
  const hasNoData = () => !ground.session.data.training.length;
  return div(
    "cpl-bar cpl-ground-bar",
    train,
    button("Step", () => ground.stepOnce(), { title: STEP_HELP, disabled }),
    button("Reset", () => ground.reset()),
    dropdown("Speed", SPEEDS, (value) => ground.change({ speed: Number(value) }), speed, otherSpeed),
    count,
    div("cpl-spacer"),
    dropdown("Challenge", challenges, (name) => ground.takeChallenge(name), { value: () => ground.setup.challenge }),
    button("Take to Python", () => openPython(ground), { class: "cpl-control", disabled: hasNoData }),
    ...presentButtons(ground.host.present),
  );
}
