// How the layouts are shown, and the buttons that find a sample.
import { button, changeDetector, dropdown, el, setAttribute, setText } from "../../common/dom.js";
import { FINDERS, findSample } from "../readings.js";
import { NEW_PART, PARTS } from "../scene.js";
import { COLOURINGS, VIEWS } from "../state.js";
import { makeSearch } from "./search.js";

/** @import {Part, Store} from "../store.js" */

const COLUMN = "column:";
const POINTER_HELP =
  "Click a sample or a proxy. Drag to lasso; in 3-D a drag rotates and Alt-drag lassoes. Scroll to zoom, " +
  "Shift-drag to pan, double-click to reset. Space plays, and the arrow keys step.";

/** @param {Store} store @param {"lock" | "regions" | "trails" | "loop"} name @param {string} text @param {string} title @returns {Part} */
export function makeToggle(store, name, text, title) {
  const element = button(text, () => store.change({ [name]: !store.state[name] }), { title, class: "cpl-control" });
  return { element, draw: () => setAttribute(element, "aria-pressed", store.state[name]) };
}

/** @param {Store} store @returns {Part} */
export function makeToolbar(store) {
  const { runs, sampleSets } = store.scene;
  const views = Object.entries(VIEWS).map(([view, text]) => ({
    view,
    element: button(text, () => store.change({ view, ...(view === "linear" ? {} : { depth: 1, unrolling: false }) })),
  }));
  const colourings = Object.entries(COLOURINGS).map(
    ([name, text]) => /** @type {[string, string]} */ ([name, `Colour: ${text}`]),
  );
  const colour = dropdown("Colour", colourings, (value) => {
    if (value.startsWith(COLUMN)) store.groupBy(value.slice(COLUMN.length));
    store.change({ colour: value.startsWith(COLUMN) ? "column" : value });
  });
  const columns = store.scene.columns.map(({ name }) => el("option", { value: COLUMN + name }, `Colour: ${name}`));
  if (columns.length) colour.append(el("optgroup", { label: "Columns" }, ...columns));
  const present = PARTS.filter((_, part) => part !== NEW_PART && sampleSets.some((set) => set.parts.includes(part)));
  const splits = { all: "All splits", ...Object.fromEntries(present.map((name) => [name, `Only ${name}`])) };
  const part = dropdown("Split", splits, (value) => store.change({ part: value }));
  const toggles = [
    makeToggle(store, "lock", "Lock axes", "Keep one scale for all epochs"),
    makeToggle(store, "trails", "Trails", "The paths of the proxies"),
    ...(runs.some((run) => run.dim <= 2 || run.arrays.layer_regions)
      ? [makeToggle(store, "regions", "Regions", "The decision regions")]
      : []),
  ];
  const outcome = el("span", { class: "cpl-faint", role: "status" }, "Find");
  const finders = Object.keys(FINDERS).map((finder) =>
    button(finder, () => {
      const sample = findSample(store, finder);
      setText(outcome, sample ? "Find" : "None at this epoch");
      if (sample) store.change({ sample, tab: store.state.tab === "why" ? "why" : "distributions" });
    }),
  );
  const search = sampleSets.some((set) => set.blocks[0].is_prose) ? [makeSearch(store)] : [];
  const help = el(
    "details",
    { class: "cpl-help" },
    el("summary", { "aria-label": "Help" }, "?"),
    el("p", {}, POINTER_HELP),
  );
  const element = el(
    "div",
    { class: "cpl-bar cpl-toolbar cpl-control" },
    el("div", { class: "cpl-joined", role: "group", "aria-label": "View" }, ...views.map((choice) => choice.element)),
    colour,
    part,
    ...toggles.map((toggle) => toggle.element),
    el("span", { class: "cpl-spacer" }),
    ...search.map((control) => control.element),
    el("div", { class: "cpl-bar" }, outcome, el("div", { class: "cpl-joined" }, ...finders), help),
  );
  const [choiceChanged, epochChanged] = [changeDetector(), changeDetector()];
  return {
    element,
    draw() {
      const { state } = store;
      for (const choice of views) setAttribute(choice.element, "aria-pressed", choice.view === state.view);
      for (const control of [...toggles, ...search]) control.draw();
      const colouring = state.colour !== "column" ? state.colour : store.column ? COLUMN + state.by : "class";
      if (choiceChanged(colouring, state.part)) [colour.value, part.value] = [colouring, state.part];
      if (epochChanged(state.epoch)) setText(outcome, "Find");
    },
  };
}
