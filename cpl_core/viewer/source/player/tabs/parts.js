// What several tabs are made of: a choice of run, and counts that select their samples.
import { button, div, dropdown, el } from "../../common/dom.js";
import { thinnedClasses } from "../../drawing/marks.js";

/** @import {Store} from "../store.js" */

/** Hidden where there is only one. @param {Store} store @param {"run" | "against"} field @param {string} label */
export function runChooser(store, field, label) {
  const options = store.scene.runs.map(({ id, name }) => [id, name]);
  // What was only a default stays too, when another run leaves the scene.
  const value = () => (options.length > 1 ? (store.state[field] = store.chosenRun(field).id) : "");
  return dropdown(label, options, (id) => store.change({ [field]: id }), { value, hidden: options.length < 2 });
}

/** @param {Store} store @param {string} text @param {string[]} keys @param {Record<string, string>} [attributes] */
export function selectingButton(store, text, keys, attributes = {}) {
  const look = { ...attributes, "aria-pressed": store.hasSelected(keys), disabled: !keys.length };
  return button(text, () => store.select(keys), look);
}

/**
 * A square table in which only the cells that hold samples are made, so that any number of classes is quick.
 * @param {Store} store @param {string} heading @param {string[]} marks Of its rows, and of its columns.
 * @param {{row: number, column: number, key: string, share?: number}[]} entries A sample that is split has shares.
 * @param {(row: number, column: number) => string} describe
 */
export function countMatrix(store, heading, marks, entries, describe) {
  const size = marks.length;
  const [cells, totals] = [/** @type {Map<number, {keys: string[], sum: number}>} */ (new Map()), marks.map(() => 0)];
  for (const { row, column, key, share = 1 } of entries) {
    const cell = cells.get(row * size + column) ?? { keys: [], sum: 0 };
    cells.set(row * size + column, cell);
    cell.keys.push(key);
    cell.sum += share;
    totals[row] += share;
  }
  const counts = [...cells]
    .sort(([one], [other]) => one - other)
    .map(([cell, { keys, sum }]) => {
      const [row, column] = [Math.floor(cell / size), cell % size];
      const [shade, title] = [Math.sqrt(sum / totals[row]), `${describe(row, column)}: ${Number(sum.toFixed(2))}`];
      const style = `grid-area: ${row + 1} / ${column + 2}; --shade: ${Math.round(8 + 72 * shade)}%`;
      const look = { title, "aria-label": title, style, class: shade > 0.62 ? "cpl-dark" : "" };
      return selectingButton(store, sum < 0.95 ? sum.toFixed(1).slice(1) : sum.toFixed(0), keys, look);
    });
  const labels = thinnedClasses(marks, size > 12 ? 5 : 12).flatMap((place) => [
    el("span", { style: `grid-area: ${place + 1} / 1` }, marks[place]),
    el("span", { style: `grid-area: ${size + 1} / ${place + 2}` }, marks[place]),
  ]);
  const matrix = el("div", { class: "cpl-matrix", style: `--size: ${size}` }, ...labels, ...counts);
  return div("cpl-stack", div("cpl-faint cpl-centred", heading), div("cpl-matrix-room", matrix));
}
