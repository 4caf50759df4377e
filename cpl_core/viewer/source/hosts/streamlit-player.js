// The player inside Streamlit, which calls this again at every change of data or theme.
import { el } from "../common/dom.js";
import { Player } from "../player/player.js";
import { readHeader } from "../player/scene.js";
import { plotlyLoaded } from "./browser.js";
import { addressState, giveWindow, WINDOW_HOST, writeAddress } from "./window.js";

/**
 * @typedef {object} Kept
 * @property {HTMLElement} element
 * @property {Player} player
 * @property {string} header It holds checksums of the arrays, so an equal header is an equal scene.
 * @property {import("../player/scene.js").Config} config
 * @property {AbortController} listeners
 */

const MOST_KEPT = 6;
/** @type {any} */
const shared = window;
const linkedRuns = () => new URLSearchParams(location.search).getAll("run");
// On the window, because Streamlit may load this module anew. `returned` is the state that Back or Forward led to.
/** @type {{kept: Map<string, Kept>, returned?: string, tell?: (name: string, value: unknown) => void}} */
const page = (shared.cplPlayers ??= watchPage());

function watchPage() {
  window.addEventListener("popstate", () => {
    page.returned = addressState();
    for (const entry of page.kept.values()) if (entry.element.isConnected) takeReturned(entry);
  });
  document.addEventListener("keydown", playAfterEscape(), { capture: true });
  return { kept: new Map() };
}

/** Escape leaves the focus on what opened the menu, where Space would open it again. */
function playAfterEscape() {
  let lastKey = "";
  return (/** @type {KeyboardEvent} */ event) => {
    const shown = [...page.kept.values()].find((entry) => entry.element.isConnected && !entry.config.still);
    const opener = event.target instanceof HTMLElement && event.target.closest("[aria-expanded=false]") && event.target;
    if (shown && opener && lastKey === "Escape" && event.key === " ") {
      event.preventDefault();
      event.stopPropagation();
      opener.blur();
      shown.player.store.togglePlay();
    }
    lastKey = event.key;
  };
}

/** Streamlit changes the address before it sends the scene, and meanwhile neither belongs to the other. @param {Kept} entry */
function ownsAddress({ config: { link } }) {
  return Array.isArray(link) && (!linkedRuns().length || JSON.stringify(linkedRuns()) === JSON.stringify(link));
}

/** @param {Kept} entry */
function takeReturned(entry) {
  if (page.returned === undefined || !ownsAddress(entry)) return;
  entry.player.state = page.returned;
  page.returned = undefined;
}

/** An address that names no runs gets them, so that it opens these ones later too. @param {Kept} entry */
function keepAddress(entry) {
  if (!entry.element.isConnected || !ownsAddress(entry)) return;
  const query = new URLSearchParams(location.search);
  if (!query.has("run")) for (const name of entry.config.link ?? []) query.append("run", name);
  writeAddress(entry.player.state, linkedRuns().length ? location.search : `?${query}`);
}

/** @param {string} key */
function forget(key) {
  page.kept.get(key)?.listeners.abort();
  page.kept.get(key)?.player.destroy();
  page.kept.delete(key);
}

/** @param {{data: Uint8Array, parentElement: HTMLElement, setTriggerValue: (name: string, value: unknown) => void}} component */
export default function mountPlayer({ data, parentElement, setTriggerValue }) {
  page.tell = setTriggerValue;
  const { header, described } = readHeader(data);
  const { config } = described;
  // A player with few controls starts afresh at each visit.
  if (config.lesson && !page.kept.get(config.key)?.element.isConnected) forget(config.key);
  const earlier = page.kept.get(config.key);
  const element = earlier?.element ?? el("div", { class: "cpl-streamlit" });
  if (element.parentNode !== parentElement) {
    parentElement.querySelector(".cpl-streamlit")?.remove();
    parentElement.append(element);
  }
  const explain = (/** @type {number} */ run, /** @type {number} */ row) => page.tell?.("explain", { run, row });
  const computeUmap = () => page.tell?.("umap", true);
  const [state, onState] = [config.link ? addressState() : "", () => keepAddress(entry)];
  const host = { ...WINDOW_HOST, explain, computeUmap, plotly: plotlyLoaded, state, onState };
  const player = earlier?.player ?? new Player(element, data, host);
  /** @type {Kept} */
  const entry = earlier ?? { element, header, config, player, listeners: new AbortController() };
  const otherRuns = String(entry.config.link) !== String(config.link);
  if (entry.header !== header) player.showScene(data);
  entry.listeners.abort();
  Object.assign(entry, { header, config, listeners: new AbortController() });
  page.kept.delete(config.key);
  page.kept.set(config.key, entry);
  for (const key of [...page.kept.keys()].slice(0, -MOST_KEPT)) forget(key);
  giveWindow(element, entry.player, entry.listeners.signal);
  takeReturned(entry);
  keepAddress(entry);
  // The list that chose these runs, once it has closed, would keep Space and the arrows to itself.
  const chooser = document.activeElement;
  if (otherRuns && chooser instanceof HTMLElement && chooser.matches("[role=combobox][aria-expanded=false]"))
    chooser.blur();
}
