// For a host that has the whole window: its height, its keys, its address and the full screen.
import { pressKey } from "../player/controls/keys.js";
import { download } from "./browser.js";

/** @param {boolean} on */
function present(on) {
  const page = document.documentElement;
  page.classList.toggle("cpl-presenting", on);
  page.onfullscreenchange = () => document.fullscreenElement || present(false);
  // A browser may refuse the full screen. The large type holds all the same.
  if (on) page.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
  window.dispatchEvent(new Event("resize"));
}

export const WINDOW_HOST = { save: download, present };

/**
 * Lets `element` reach down to the window's lower edge, and calls `onChange` when its room or theme may have changed.
 * @param {HTMLElement} element @param {() => void} onChange @param {AbortSignal} signal
 */
export function fillWindow(element, onChange, signal) {
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  const above = /** @type {HTMLElement[]} */ ([]);
  for (let parent = element.parentElement; parent; parent = parent.parentElement) above.push(parent);
  function fit() {
    const top = element.getBoundingClientRect().top + above.reduce((sum, parent) => sum + parent.scrollTop, 0);
    element.style.setProperty("--cpl-height", `${Math.floor(window.innerHeight - top - 10)}px`);
    onChange();
  }
  for (const parent of above) observer.observe(parent);
  signal.addEventListener("abort", () => observer.disconnect());
  window.addEventListener("resize", fit, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", fit, { signal });
  fit();
}

/** The player gets the window's room, and the keys that nothing else has a use for. @param {HTMLElement} element @param {import("../player/player.js").Player} player @param {AbortSignal} signal */
export function giveWindow(element, player, signal) {
  fillWindow(element, player.restyle, signal);
  const forward = (/** @type {KeyboardEvent} */ event) => {
    // That Escape closes a menu.
    if (event.key === "Escape" && event.target instanceof Element && event.target.closest("[aria-expanded]")) return;
    if (element.isConnected && !event.composedPath().includes(element)) pressKey(player.store, event);
  };
  document.addEventListener("keydown", forward, { signal });
}

export const addressState = () => location.hash.slice(1);

/** In the present entry of the history. @param {string} state @param {string} [query] */
export function writeAddress(state, query = location.search) {
  const address = location.href.split(/[?#]/)[0] + query + (state && `#${state}`);
  if (address !== location.href) history.replaceState(history.state, "", address);
}
