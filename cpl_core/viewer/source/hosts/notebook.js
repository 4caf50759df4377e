// The player as an anywidget. cpl_core/integrations/notebook.py is the other side.
import { Player } from "../player/player.js";
import { download, followModel, gunzip, plotlyLoaded } from "./browser.js";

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
  const [restyle, own] = [() => player.restyle(), { "change:_scene": () => player.showScene(scene()) }];
  const { onState, end } = followModel(element, model, restyle, (state) => (player.state = state), own);
  const explain = (/** @type {number} */ run, /** @type {number} */ row) => model.send({ run, row });
  const plotly = () => loadPlotly(model);
  const host = { explain, plotly, state: model.get("state"), onState, save: download, embedded: true };
  const player = new Player(element, scene(), host);
  return () => (end(), player.destroy());
}

export default { render };
