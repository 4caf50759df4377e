// The playground and the lesson in a host that has the whole window: the site, and the app.
import { Playground } from "../playground/playground.js";
import { setupText } from "../playground/setup.js";
import { addressState, fillWindow, WINDOW_HOST, writeAddress } from "./window.js";

/** @import {Lesson} from "../lesson/lesson.js" */

/** @param {HTMLElement} element @param {Record<number, number[][]>} palettes */
export function windowPlayground(element, palettes) {
  const link = (/** @type {string} */ setup) => `${location.href.split("#")[0]}#${setup}`;
  return new Playground(element, { ...WINDOW_HOST, palettes, link, onSetup: writeAddress }, "");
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
  fillWindow(ground.frame, () => ground.restyle(), signal);
  window.addEventListener("hashchange", () => ground.root.isConnected && take(addressState()), { signal });
  document.addEventListener("keydown", (event) => ground.root.isConnected && ground.pressKey(event), { signal });
}

/** @param {Lesson} lesson @param {AbortSignal} signal */
export function showLesson(lesson, signal) {
  const follow = () => lesson.root.isConnected && lesson.open(new URLSearchParams(location.search).get("step"));
  fillWindow(lesson.root, () => lesson.restyle(), signal);
  follow();
  window.addEventListener("popstate", follow, { signal });
  document.addEventListener("keydown", (event) => lesson.pressKey(event), { signal, capture: true });
}

/** Each step is an entry of the history. @param {string} name */
export function pushStep(name) {
  history.pushState(history.state, "", `?step=${name}`);
}
