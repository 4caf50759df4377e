// The player as an anywidget. cpl_core/integrations/notebook.py is the other side.
import { mount } from "../player/mount.js";
import { download, dressAsWidget } from "./browser.js";

/** @param {{model: any, el: HTMLElement}} view */
function render({ model, el: element }) {
  const scene = () => {
    const { buffer, byteOffset, byteLength } = model.get("_scene");
    return new Uint8Array(buffer, byteOffset, byteLength);
  };
  let sent = "";
  const undress = dressAsWidget(element, model, () => player.update(), {
    "change:_scene": () => player.update({ scene: scene() }),
    "change:state": () => sent === model.get("state") || player.update({ state: model.get("state") }),
  });
  const explain = (/** @type {number} */ run, /** @type {number} */ row) => model.send({ run, row });
  const host = { explain, state: model.get("state"), save: download, embedded: true };
  const player = mount(element, scene(), host);
  player.onStateChange((state) => {
    model.set("state", (sent = state));
    model.save_changes();
  });
  return () => {
    undress();
    player.destroy();
  };
}

export default { render };
