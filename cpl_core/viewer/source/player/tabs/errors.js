// Each group's error in each run, with its interval: by true class, or by a column.
import { div, dropdown, el, rebuilt, swatch } from "../../common/dom.js";
import { fixed } from "../../common/text.js";
import { errorInterval, range } from "../../common/maths.js";
import { css } from "../../common/theme.js";
import { COLUMN } from "../controls/legend.js";
import { ratingsOf } from "../ratings.js";
import { errorsAt, judgedSides, shownTitle } from "../readings.js";
import { ofSnapshot } from "../scene.js";
import { runLabel } from "../stage/panel.js";
import { selectingButton } from "./parts.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

/** The column that groups, or none for the true class. Until one is chosen here, it is the one that colours. @param {Store} store */
function groupingColumn({ state: { group }, scene, column }) {
  return group ? scene.columns.find(({ name }) => COLUMN + name === group) : column;
}

/** For each group: its samples' keys, and their error. @param {Store} store @param {Run} run @param {number[]} judged @param {number} count */
function groupErrors(store, run, judged, count) {
  const [column, { low }] = [groupingColumn(store), store.frame(run)];
  const codes = column && store.groupsOf(run.samples, column);
  const [errorOf, predicted] = [errorsAt(run, low), ofSnapshot(run, "predicted", low)];
  const members = range(count).map(() => /** @type {{index: number, error: number, share: number}[]} */ ([]));
  for (const index of judged) {
    if (codes) members[codes[index]]?.push({ index, error: errorOf(index), share: 1 });
    // By class, a sample is split among its ratings, as in the confusion matrix.
    else
      for (const { grade, share } of ratingsOf(run.samples)[index])
        members[grade].push({ index, error: Math.abs(predicted[index] - grade), share });
  }
  return members.map((own) => ({ keys: own.map(({ index }) => run.samples.keys[index]), ...errorInterval(own) }));
}

/** @param {ReturnType<typeof groupErrors>[number]} group @param {Run} run @param {number} top The error at the right end. */
function errorCell({ keys, mean, low, high }, run, top) {
  if (!keys.length) return el("td");
  const title = `MAE ${fixed(mean, 2)}, from ${fixed(low, 2)} to ${fixed(high, 2)}, of ${keys.length} samples`;
  const [from, at, to] = [low, mean, high].map((error) => Math.min(1, error / top));
  const style = `--from: ${from}; --at: ${at}; --to: ${to}; color: ${run.colour}`;
  const interval = el("span", { class: "cpl-interval", role: "img", "aria-label": title, style });
  return el("td", { title }, div("cpl-bar", fixed(mean, 2), interval));
}

/** A column for each run, and with the training samples beside the held-out ones, two. @param {Store} store @param {Run[]} runs Of one data set. */
function errorTable(store, runs) {
  const [{ classes, colours, votes, name: data }, column] = [runs[0].samples, groupingColumn(store)];
  const key = column?.key ?? classes.map((name, k) => /** @type {const} */ ([name, colours[k]]));
  const columns = runs.flatMap((run) =>
    judgedSides(store, run).map(({ name, members }, side, all) => ({
      run,
      side,
      title: all.length > 1 ? `${run.name}, ${name}` : run.name,
      groups: groupErrors(store, run, members, key.length),
    })),
  );
  const filled = columns.flatMap((own) => own.groups).filter((group) => group.keys.length);
  // A tiny group's interval would squeeze all others.
  const top = Math.max(0.05, ...filled.map((group) => (group.keys.length < 5 ? group.mean : group.high)));
  const rows = key.flatMap(([name, colour], code) => {
    const keys = [...new Set(columns.flatMap(({ groups }) => groups[code].keys))];
    const counts = [0, 1].flatMap((side) => {
      const sizes = columns.filter((own) => own.side === side).map(({ groups }) => groups[code].keys.length);
      return sizes.length ? [[...new Set([Math.min(...sizes), Math.max(...sizes)])].join("–")] : [];
    });
    const selector = selectingButton(store, name, keys, { title: `Select ${name}` });
    const head = el("th", { scope: "row" }, swatch(css(colour)), selector);
    const cells = columns.map(({ groups, run }) => errorCell(groups[code], run, top));
    return keys.length ? [el("tr", {}, head, el("td", {}, counts.join(", ")), ...cells)] : [];
  });
  const subject =
    (runs.length < store.scene.runs.length ? `${data}: ` : "") + (column?.name ?? (votes ? "rating" : "true class"));
  const heads = [subject, "samples", ...columns.map(({ title }) => runLabel(title))].map((head) => el("th", {}, head));
  const look = { class: "cpl-errors", "aria-label": "MAE by group", style: `--runs: ${columns.length}` };
  return el("table", look, el("tr", {}, ...heads), ...rows);
}

/** @param {Store} store @returns {Tab} */
export function makeErrors(store) {
  const { runs, columns } = store.scene;
  const options = [["class", "By true class"], ...columns.map(({ name }) => [COLUMN + name, `By ${name}`])];
  const value = () => (groupingColumn(store) ? COLUMN + groupingColumn(store)?.name : "class");
  const chooser = dropdown("Group by", options, (group) => store.change({ group }), { value });
  const dataOf = (/** @type {Run} */ { samples }) => JSON.stringify([samples.data, samples.classes]);
  const byData = [...new Set(runs.map(dataOf))].map((data) => runs.filter((run) => dataOf(run) === data));
  const causes = () => [store.snapshots, store.state.group, ...store.filters];
  return {
    hint: div("cpl-bar", () => `MAE with its 95% interval, on the tracked ${shownTitle(store)}`, chooser),
    element: rebuilt(div("cpl-scrolling"), causes, () => byData.map((own) => errorTable(store, own))),
  };
}
