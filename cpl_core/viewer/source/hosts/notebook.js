// The player as an anywidget. cpl_core/notebook.py is the other side.
import { mount } from "../player/mount.js";
import { download, gunzip, plotlyLoaded } from "./browser.js";

/** Plotly travels packed, and runs once a page. @param {any} model */
async function loadPlotly(model) {
  const page = /** @type {any} */ (window);
  page.cplPlotlyAsked ??= gunzip(new Blob([model.get("_plotly")])).then((code) => {
    const address = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
    return import(address);
  });
  return plotlyLoaded();
}

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el: element }) {
  const scene = () => {
    const { buffer, byteOffset, byteLength } = model.get("_scene");
    return new Uint8Array(buffer, byteOffset, byteLength);
  };
  const resize = () => element.style.setProperty("--cpl-height", `${model.get("height")}px`);
  element.classList.add("cpl-notebook");
  // JupyterLab's own mark for an element whose keys are not its shortcuts.
  element.dataset.lmSuppressShortcuts = "true";
  resize();
  const explain = (/** @type {number} */ run, /** @type {number} */ row) => model.send({ run, row });
  const host = { explain, state: model.get("state"), save: download, plotly: () => loadPlotly(model), embedded: true };
  const player = mount(element, scene(), host);
  let sent = "";
  player.onStateChange((state) => {
    model.set("state", (sent = state));
    model.save_changes();
  });
  const followers = {
    "change:_scene": () => player.update({ scene: scene() }),
    "change:height": resize,
    "change:state": () => sent === model.get("state") || player.update({ state: model.get("state") }),
  };
  for (const [name, follow] of Object.entries(followers)) model.on(name, follow);
  // Notebooks change their theme by an attribute of the body.
  const themes = new MutationObserver(() => player.update());
  themes.observe(document.body, { attributes: true });
  return () => {
    for (const [name, follow] of Object.entries(followers)) model.off(name, follow);
    themes.disconnect();
    player.destroy();
  };
}

export default { render };
