// The classes: their colours, a filter, and the choice of the one whose distribution is shown.
import { button, changeDetector, dropdown, el, returnKeys, setAttribute } from "../../common/dom.js";
import { css } from "../../common/theme.js";
import { COLOURINGS } from "../state.js";
import { makeSearch } from "./search.js";

/** @import {Part, Store} from "../store.js" @import {SampleSet} from "../scene.js" */

const COLUMN = "column:";

/** @param {Store} store @returns {Part} */
function makeColourList(store) {
  const offered = store.scene.runs.every((run) => run.hasPredictions) ? COLOURINGS : { class: COLOURINGS.class };
  const element = dropdown("Colour", offered, (value) => {
    if (value.startsWith(COLUMN)) store.groupBy(value.slice(COLUMN.length));
    store.change({ colour: value.startsWith(COLUMN) ? "column" : value });
  });
  const columns = store.scene.columns.map(({ name }) => el("option", { value: COLUMN + name }, name));
  if (columns.length) element.append(el("optgroup", { label: "Columns" }, ...columns));
  const changed = changeDetector();
  return {
    element: el("label", { class: "cpl-faint cpl-control" }, "Colour by", element),
    draw() {
      const { colour, by } = store.state;
      const colouring = colour !== "column" ? colour : store.column ? COLUMN + by : "class";
      if (changed(colouring)) element.value = colouring;
    },
  };
}

/** @param {Store} store @param {"hidden" | "without"} filter @param {number} code @param {string} name @param {number[]} colour */
function makeFilterBox(store, filter, code, name, colour) {
  const box = el("input", { type: "checkbox", "aria-label": `Show ${name}`, style: `--colour: ${css(colour)}` });
  box.onclick = (event) => void (event.detail && returnKeys(box));
  box.onchange = () => {
    const others = store.state[filter].filter((other) => other !== code);
    store.change({ [filter]: box.checked ? others : [...others, code] });
  };
  return box;
}

/** The groups of a column, while it colours or hides any. @param {Store} store @returns {Part} */
function makeGroups(store) {
  const [element, changed] = [el("div"), changeDetector()];
  let boxes = /** @type {HTMLInputElement[]} */ ([]);
  return {
    element,
    draw() {
      const { colour, without } = store.state;
      const column = colour === "column" || without.length ? store.column : undefined;
      if (changed(column)) {
        const key = column?.key ?? [];
        boxes = key.map(([name, rgb], code) => makeFilterBox(store, "without", code, name, rgb));
        const rows = key.map(([name], code) => el("li", {}, boxes[code], el("span", { title: name }, name)));
        element.replaceChildren(
          ...(column ? [el("strong", { title: column.name }, column.name), el("ul", {}, ...rows)] : []),
        );
      }
      boxes.forEach((box, code) => (box.checked = !without.includes(code)));
    },
  };
}

/** @param {Store} store @param {SampleSet} set @param {number} k */
function makeClassRow(store, { classes, marks, colours }, k) {
  const box = makeFilterBox(store, "hidden", k, classes[k], colours[k]);
  const text = marks[k] === classes[k] ? `class ${classes[k]}` : `${marks[k]} · ${classes[k]}`;
  const name = button(text, () => store.change({ focusClass: k, sample: "", tab: "distributions" }), {
    title: classes[k],
  });
  return { k, box, name, element: el("li", {}, box, name) };
}

/** @param {Store} store @returns {Part} */
export function makeLegend(store) {
  const { sampleSets, runs, config } = store.scene;
  const hasProse = sampleSets.some((set) => set.blocks[0].is_prose);
  const controls = config.lesson ? [] : [makeColourList(store), ...(hasProse ? [makeSearch(store)] : [])];
  const distinct = [...new Map(sampleSets.map((set) => [JSON.stringify(set.classes), set])).values()];
  const lists = distinct.map((set) => ({ set, rows: set.classes.map((_, k) => makeClassRow(store, set, k)) }));
  const groups = makeGroups(store);
  const key = el("ul", { class: "cpl-key" });
  const path = el(
    "ul",
    { class: "cpl-key" },
    el("li", {}, el("i", { class: "cpl-key-path" }), "the ringed sample's path"),
  );
  const element = el(
    "aside",
    { class: "cpl-legend", "aria-label": "Legend" },
    ...controls.map((control) => control.element),
    key,
    groups.element,
    ...lists.flatMap(({ set, rows }) => [
      el("strong", { title: set.credit }, lists.length > 1 ? `${set.name}, K = ${rows.length}` : set.name),
      el("ul", {}, ...rows.map((row) => row.element)),
    ]),
    path,
  );
  const changed = changeDetector();
  return {
    element,
    draw() {
      const { hidden, colour, focusClass } = store.state;
      const hasPath = Boolean(store.focus) && store.scene.ticks.length > 1;
      for (const part of [...controls, groups]) part.draw();
      if (!changed(hidden, colour, focusClass, store.focus, store.hasDetails)) return;
      for (const { k, box, name } of lists.flatMap((list) => list.rows)) {
        box.checked = !hidden.includes(k);
        setAttribute(name, "aria-current", store.hasDetails && !store.focus && k === store.classOf(runs[0]));
      }
      const entries = store.scene.colourKeys[colour] ?? [];
      key.replaceChildren(
        ...entries.map(([text, rgb]) => el("li", {}, el("i", { style: `background: ${css(rgb)}` }), text)),
      );
      path.hidden = !hasPath;
    },
  };
}
