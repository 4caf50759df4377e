// A challenge's task, its Check button, and the verdict with a link for the teacher.
import { button, div, el, rebuilt } from "../../common/dom.js";
import { CHECKED_STEPS } from "../challenges.js";
import { setupText } from "../setup.js";

/** @import {Playground} from "../playground.js" @import {Challenge} from "../challenges.js" */

const HOW = `Check trains your set-up afresh for ${CHECKED_STEPS.toLocaleString("en")} steps, and judges the held-out samples.`;

/** @param {Playground} ground @param {[string, boolean][]} verdict */
function verdictOf({ setup, host }, verdict) {
  const passed = verdict.every(([, holds]) => holds);
  const value = host.link?.(setupText(setup)) ?? setupText(setup);
  const link = el("input", { type: "text", readonly: "", "aria-label": "Link to this result", value });
  link.onfocus = () => link.select();
  return [
    el("strong", { "data-testid": "cpl-verdict", "data-passed": String(passed) }, passed ? "Passed" : "Not yet"),
    ...verdict.map(([text, holds]) => el("span", {}, `${holds ? "✓" : "✗"} ${text}`)),
    el("label", {}, "For your teacher: ", link),
  ];
}

/** @param {Playground} ground @param {Challenge} challenge */
export function makeChallenge(ground, { title, task }) {
  const check = button("Check", () => ground.check(), { class: "cpl-ask" });
  const make = () => {
    const { verdict, refusedFile } = ground;
    const refusal = `This challenge has its own data. To use ${refusedFile}, choose “No challenge” and drop it again.`;
    const words = verdict ? verdictOf(ground, verdict) : [el("span", { class: "cpl-faint" }, HOW)];
    return [...words, refusedFile && el("span", { role: "alert" }, refusal)];
  };
  const result = rebuilt(
    el("div", { class: "cpl-bar", role: "status" }),
    () => [ground.verdict, ground.refusedFile],
    make,
  );
  return div("cpl-challenge", el("p", {}, el("strong", {}, `${title}. `), task), check, result);
}
