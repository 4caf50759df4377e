// The lesson's bar, and the keys that a clicker sends.
import { button, el, isTyping } from "../common/dom.js";
import { presentButtons } from "../common/theme.js";

/** @type {Record<string, number | undefined>} */
const STEP_KEYS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

/** @param {{data: {titles: string[], step: number}, parentElement: HTMLElement, setTriggerValue: (name: string, value: number) => void}} component */
export default function mountLessonBar({ data: { titles, step }, parentElement, setTriggerValue }) {
  // Counted here, so that quick presses add up before the server has answered.
  let asked = step;
  const go = (/** @type {number} */ target) => {
    if (target >= 1 && target <= titles.length) setTriggerValue("step", (asked = target));
  };
  const steps = titles.map((title, place) =>
    button(String(place + 1), () => go(place + 1), { title, "aria-pressed": String(place + 1 === step) }),
  );
  const [back, next] = [button("Back", () => go(asked - 1)), button("Next", () => go(asked + 1))];
  [back.disabled, next.disabled] = [step === 1, step === titles.length];
  const bar = el(
    "nav",
    { class: "cpl cpl-bar", "aria-label": "Lesson steps" },
    el("div", { class: "cpl-bar cpl-control" }, back, el("div", { class: "cpl-joined" }, ...steps), next),
    el("span", { class: "cpl-faint cpl-control" }, "Arrow keys or a clicker move on. Space plays."),
    el("span", { class: "cpl-spacer" }),
    ...presentButtons(),
  );
  parentElement.querySelector("nav")?.remove();
  parentElement.append(bar);
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    const direction = STEP_KEYS[event.key];
    if (!bar.isConnected) document.removeEventListener("keydown", onKey);
    else if (direction && !isTyping(event)) {
      event.preventDefault();
      go(asked + direction);
    }
  };
  document.addEventListener("keydown", onKey);
}
