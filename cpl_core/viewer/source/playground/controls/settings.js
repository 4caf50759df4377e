// The data and the network, which both methods share.
import { button, div, dropdown, el, note, rebuilt, swatch } from "../../common/dom.js";
import { percent } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { isFree } from "../challenges.js";
import { SHAPES } from "../data/shapes.js";
import { DATA_TITLES, MOST_PAINTED } from "../setup.js";
import { ERASER, RING_TOOL } from "../views/input-plane.js";
import { evenly, field, listField, sliderField, tickField } from "./fields.js";

/** @import {Playground} from "../playground.js" @import {Setup} from "../setup.js" */

const DRAGGING_HELP =
  "Drag the sample f or any proxy. Arrows show the pull on each, and stripes where P has several peaks.";

/** @param {Playground} ground */
function brushes(ground) {
  /** @type {(text: string, brush: number, look?: Record<string, string>) => HTMLElement} */
  const tool = (text, brush, look) =>
    button(text, () => ((ground.brush = brush), ground.redraw()), {
      ...look,
      "aria-pressed": () => brush === ground.brush,
    });
  const paints = ground.palette.map((rgb, k) =>
    tool(String(k), k, { "aria-label": `Paint grade ${k}`, style: `border-bottom: 4px solid ${css(rgb)}` }),
  );
  const others = [tool("Erase", ERASER), tool("Ring", RING_TOOL, { title: "Move the ringed sample" })];
  const clear = button("Clear", () => ground.change({ painted: [] }));
  const words = () =>
    ground.setup.painted.length
      ? `${ground.setup.painted.length} of at most ${MOST_PAINTED} points. Every fourth is held out.`
      : "Pick a grade, and drag on an input plane.";
  return div("cpl-brushes", ...paints, ...others, clear, note(words));
}

/** @param {Playground} ground */
function gradeKey({ session, palette }) {
  const items = session.data.classes.map((name, k) =>
    el("li", { title: name }, swatch(css(palette[k])), name === String(k) ? name : `${k} · ${name}`),
  );
  return el("ul", { class: "cpl-grades", "aria-label": "Grades" }, ...items);
}

/** @param {Playground} ground */
export function makeSettings(ground) {
  /** @template {keyof Setup} Name @param {Name} name */
  const bound = (name) => ({
    get: () => ground.setup[name],
    set: (/** @type {Setup[Name]} */ value) => ground.change({ [name]: value }),
    disabled: () => !isFree(ground.setup, name),
  });
  /** Made anew with other data or grades. What stands outside stays, so that a drag of it goes on. @param {() => (Node | string)[]} make */
  const ofData = (make) =>
    rebuilt(div("cpl-group"), () => [ground.setup.data, String(ground.session.data.classes)], make);
  /** @param {() => unknown} isShown @param {HTMLElement[]} fields */
  const when = (isShown, ...fields) => el("div", { class: "cpl-group", hidden: () => !isShown() }, ...fields);
  const isFile = () => ground.setup.data === "file";
  const setGrades = (/** @type {number} */ K) => {
    ground.change({ K });
    if (isFile() && ground.setup.network) ground.file.pick({});
  };
  const grades = sliderField("Grades", evenly(2, 12), { ...bound("K"), set: setGrades });
  const network = tickField("Network", bound("network"), "Turn it off to drag one sample among the proxies");
  const { get: value, disabled } = bound("seed");
  const seed = el("input", { type: "number", min: 0, max: 9999, "aria-label": "Seed", value, disabled });
  seed.oninput = () => seed.value && seed.checkValidity() && ground.change({ seed: seed.valueAsNumber });
  if (!ground.setup.network) {
    const label = { ...bound("label"), get: () => ground.session.probeLabel };
    const list = ofData(() => [listField("Grade of f", ground.session.data.classes, label)]);
    const count = when(() => !isFile(), grades);
    return div("cpl-settings cpl-control", network, el("p", {}, DRAGGING_HELP), count, list, field("Seed", seed));
  }
  const data = bound("data");
  const hidden = { ...bound("hidden"), get: () => (ground.setup.hidden < ground.session.K ? ground.setup.hidden : -1) };
  return div(
    "cpl-settings cpl-control",
    field("Data", dropdown("Data", DATA_TITLES, data.set, { value: data.get, disabled: data.disabled })),
    when(isFile, ...ground.file.controls()),
    when(() => !isFile() || ground.file.isCut, grades),
    ofData(() => [data.get() === "paint" ? brushes(ground) : gradeKey(ground)]),
    when(
      () => Object.hasOwn(SHAPES, data.get()),
      sliderField("Noise", evenly(0, 0.5, 0.02), bound("noise")),
      sliderField("Samples", [8, 12, 16, 24, 32, 50, 100, 200, 400, 800], bound("samples")),
    ),
    sliderField("Wrong labels", evenly(0, 0.6, 0.05), bound("wrong"), percent),
    ofData(() => [listField("Hidden grade", ["none", ...ground.session.data.classes], hidden, -1)]),
    network,
    sliderField("Width", [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64], bound("width")),
    sliderField("Learning rate", [0.0003, 0.001, 0.002, 0.003, 0.005, 0.01, 0.03, 0.1], bound("rate")),
    field("Seed", seed),
  );
}
