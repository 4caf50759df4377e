// The playground and the lesson in a host that has the whole window: the site, and the app.
import { Playground } from "../playground/playground.js";
import { setupText } from "../playground/setup.js";
import { addressState, fillWindow, WINDOW_HOST, writeAddress } from "./window.js";

/** @import {Lesson} from "../lesson/lesson.js" */

/** @param {HTMLElement} element @param {Record<number, number[][]>} palettes */
export function windowPlayground(element, palettes) {
  const link = (/** @type {string} */ setup) => `${location.href.split("#")[0]}#${setup}`;
  return new Playground(element, { ...WINDOW_HOST, palettes, link, onState: writeAddress }, "");
}

/**
 * Until `signal` ends, the playground has the window's room, its keys and its address.
 * An address with no set-up leaves it as it was, unless `start` says otherwise.
 * @param {Playground} ground @param {string} start @param {AbortSignal} signal
 */
export function showPlayground(ground, start, signal) {
  const take = (/** @type {string} */ text) => text === setupText(ground.setup) || ground.open(text);
  if (addressState() || start) take(addressState() || start);
  ground.report();
  fillWindow(ground.frame, ground.restyle, signal);
  window.addEventListener("hashchange", () => ground.root.isConnected && take(addressState()), { signal });
  document.addEventListener("keydown", (event) => ground.root.isConnected && ground.pressKey(event), { signal });
}

/** The step that this tab showed last. With a name, it is that one from now on. @param {string} [name] */
function lastStep(name) {
  try {
    if (name) sessionStorage.setItem("cpl-step", name);
    return sessionStorage.getItem("cpl-step");
  } catch {
    // A browser that is set to keep nothing throws.
    return null;
  }
}

/** An address that names no step leads to where the lesson was left. @param {Lesson} lesson @param {AbortSignal} signal */
export function showLesson(lesson, signal) {
  const open = () => {
    const asked = new URLSearchParams(location.search).get("step");
    lesson.open(asked ?? lastStep());
    lastStep(lesson.step.name);
    if (!asked) writeAddress("", `?step=${lesson.step.name}`);
  };
  // Back may lead to another page, whose address is not the lesson's to change.
  const follow = () => lesson.root.isConnected && new URLSearchParams(location.search).has("step") && open();
  fillWindow(lesson.root, () => lesson.restyle(), signal);
  open();
  window.addEventListener("popstate", follow, { signal });
  document.addEventListener("keydown", (event) => lesson.pressKey(event), { signal, capture: true });
}

/** Each step is an entry of the history. @param {string} name */
export function pushStep(name) {
  lastStep(name);
  history.pushState(history.state, "", `?step=${name}`);
}
