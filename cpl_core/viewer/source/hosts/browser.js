// What every host in a browser does alike.
import { el } from "../common/dom.js";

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
    if (page.cplPlotly) resolve(page.cplPlotly);
    else window.addEventListener("cpl-plotly", () => resolve(page.cplPlotly), { once: true });
  });
}

/** @param {Blob} file */
export async function gunzip(file) {
  return new Uint8Array(await new Response(file.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
}
