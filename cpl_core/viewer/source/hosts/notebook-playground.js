// The playground as an anywidget. cpl_core/integrations/notebook.py is the other side.
import { Playground } from "../playground/playground.js";
import { download, followModel } from "./browser.js";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el: element }) {
  const [restyle, open] = [() => ground.restyle(), (/** @type {string} */ setup) => ground.open(setup)];
  const { onState, end } = followModel(element, model, restyle, open);
  const host = { palettes: model.get("_palettes"), save: download, onState };
  const ground = new Playground(element, host, model.get("state"));
  return end;
}

export default { render };
