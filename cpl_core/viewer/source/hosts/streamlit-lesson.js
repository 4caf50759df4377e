// The lesson inside Streamlit. It gets all its steps at once, so no press of a clicker waits for the server.
import { Lesson } from "../lesson/lesson.js";
import { unpack } from "./browser.js";
import { pushStep, showLesson } from "./teaching.js";
import { WINDOW_HOST } from "./window.js";

/** @param {{data: {steps: import("../lesson/lesson.js").Step[], palettes: Record<number, number[][]>, scenes: Record<string, string>}, parentElement: HTMLElement}} component */
export default function mountLesson({ data: { steps, palettes, scenes }, parentElement }) {
  const page = /** @type {any} */ (window);
  /** @type {{lesson?: Lesson, listeners?: AbortController}} */
  const kept = (page.cplLesson ??= {});
  if (kept.lesson?.root.parentNode === parentElement) return kept.lesson.restyle();
  const scene = (/** @type {string} */ name) => unpack(scenes[name]);
  const playground = (/** @type {string} */ setup) => `playground#${setup}`;
  kept.lesson = new Lesson(steps, { ...WINDOW_HOST, palettes, scene, playground, onMove: pushStep });
  parentElement.append(kept.lesson.root);
  kept.listeners?.abort();
  kept.listeners = new AbortController();
  showLesson(kept.lesson, kept.listeners.signal);
}
