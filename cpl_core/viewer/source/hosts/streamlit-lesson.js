// The lesson's bar inside Streamlit.
import { makeLessonBar } from "../lesson/bar.js";
import { present } from "./window.js";

// Streamlit can drop a press that arrives while it draws the last one.
const RESEND_DELAY = 2000;

/** @param {{data: {titles: string[], step: number}, parentElement: HTMLElement, setTriggerValue: (name: string, value: number) => void}} component */
export default function mountLessonBar({ data: { titles, step }, parentElement, setTriggerValue }) {
  const page = /** @type {any} */ (window);
  /** @type {{bar?: ReturnType<typeof makeLessonBar>, wanted: number, timer: number, send: (step: number) => void}} */
  const kept = (page.cplLesson ??= { wanted: 0, timer: 0 });
  const ask = (/** @type {number} */ target) => {
    clearTimeout(kept.timer);
    if (!kept.bar?.element.isConnected) return;
    kept.send((kept.wanted = target));
    kept.timer = setTimeout(() => ask(target), RESEND_DELAY);
  };
  kept.send = (target) => setTriggerValue("step", target);
  if (!kept.bar) {
    const bar = (kept.bar = makeLessonBar(titles, ask, present));
    document.addEventListener("keydown", bar.pressKey);
  }
  if (!kept.bar.element.isConnected || kept.wanted === step) {
    clearTimeout(kept.timer);
    kept.wanted = 0;
  }
  if (kept.bar.element.parentNode !== parentElement) parentElement.append(kept.bar.element);
  // An answer to an earlier press must not undo the later ones.
  kept.bar.show(kept.wanted || step);
}
