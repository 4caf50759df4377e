// The lesson's bar, and the keys that a clicker sends.
import { button, el, isTyping, presentButtons, setAttribute } from "../common/dom.js";

/** @type {Record<string, number | undefined>} */
const STEP_KEYS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

/** Steps count from 1. @param {string[]} titles @param {(step: number) => void} onMove @param {(on: boolean) => void} present */
export function makeLessonBar(titles, onMove, present) {
  let shown = 1;
  const go = (/** @type {number} */ target) => {
    if (target < 1 || target > titles.length || target === shown) return;
    // At once, so that quick presses add up before the step has loaded.
    show(target);
    onMove(target);
  };
  const steps = titles.map((title, place) => button(String(place + 1), () => go(place + 1), { title }));
  const [back, next] = [button("Back", () => go(shown - 1)), button("Next", () => go(shown + 1))];
  const element = el(
    "nav",
    { class: "cpl cpl-bar cpl-lesson-bar", "aria-label": "Lesson steps" },
    el("div", { class: "cpl-bar cpl-control" }, back, el("div", { class: "cpl-joined" }, ...steps), next),
    el("span", { class: "cpl-faint cpl-control" }, "Arrow keys or a clicker move on. Space plays."),
    el("span", { class: "cpl-spacer" }),
    ...presentButtons(present),
  );
  /** @param {number} step */
  function show(step) {
    shown = step;
    steps.forEach((button, place) => setAttribute(button, "aria-pressed", place + 1 === step));
    [back.disabled, next.disabled] = [step === 1, step === titles.length];
  }
  /** @param {KeyboardEvent} event */
  function pressKey(event) {
    const direction = STEP_KEYS[event.key];
    const movesSlider =
      event.key.startsWith("Arrow") && event.target instanceof Element && event.target.matches("[type=range]");
    if (!direction || !element.isConnected || isTyping(event) || movesSlider) return;
    event.preventDefault();
    go(shown + direction);
  }
  return { element, show, pressKey };
}
