// The playground inside Streamlit. It is kept on the window, so that it is as it was left at the next visit.
import { showPlayground, windowPlayground } from "./teaching.js";

/** @param {{data: {palettes: Record<number, number[][]>, start: string}, parentElement: HTMLElement}} component */
export default function mountPlayground({ data, parentElement }) {
  const page = /** @type {any} */ (window);
  /** @type {{ground: import("../playground/playground.js").Playground, listeners?: AbortController}} */
  const kept = (page.cplPlayground ??= { ground: windowPlayground(parentElement, data.palettes) });
  if (kept.listeners && kept.ground.frame.parentNode === parentElement) return kept.ground.restyle();
  parentElement.append(kept.ground.frame);
  kept.listeners?.abort();
  kept.listeners = new AbortController();
  showPlayground(kept.ground, data.start, kept.listeners.signal);
}
