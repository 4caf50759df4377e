// The lassoed samples as a grid of images or a table of rows, and as a CSV file.
import { describeSample, thumbnail } from "../controls/card.js";
import { button, changeDetector, el, setText } from "../../common/dom.js";
import { css } from "../../common/theme.js";

/** @import {Store} from "../store.js" @import {Sample} from "../controls/card.js" @import {Tab} from "./deck.js" */

const MOST_LISTED = 300;

/** Quoted, and kept from being run as a formula. @param {string} text */
function csvCell(text) {
  const risky = /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-]?\d*\.?\d+$/.test(text);
  return `"${risky ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** @param {Sample[]} samples */
function cellTable(samples) {
  const columns = [...new Set(samples.flatMap((sample) => sample.block.columns))];
  const rows = samples.map(({ id, name, part, block, place }) => [
    ...[id, name, part],
    ...columns.map((column) => block.cells[place]?.[block.columns.indexOf(column)] ?? ""),
  ]);
  return { header: ["id", "class", "split", ...columns], rows };
}

/** @param {Store} store @param {Sample[]} samples */
function downloadSelection(store, samples) {
  const { header, rows } = cellTable(samples);
  for (const run of store.scene.runs) {
    const { low } = store.frame(run);
    header.push(`prediction: ${[run.title, run.note].filter(Boolean).join(", ")}, epoch ${run.epochs[low]}`);
    samples.forEach(({ key }, row) => {
      const index = run.samples.places.get(key);
      rows[row].push(index === undefined ? "" : run.samples.classes[run.arrays.predicted[low * run.N + index]]);
    });
  }
  const text = [header, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  // Excel needs the byte-order mark to see UTF-8.
  const href = URL.createObjectURL(new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" }));
  el("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Store} store @param {Sample[]} samples */
function listing(store, samples) {
  const linked = (/** @type {HTMLElement} */ element, /** @type {Sample} */ { key }) => {
    element.onclick = () => store.change({ sample: key });
    element.onpointerenter = element.onpointerleave = (event) => {
      store.hover = event.type === "pointerenter" ? key : "";
      store.redraw();
    };
    return element;
  };
  if (samples.every((sample) => sample.block.tile)) {
    const tiles = samples.map((sample) => {
      const look = { title: `${sample.id}: ${sample.name}`, style: `border-color: ${css(sample.colour)}` };
      return linked(el("figure", look, thumbnail(sample)), sample);
    });
    return el("div", { class: "cpl-tiles" }, ...tiles);
  }
  const { header, rows } = cellTable(samples);
  const body = rows.map((row, place) => linked(el("tr", {}, ...row.map((cell) => el("td", {}, cell))), samples[place]));
  return el("table", {}, el("tr", {}, ...header.map((name) => el("th", {}, name))), ...body);
}

/** @param {Store} store @returns {Tab} */
export function makeSelection(store) {
  /** @type {Sample[]} */
  let samples = [];
  const count = el("span", { "data-testid": "cpl-selected" });
  const actions = [
    button("Download CSV", () => downloadSelection(store, samples)),
    button("Clear", () => store.change({ lasso: new Set(), tab: "distributions" })),
  ];
  const element = el("div", { class: "cpl-scrolling" });
  const empty = el("p", { class: "cpl-faint" }, "Drag around some samples in any layout to list them here.");
  const changed = changeDetector();
  return {
    hint: el("div", { class: "cpl-bar" }, count, ...actions),
    element,
    draw() {
      if (!changed(store.state.lasso)) return;
      samples = store.scene.keys
        .filter((key) => store.state.lasso.has(key))
        .map((key) => describeSample(store.scene, key));
      setText(
        count,
        `${samples.length} selected${samples.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : ""}`,
      );
      for (const action of actions) action.disabled = !samples.length;
      element.replaceChildren(samples.length ? listing(store, samples.slice(0, MOST_LISTED)) : empty);
    },
  };
}
