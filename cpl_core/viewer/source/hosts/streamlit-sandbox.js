// The sandbox inside Streamlit. It is kept on the window, so that it is as it was left at the next visit.
import { Sandbox } from "../sandbox/sandbox.js";
import { fillWindow, present } from "./window.js";

/** @type {any} */
const shared = window;

/** @param {{data: Record<number, number[][]>, parentElement: HTMLElement}} component */
export default function mountSandbox({ data, parentElement }) {
  /** @type {{box: Sandbox, listeners?: AbortController}} */
  const kept = (shared.cplSandbox ??= { box: new Sandbox(data, present) });
  if (kept.box.root.parentNode !== parentElement) parentElement.append(kept.box.root);
  kept.listeners?.abort();
  kept.listeners = new AbortController();
  fillWindow(kept.box.root, () => kept.box.restyle(), kept.listeners.signal);
}
