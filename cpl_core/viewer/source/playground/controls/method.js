// One panel's method, its constants and its layout.
import { dropdown, el } from "../../common/dom.js";
import { isFree } from "../challenges.js";
import { drawing, DRAWING_NAMES, rounded, sideOf } from "../setup.js";
import { METHODS } from "../training/methods.js";
import { evenly, fieldGroup, sliderField, still, tickField } from "./fields.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" @import {Side} from "../setup.js" */

/** @type {Record<string, [string, number[]]>} */
const CONSTANTS = {
  alpha: ["α", evenly(0, 12, 0.5)],
  tau: ["τ", [0.02, 0.05, 0.08, 0.11, 0.13, 0.2, 0.3, 0.5, 0.7, 1]],
  scale: ["s", evenly(1, 20)],
  sharpness: ["Sharpness", [0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4]],
};

/** What can be done to all proxies at once. @param {Playground} ground @param {number} place @returns {Part} */
function makeLayoutList(ground, place) {
  const proxies = () => ground.session.learners[place].head.proxies;
  /** @type {Record<string, () => Side["pins"]>} */
  const actions = {
    "Pin all": () => proxies().map((proxy) => proxy.map(rounded)),
    "Free all": () => proxies().map(() => null),
    ...Object.fromEntries(
      DRAWING_NAMES.map((name) => [`Pin on a ${name.toLowerCase()}`, () => drawing(name, ground.session.K)]),
    ),
    "Undo the drawing": () => [],
  };
  const list = dropdown(
    "Proxies",
    Object.keys(actions).map((name) => [name, name]),
    (name) => ground.changeSide(place, { pins: actions[name]() }),
  );
  const shown = el("option", { value: "", hidden: true, disabled: true });
  list.prepend(shown);
  return {
    element: list,
    draw() {
      const { pins } = ground.session.constantsOf(ground.setup[ground.session.sides[place]]);
      shown.text = pins.length ? `${pins.filter(Boolean).length} of ${pins.length} pinned` : "Proxies";
      list.value = "";
    },
  };
}

/** @param {Playground} ground @param {number} place @returns {Part} */
export function makeMethodControls(ground, place) {
  const side = () => ground.setup[ground.session.sides[place]];
  /** @template {keyof Side} Name @param {Name} name */
  const bound = (name) => ({
    get: () => side()[name],
    set: (/** @type {Side[Name]} */ value) => ground.changeSide(place, { [name]: value }),
    isFree: () => isFree(ground.setup, name),
  });
  const titles = Object.fromEntries(Object.entries(METHODS).map(([name, { title }]) => [name, title]));
  const list = dropdown("Method", titles, (method) => ground.changeSide(place, sideOf(method)));
  const chooser = {
    element: list,
    draw: () => void Object.assign(list, { value: side().method, disabled: !bound("method").isFree() }),
  };
  const dash = still(el("i", { class: place ? "cpl-dash cpl-second" : "cpl-dash" }));
  return fieldGroup(
    "cpl-bar cpl-constants",
    () => side().method,
    () => ground.setup,
    () => {
      const [{ title, constants, recipe }, { figure }] = [METHODS[side().method], ground];
      const fields = constants
        .filter((name) => figure?.controls?.includes(name) ?? true)
        .map((name) =>
          name === "throughQ"
            ? tickField("Gradient through Q", bound(name))
            : sliderField(...CONSTANTS[name], bound(/** @type {"tau"} */ (name))),
        );
      if (figure) return [still(el("strong", {}, figure.titles?.[place] ?? title)), ...fields];
      return [dash, chooser, ...(recipe && ground.canDraw ? [makeLayoutList(ground, place)] : []), ...fields];
    },
  );
}
