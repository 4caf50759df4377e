// What every host in a browser does alike.
import { el } from "../common/dom.js";
import { fromBase64 } from "../common/text.js";

/** @param {string} name @param {Blob} file */
export function download(name, file) {
  const href = URL.createObjectURL(file);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Resolves once plotly.js has run, however the host brings it in. @returns {Promise<any>} */
export function plotlyLoaded() {
  const page = /** @type {any} */ (window);
  return new Promise((resolve) => {
    if (page.cplPlotly) resolve(page.cplPlotly());
    else window.addEventListener("cpl-plotly", () => resolve(page.cplPlotly()), { once: true });
  });
}

/** @param {Blob} file */
export async function gunzip(file) {
  return new Uint8Array(await new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}

/** @param {string} text Gzipped bytes, in base 64. */
export const unpack = (text) => gunzip(new Blob([fromBase64(text)]));

/**
 * Gives a widget its notebook's theme, and keeps its height and its state as its model's. Returns what sends the state, and what ends all that.
 * @param {HTMLElement} element @param {any} model @param {() => void} restyle @param {(state: string) => void} takeState
 * @param {Record<string, () => unknown>} [own] What else follows the model, by its events.
 */
export function followModel(element, model, restyle, takeState, own) {
  const resize = () => element.style.setProperty("--cpl-height", `${model.get("height")}px`);
  element.classList.add("cpl-notebook");
  // JupyterLab's own mark for an element whose keys are not its shortcuts.
  element.dataset.lmSuppressShortcuts = "true";
  resize();
  let sent = "";
  const receive = () => sent === model.get("state") || takeState((sent = model.get("state")));
  const followers = Object.entries({ ...own, "change:height": resize, "change:state": receive });
  for (const [name, follow] of followers) model.on(name, follow);
  // Notebooks change their theme by an attribute of the body.
  const themes = new MutationObserver(restyle);
  themes.observe(document.body, { attributes: true });
  return {
    onState(/** @type {string} */ state) {
      model.set("state", (sent = state));
      model.save_changes();
    },
    end() {
      for (const [name, follow] of followers) model.off(name, follow);
      themes.disconnect();
    },
  };
}
