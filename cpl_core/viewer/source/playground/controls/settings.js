// The data and the network, which both methods share.
import { button, el, setAttribute } from "../../common/dom.js";
import { css } from "../../common/theme.js";
import { isFree } from "../challenges.js";
import { SHAPES } from "../data/shapes.js";
import { DATA_TITLES, MOST_PAINTED } from "../setup.js";
import { ERASER, RING_TOOL } from "../views/input-plane.js";
import { evenly, fieldGroup, listField, sliderField, still, tickField } from "./fields.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" @import {Setup} from "../setup.js" */

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {Playground} ground @returns {Part} */
function makeBrushes(ground) {
  const tool = (
    /** @type {string} */ text,
    /** @type {number} */ brush,
    /** @type {Record<string, string>} */ look = {},
  ) => ({ brush, element: button(text, () => ((ground.brush = brush), ground.change({})), look) });
  const tools = [
    ...ground.palette.map((rgb, k) =>
      tool(String(k), k, { "aria-label": `Paint grade ${k}`, style: `border-bottom: 4px solid ${css(rgb)}` }),
    ),
    tool("Erase", ERASER),
    tool("Ring", RING_TOOL, { title: "Move the ringed sample" }),
  ];
  const note = el("p", { class: "cpl-faint" });
  return {
    element: el(
      "div",
      { class: "cpl-brushes" },
      ...tools.map((own) => own.element),
      button("Clear", () => ground.change({ painted: [] })),
      note,
    ),
    draw() {
      for (const { brush, element } of tools) setAttribute(element, "aria-pressed", brush === ground.brush);
      const count = ground.setup.painted.length;
      note.textContent = count
        ? `${count} of at most ${MOST_PAINTED} points. Every fourth is held out.`
        : "Pick a grade, and drag on an input plane.";
    },
  };
}

/** @param {Playground} ground @returns {Part} */
function makeKey({ session, palette }) {
  const items = session.data.classes.map((name, k) =>
    el(
      "li",
      { title: name },
      el("i", { style: `background: ${css(palette[k])}` }),
      name === String(k) ? name : `${k} · ${name}`,
    ),
  );
  return still(el("ul", { class: "cpl-grades", "aria-label": "Grades" }, ...items));
}

/** @param {Playground} ground @returns {Part} */
export function makeSettings(ground) {
  /** @template {keyof Setup} Name @param {Name} name */
  const bound = (name) => ({
    get: () => ground.setup[name],
    set: (/** @type {Setup[Name]} */ value) => ground.change({ [name]: value }),
    isFree: () => isFree(ground.setup, name),
  });
  const asText = (/** @type {"hidden" | "label"} */ name) => ({
    ...bound(name),
    get: () =>
      String(
        name === "label"
          ? ground.session.probeLabel
          : ground.setup.hidden < ground.session.K
            ? ground.setup.hidden
            : -1,
      ),
    set: (/** @type {string} */ text) => bound(name).set(Number(text)),
  });
  const shape = listField("Data", DATA_TITLES, bound("data"));
  const grades = sliderField("Grades", evenly(2, 12), {
    ...bound("K"),
    set(K) {
      ground.change({ K });
      if (ground.setup.data === "file" && ground.setup.network) ground.file.pick({});
    },
  });
  const generated = [
    sliderField("Noise", evenly(0, 0.5, 0.02), bound("noise")),
    sliderField("Samples", [8, 12, 16, 24, 32, 50, 100, 200, 400, 800], bound("samples")),
  ];
  const wrong = sliderField("Wrong labels", evenly(0, 0.6, 0.05), bound("wrong"), percent);
  const network = tickField("Network", bound("network"));
  network.element.title = "Turn it off to drag one sample among the proxies";
  const sizes = [
    sliderField("Width", [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64], bound("width")),
    sliderField("Learning rate", [0.0003, 0.001, 0.002, 0.003, 0.005, 0.01, 0.03, 0.1], bound("rate")),
  ];
  const seedBox = el("input", { type: "number", min: "0", max: "9999", "aria-label": "Seed" });
  seedBox.oninput = () => seedBox.value && seedBox.checkValidity() && ground.change({ seed: seedBox.valueAsNumber });
  const seed = {
    element: el("div", { class: "cpl-field" }, el("span", {}, "Seed"), seedBox),
    draw: () =>
      void Object.assign(
        seedBox,
        { disabled: !bound("seed").isFree() },
        seedBox.matches(":focus") ? {} : { value: ground.setup.seed },
      ),
  };
  const arrangement = () => String([ground.setup.data, ground.setup.network, ground.session.K, ground.file.version]);
  return fieldGroup(
    "cpl-settings cpl-control",
    arrangement,
    () => ground.setup,
    () => {
      const { data, network: isOn } = ground.setup;
      const classes = ground.session.data.classes.map((name, k) => /** @type {[string, string]} */ ([String(k), name]));
      if (!isOn) {
        const help = el(
          "p",
          {},
          "Drag the sample f or any proxy. Arrows show the pull on each, and stripes where P has several peaks.",
        );
        return [
          network,
          still(help),
          ...(data === "file" ? [] : [grades]),
          listField("Grade of f", classes, asText("label")),
          seed,
        ];
      }
      return [
        shape,
        ...(data === "file" ? ground.file.controls() : []),
        ...(data === "file" && !ground.file.isCut ? [] : [grades]),
        data === "paint" ? makeBrushes(ground) : makeKey(ground),
        ...(Object.hasOwn(SHAPES, data) ? generated : []),
        wrong,
        listField("Hidden grade", [["-1", "none"], ...classes], asText("hidden")),
        network,
        ...sizes,
        seed,
      ];
    },
  );
}
