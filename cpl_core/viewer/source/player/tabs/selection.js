// The lassoed samples as a grid of images or a table of rows, and as a CSV file.
import { describeSample, linked, sampleTile } from "../controls/card.js";
import { button, changeDetector, div, el, live, note, rebuilt } from "../../common/dom.js";
import { ofSnapshot, PARTS } from "../scene.js";

/** @import {Run} from "../scene.js" @import {Store} from "../store.js" @import {Sample} from "../controls/card.js" @import {Tab} from "./deck.js" */

const MOST_LISTED = 300;
const UNSEEN_HINT = "The selected samples are hidden in the legend, or are training samples, which the switch shows.";

/** Quoted, and kept from being run as a formula. @param {string} text */
function csvCell(text) {
  const risky = /^(\s*[=+\-@]|[\t\r])/.test(text) && !/^[+-](\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return `"${risky ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** Those in the lasso that pass the filters in some run. @param {Store} store */
function selectedKeys(store) {
  const { sampleSets, keys } = store.scene;
  const isShown = (/** @type {string} */ key) => sampleSets.some((set) => store.levels(set)[set.places.get(key) ?? -1]);
  return keys.filter((key) => store.state.lasso.has(key) && isShown(key));
}

/** cpl_core/viewer/selection.py makes the same table. @param {Store} store @param {Sample[]} samples @param {Run[]} predicting */
function selectionTable(store, samples, predicting) {
  const { runs, sampleSets } = store.scene;
  /** @type {Map<string, (sample: Sample) => string>} */
  const columns = new Map();
  /** @param {string} title @param {(sample: Sample) => string} cellOf */
  function add(title, cellOf) {
    let [free, count] = [title, 1];
    while (columns.has(free)) free = `${title} (${++count})`;
    columns.set(free, cellOf);
  }
  add("id", ({ id }) => id);
  add("class", ({ name }) => name);
  // Each seed has its own split.
  for (const { name, samples: set } of sampleSets.length > 1 ? runs : [runs[0]])
    add(sampleSets.length > 1 ? `split: ${name}` : "split", ({ key }) => PARTS[set.parts[set.places.get(key) ?? -1]]);
  for (const column of new Set(sampleSets.flatMap((set) => set.blocks.flatMap((block) => block.columns))))
    add(column, ({ block, place }) => block.cells[place]?.[block.columns.indexOf(column)]);
  for (const run of predicting) {
    const [{ low }, { classes, places }] = [store.frame(run), run.samples];
    const predicted = ofSnapshot(run, "predicted", low);
    add(`prediction: ${run.name}, epoch ${run.epochs[low]}`, ({ key }) => classes[predicted[places.get(key) ?? -1]]);
  }
  const rows = samples.map((sample) => [...columns.values()].map((cellOf) => cellOf(sample) ?? ""));
  return { header: [...columns.keys()], rows };
}

/** @param {Store} store @param {Sample[]} samples */
function downloadSelection(store, samples) {
  const predicting = store.scene.runs.filter((run) => run.hasPredictions);
  const { header, rows } = selectionTable(store, samples, predicting);
  const text = [header, ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  // Excel needs the byte-order mark to see UTF-8.
  store.host.save("selection.csv", new Blob([/[^\0-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" }));
}

/** @param {Store} store @param {Sample[]} samples */
function listing(store, samples) {
  if (samples.every(({ block }) => block.tile))
    return div("cpl-tiles", ...samples.map((own) => sampleTile(store, own)));
  // The predictions change with the clock, so only the file has them.
  const [{ header, rows }, { is_prose: isProse, columns }] = [selectionTable(store, samples, []), samples[0].block];
  const cell = (/** @type {string} */ text, /** @type {number} */ place) =>
    el("td", isProse && place === header.length - columns.length ? { class: "cpl-wrapped" } : {}, text);
  const body = rows.map((row, place) => linked(store, el("tr", {}, ...row.map(cell)), samples[place]));
  return el("table", {}, el("tr", {}, ...header.map((name) => el("th", {}, name))), ...body);
}

/** @param {Store} store @returns {Tab} */
export function makeSelection(store) {
  const [{ state, scene }, changed] = [store, changeDetector()];
  let [samples, unseen] = [/** @type {Sample[]} */ ([]), 0];
  const count = () =>
    `${samples.length} selected` +
    (unseen ? `; ${unseen} more ${unseen > 1 ? "are" : "is"} not shown` : "") +
    (samples.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "");
  const hint = div(
    "cpl-bar",
    el("span", { "data-testid": "cpl-selected" }, count),
    button("Download CSV", () => downloadSelection(store, samples), { disabled: () => !samples.length }),
    button("Clear", () => store.select([]), { disabled: () => !state.lasso.size }),
  );
  live(hint, () => {
    if (!changed(...store.filters)) return;
    samples = selectedKeys(store).map((key) => describeSample(scene, key));
    unseen = scene.keys.filter((key) => state.lasso.has(key)).length - samples.length;
  });
  const empty = () => note(unseen ? UNSEEN_HINT : "Drag around some samples in any layout to list them here.");
  const make = () => [samples.length ? listing(store, samples.slice(0, MOST_LISTED)) : empty()];
  return { hint, element: rebuilt(div("cpl-scrolling"), () => [samples], make) };
}
