// Each group's error in each run, with its interval: by true class, or by a column.
import { changeDetector, dropdown, el, fixed, setText } from "../../common/dom.js";
import { errorInterval } from "../../common/maths.js";
import { css } from "../../common/theme.js";
import { errorsAt, judgedSamples, judgedTitle } from "../readings.js";
import { runLabel } from "../stage/panel.js";
import { selectingButton } from "./parts.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

/** For each group: its samples' keys, and their error. @param {Store} store @param {Run} run @param {number} count */
function groupErrors(store, run, count) {
  const [codes, errorOf] = [store.groupsOf(run.samples) ?? run.samples.labels, errorsAt(run, store.frame(run).low)];
  const members = Array.from({ length: count }, () => /** @type {number[]} */ ([]));
  for (const index of judgedSamples(store, run)) members[codes[index]]?.push(index);
  return members.map((own) => ({
    keys: own.map((index) => run.samples.keys[index]),
    ...errorInterval(own.map(errorOf)),
  }));
}

/** @param {ReturnType<typeof groupErrors>[number]} group @param {Run} run @param {number} top The error at the right end. */
function errorCell({ keys, mean, low, high }, run, top) {
  if (!keys.length) return el("td");
  const title = `MAE ${fixed(mean, 2)}, from ${fixed(low, 2)} to ${fixed(high, 2)}, of ${keys.length} samples`;
  const [from, at, to] = [low, mean, high].map((error) => Math.min(1, error / top));
  const style = `--from: ${from}; --at: ${at}; --to: ${to}; color: ${run.colour}`;
  return el(
    "td",
    { title },
    el("div", {}, fixed(mean, 2), el("span", { class: "cpl-interval", role: "img", "aria-label": title, style })),
  );
}

/** @param {Store} store */
function errorTable(store) {
  const { runs } = store.scene;
  const { classes, colours } = runs.reduce((most, run) => (run.K > most.K ? run : most)).samples;
  const key = store.column?.key ?? classes.map((name, k) => /** @type {const} */ ([name, colours[k]]));
  const byRun = runs.map((run) => groupErrors(store, run, key.length));
  const filled = byRun.flat().filter((group) => group.keys.length);
  // A tiny group's interval would squeeze all others.
  const top = Math.max(0.05, ...filled.map((group) => (group.keys.length < 5 ? group.mean : group.high)));
  const rows = key.flatMap(([name, colour], code) => {
    const groups = byRun.map((own) => own[code]);
    const keys = [...new Set(groups.flatMap((group) => group.keys))];
    const counts = [Math.min, Math.max].map((end) => end(...groups.map((group) => group.keys.length)));
    const head = el(
      "th",
      { scope: "row" },
      el("i", { style: `background: ${css(colour)}` }),
      selectingButton(store, name, keys, { title: `Select ${name}` }),
    );
    const cells = groups.map((group, place) => errorCell(group, runs[place], top));
    return keys.length ? [el("tr", {}, head, el("td", {}, [...new Set(counts)].join("–")), ...cells)] : [];
  });
  const heads = [store.column?.name ?? "true class", "samples", ...runs.map(runLabel)].map((head) =>
    el("th", {}, head),
  );
  return el("table", { class: "cpl-errors", "aria-label": "MAE by group" }, el("tr", {}, ...heads), ...rows);
}

/** @param {Store} store @returns {Tab} */
export function makeErrors(store) {
  const columns = store.scene.columns.map(({ name }) => /** @type {[string, string]} */ ([name, `By ${name}`]));
  const chooser = dropdown("Group by", [["", "By true class"], ...columns], (by) => store.groupBy(by));
  const [element, words, changed] = [el("div", { class: "cpl-scrolling" }), el("span"), changeDetector()];
  return {
    hint: el("div", { class: "cpl-bar" }, words, chooser),
    element,
    draw() {
      if (!changed(store.snapshots, ...store.filters)) return;
      chooser.value = store.column?.name ?? "";
      setText(words, `MAE with its 95% interval, on the tracked ${judgedTitle(store)} samples`);
      element.replaceChildren(errorTable(store));
    },
  };
}
