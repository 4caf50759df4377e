// The playground as an anywidget. cpl_core/integrations/notebook.py is the other side.
import { Playground } from "../playground/playground.js";
import { download, dressAsWidget } from "./browser.js";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el: element }) {
  let sent = "";
  const onSetup = (/** @type {string} */ setup) => {
    model.set("state", (sent = setup));
    model.save_changes();
  };
  const undress = dressAsWidget(element, model, () => ground.restyle(), {
    "change:state": () => sent === model.get("state") || ground.open((sent = model.get("state"))),
  });
  const ground = new Playground(
    element,
    { palettes: model.get("_palettes"), save: download, onSetup },
    model.get("state"),
  );
  return undress;
}

export default { render };
