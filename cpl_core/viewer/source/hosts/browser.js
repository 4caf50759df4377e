// What every host in a browser does alike.
import { el } from "../common/dom.js";

/** @param {string} name @param {Blob} file */
export function download(name, file) {
  const href = URL.createObjectURL(file);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Blob} file */
export async function gunzip(file) {
  return new Uint8Array(await new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}

/** @param {string} text Gzipped bytes, in base 64. */
export function unpack(text) {
  return gunzip(new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]));
}

/**
 * Gives a widget its notebook's theme and its model's height. Returns what ends that.
 * @param {HTMLElement} element @param {any} model @param {() => void} restyle @param {Record<string, () => unknown>} own By the model's events.
 */
export function dressAsWidget(element, model, restyle, own) {
  const resize = () => element.style.setProperty("--cpl-height", `${model.get("height")}px`);
  element.classList.add("cpl-notebook");
  // JupyterLab's own mark for an element whose keys are not its shortcuts.
  element.dataset.lmSuppressShortcuts = "true";
  resize();
  const followers = Object.entries({ ...own, "change:height": resize });
  for (const [name, follow] of followers) model.on(name, follow);
  // Notebooks change their theme by an attribute of the body.
  const themes = new MutationObserver(restyle);
  themes.observe(document.body, { attributes: true });
  return () => {
    for (const [name, follow] of followers) model.off(name, follow);
    themes.disconnect();
  };
}
