// One panel's method, its constants and its layout.
import { div, dropdown, el, rebuilt } from "../../common/dom.js";
import { isFree } from "../challenges.js";
import { drawing, DRAWING_NAMES, rounded, sideOf } from "../setup.js";
import { METHODS } from "../training/methods.js";
import { evenly, sliderField, tickField } from "./fields.js";

/** @import {Playground} from "../playground.js" @import {Side} from "../setup.js" */

/** @type {Record<string, [string, number[]]>} */
const CONSTANTS = {
  alpha: ["α", evenly(0, 12, 0.5)],
  tau: ["τ", [0.02, 0.05, 0.08, 0.11, 0.13, 0.2, 0.3, 0.5, 0.7, 1]],
  scale: ["s", evenly(1, 20)],
  sharpness: ["Sharpness", [0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4]],
};

/** What can be done to all proxies at once. @param {Playground} ground @param {number} place */
function layoutList(ground, place) {
  const proxies = () => ground.session.learners[place].head.proxies;
  /** @type {[string, () => Side["pins"]][]} */
  const actions = [
    ["Pin all", () => proxies().map((proxy) => proxy.map(rounded))],
    ["Free all", () => proxies().map(() => null)],
  ];
  for (const name of DRAWING_NAMES)
    actions.push([`Pin on a ${name.toLowerCase()}`, () => drawing(name, ground.session.K)]);
  actions.push(["Undo the drawing", () => []]);
  const act = (/** @type {string} */ at) => {
    ground.changeSide(place, { pins: actions[Number(at)][1]() });
    list.value = "";
  };
  const pinned = () => {
    const { pins } = ground.session.sideAt(place);
    return pins.length ? `${pins.filter(Boolean).length} of ${pins.length} pinned` : "Proxies";
  };
  const options = actions.map(([text], at) => [String(at), text]);
  const list = dropdown("Proxies", options, act, { value: "" }, pinned);
  return list;
}

/** @param {Playground} ground @param {number} place */
export function makeMethodControls(ground, place) {
  const [{ figure }, method] = [ground, () => ground.session.sideAt(place).method];
  /** @template {keyof Side} Name @param {Name} name */
  const bound = (name) => ({
    get: () => ground.session.sideAt(place)[name],
    set: (/** @type {Side[Name]} */ value) => ground.changeSide(place, { [name]: value }),
    disabled: () => !isFree(ground.setup, name),
  });
  const fieldOf = (/** @type {keyof Side} */ name) =>
    name === "throughQ"
      ? tickField("Gradient through Q", bound(name))
      : sliderField(...CONSTANTS[name], bound(/** @type {"tau"} */ (name)));
  const make = () => {
    const { constants, recipe } = METHODS[method()];
    const fields = constants.filter((name) => figure?.controls?.includes(name) ?? true).map(fieldOf);
    return [recipe && !figure && ground.canDraw ? layoutList(ground, place) : "", ...fields];
  };
  const own = rebuilt(div("cpl-group"), () => [method()], make);
  if (figure)
    return div("cpl-bar cpl-constants", el("strong", {}, figure.titles?.[place] ?? METHODS[method()].title), own);
  const titles = Object.entries(METHODS).map(([name, { title }]) => [name, title]);
  const look = { value: method, disabled: bound("method").disabled };
  const chooser = dropdown("Method", titles, (name) => ground.changeSide(place, sideOf(name)), look);
  return div("cpl-bar cpl-constants", el("i", { class: place ? "cpl-dash cpl-second" : "cpl-dash" }), chooser, own);
}
