// P against Q in each run, for a sample or for a class's mean.
import { Axes, classAxis } from "../../drawing/axes.js";
import { drawDistributions } from "../../drawing/bars.js";
import { changeDetector, el, fixed, setText } from "../../common/dom.js";
import { runLabel } from "../stage/panel.js";
import { chances, classTables } from "../readings.js";
import { NEW_PART } from "../scene.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

/** @param {Store} store @param {Run} run @param {number} snapshot @param {number | undefined} index A sample, or else a class is meant. */
function distributionsAt(store, run, snapshot, index) {
  const { K, N, arrays, samples } = run;
  const label = index === undefined ? store.classOf(run) : samples.labels[index];
  const q = chances(store, run, "q", snapshot * K + label);
  if (index === undefined) {
    const { p, counts } = classTables(store, run, snapshot, label);
    if (!counts[label]) return { label, q, p: [], text: `class ${samples.marks[label]}: none of its samples is shown` };
    const text = `class ${samples.marks[label]}: mean P of ${counts[label]}\u00a0sample${counts[label] === 1 ? "" : "s"}`;
    return { label, q, text, p: [...p.subarray(label * K, (label + 1) * K)] };
  }
  const [predicted, kl, peaks] = [arrays.predicted, arrays.kl, arrays.peaks].map(
    (array) => array[snapshot * N + index],
  );
  // Q is that of the true class, which a new sample lacks.
  const isGraded = samples.parts[index] !== NEW_PART || store.scene.config.doubted;
  const distance = isGraded ? ` · KL\u00a0${fixed(kl, 2)}` : "";
  const text = `predicts ${samples.marks[predicted]}${distance} · ${peaks}\u00a0peak${peaks > 1 ? "s" : ""}`;
  return { label, q: isGraded ? q : [], text, p: chances(store, run, "p", snapshot * N + index) };
}

/** P and Q as numbers: of all classes if there is room, and else of the true one and of P's highest. @param {Run} run @param {{p: number[], q: number[], label: number}} shown @param {number} room In letters. */
function figuresOf({ K, samples }, { p, q, label }, room) {
  const rows = Object.entries({ P: p, Q: q }).filter(([, values]) => values.length);
  const short = (/** @type {number} */ value) => fixed(value, 2).replace(/^0|\.00$/, "");
  const columns =
    room >= 3.5 * K
      ? [...Array(K).keys()]
      : [...new Set([label, ...(p.length ? [p.indexOf(Math.max(...p))] : [])])].sort((a, b) => a - b);
  const cell = (/** @type {number[]} */ values, /** @type {number} */ k) =>
    el(
      "td",
      { title: `class ${samples.marks[k]}: ${fixed(values[k], 3)}` },
      (columns.length < K ? `at ${samples.marks[k]}: ` : "") + short(values[k]),
    );
  const lines = rows.map(([name, values]) =>
    el("tr", {}, el("th", { scope: "row" }, name), ...columns.map((k) => cell(values, k))),
  );
  return el("table", { "aria-label": "P and Q" }, ...lines);
}

/** @param {Run} run */
function remarkOn(run) {
  return run.method === "hard-semicircular" ? "this Q never changes" : run.hasProxies ? "" : "Q is of the class means";
}

/** @param {Store} store @returns {Tab} */
export function makeDistributions(store) {
  const { runs } = store.scene;
  // With many classes every probability is small, and an axis up to 1 would flatten the bars.
  const tops = runs.map(({ K, arrays }) => {
    const highest = store.scene.chance[Math.min(...[arrays.p, arrays.q, arrays.u ?? arrays.q].map(leastOf))];
    return K > 12 ? Math.min(1, Math.ceil(10 * highest) / 10) : 1;
  });
  const axes = new Axes(store, (width, height) =>
    runs.map((run, place) => {
      const { scale } = store.theme;
      const [pitch, gutter] = [(width + 8) / runs.length, 25 * scale];
      const box = {
        left: place * pitch + gutter,
        top: 7 * scale,
        width: pitch - gutter - 10,
        height: height - 25 * scale,
      };
      const y = { range: [0, tops[place]], tickvals: [0, tops[place] / 2, tops[place]] };
      return { box, x: classAxis(run.samples.marks, box.width, scale), y };
    }),
  );
  const readouts = runs.map(() => el("div", { "data-testid": "cpl-readout" }));
  const [remarks, figures] = [runs.map(() => el("div", { class: "cpl-faint" })), runs.map(() => el("div"))];
  const heads = runs.map((run, place) => el("div", {}, runLabel(run), readouts[place], remarks[place]));
  const figuresChanged = runs.map(changeDetector);
  const key = (/** @type {string} */ kind, /** @type {string} */ text) =>
    el("span", {}, el("i", { class: `cpl-key-${kind}` }), text);
  const targets = [
    key("q", "Q, proxy to proxies"),
    ...(runs.some((run) => run.arrays.u) ? [key("u", "U, target")] : []),
  ];
  const hint = el("div", { class: "cpl-bar" }, key("p", "P, sample to proxies"), ...targets);
  return {
    hint,
    element: el(
      "div",
      { class: "cpl-stack" },
      el("div", { class: "cpl-columns" }, ...heads),
      axes.element,
      el("div", { class: "cpl-columns cpl-figures" }, ...figures),
    ),
    draw() {
      if (!axes.begin()) return;
      runs.forEach((run, place) => {
        const index = run.samples.places.get(store.focus);
        if (store.focus && index === undefined) {
          figuresChanged[place]("", 0);
          figures[place].replaceChildren();
          return setText(readouts[place], "this run does not track it");
        }
        const { low, high, share } = store.frame(run);
        const before = distributionsAt(store, run, low, index);
        setText(remarks[place], before.q.length ? remarkOn(run) : "");
        for (const target of targets) target.hidden = !before.q.length;
        const after = share ? distributionsAt(store, run, high, index) : before;
        const between = (/** @type {"p" | "q"} */ name) =>
          before[name].map((value, k) => value + share * (after[name][k] - value));
        const shown = {
          p: between("p"),
          q: between("q"),
          u: run.arrays.u && before.q.length ? chances(store, run, "u", before.label) : null,
        };
        drawDistributions(
          axes.surface.context,
          store.theme,
          axes.boxes[place],
          run.samples.colours,
          shown,
          tops[place],
        );
        setText(readouts[place], before.text);
        // In motion the bars lie between two snapshots, and so have no numbers.
        const [numbers, room] = [
          store.state.playing ? "" : String([before.p, before.q]),
          axes.boxes[place].width / (5.6 * store.theme.scale),
        ];
        if (figuresChanged[place](numbers, room))
          figures[place].replaceChildren(numbers ? figuresOf(run, before, room) : "");
      });
    },
  };
}

/** @param {Iterable<number>} values */
function leastOf(values) {
  let least = Infinity;
  for (const value of values) least = Math.min(least, value);
  return least;
}
