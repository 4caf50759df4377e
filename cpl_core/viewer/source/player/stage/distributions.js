// P against Q under a layout: for all grades, for one grade's mean, or for one sample. With ratings, R is the raters'.
import { changeDetector, div, el, live, rebuilt } from "../../common/dom.js";
import { mean, range } from "../../common/maths.js";
import { counted, fixed } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { drawAllGrades, drawOneGrade } from "../../drawing/bars.js";
import { MOST_CURVES } from "../../drawing/densities.js";
import { Surface } from "../../drawing/surface.js";
import { votesOf } from "../ratings.js";
import { chances, meanP } from "../readings.js";
import { NEW_PART } from "../scene.js";
import { SIDES } from "../sides.js";

/**
 * @import {Store} from "../store.js" @import {Run} from "../scene.js"
 * @typedef {{p: number[], q: number[], r: number[], label: number, heading: string, text: string}} Reading
 *   The label is -1 for all grades. R is a sample's votes, or else the raters' confusion, and is empty without ratings.
 */

// While it plays, the bars move this often between two snapshots. The runs take turns, which keeps each frame short.
const MOVES = 6;
const GAP = 8;
// A row of the numbers under one distribution.
const FIGURES_ROW = 14;

/** @param {Store} store @param {Run} run @param {number} snapshot @param {number} index @returns {Reading} */
function ofSample(store, run, snapshot, index) {
  const { K, N, arrays, samples } = run;
  const [label, row] = [samples.labels[index], snapshot * N + index];
  // Q is that of the true class, which a new sample lacks.
  const isGraded = samples.parts[index] !== NEW_PART || store.scene.config.doubted;
  const distance = isGraded ? ` · KL\u00a0${fixed(arrays.kl[row], 2)}` : "";
  const votes = votesOf(samples, index);
  return {
    label,
    r: votes.map((count) => count / K / mean(votes)),
    p: chances(store, run, "p", row),
    q: isGraded ? chances(store, run, "q", snapshot * K + label) : [],
    heading: isGraded ? "P against Q, one sample" : "P, one sample",
    text: `predicts ${samples.marks[arrays.predicted[row]]}${distance} · ${counted(arrays.peaks[row], "peak")}`,
  };
}

/** @param {Store} store @param {Run} run @param {number} snapshot @param {number} side @returns {Reading} */
function ofGrades(store, run, snapshot, side) {
  const [{ K, samples }, label, { p, counts }] = [run, store.classOf(run), meanP(store, run, snapshot, side)];
  const { sides, hasSelection } = store.shown(samples);
  const name = SIDES[sides[side]].name + (hasSelection ? ", selected" : "");
  const heading = sides.length > 1 ? name : `P against Q, ${name}`;
  const confusion = [...(run.arrays.confusion ?? [])];
  if (label >= 0) {
    const r = confusion.slice(label * K, (label + 1) * K).filter(Number.isFinite);
    const [count, q] = [counts[label], chances(store, run, "q", snapshot * K + label)];
    const what = count ? `mean P of ${counted(count, "sample")}` : "none of its samples is shown";
    const grade = `class ${samples.marks[label]}`;
    const text = sides.length > 1 ? `${count} of ${grade}` : `${grade}: ${what}`;
    return { label, heading, text, q, r, p: count ? p.slice(label * K, (label + 1) * K) : [] };
  }
  const q = chances(store, run, "q", snapshot * K, K);
  const diagonal = (/** @type {number[]} */ values) => Array.from(counts, (_, k) => values[k * K + k]);
  const own = diagonal(p).filter((_, k) => counts[k]);
  const peaks = `${own.length ? `P\u00a0${fixed(mean(own), 2)}, ` : ""}Q\u00a0${fixed(mean(diagonal(q)), 2)}`;
  return { label, heading, p, q, r: confusion, text: sides.length > 1 ? peaks : `true grade: ${peaks}` };
}

/** P and Q as numbers: of all classes if there is room, and else of the true one and of P's highest. @param {Run} run @param {Reading} reading @param {number} room In letters. */
function figuresOf({ K, samples }, { p, q, r, label }, room) {
  const rows = Object.entries({ P: p, Q: q, R: r }).filter(([, values]) => values.length);
  const short = (/** @type {number} */ value) => fixed(value, 2).replace(/^0|\.00$/, "");
  const few = new Set([label, ...(p.length && room > 18 ? [p.indexOf(Math.max(...p))] : [])]);
  const columns = room >= 3.5 * K ? range(K) : [...few].sort((a, b) => a - b);
  const lines = rows.map(([name, values]) => {
    const cells = columns.map((k) => {
      const text = (columns.length < K ? `at ${samples.marks[k]}: ` : "") + short(values[k]);
      return el("td", { title: `class ${samples.marks[k]}: ${fixed(values[k], 3)}` }, text);
    });
    return el("tr", {}, el("th", { scope: "row" }, name), ...cells);
  });
  return el("table", { "aria-label": "P and Q" }, ...lines);
}

/** With many classes every probability is small, and an axis up to 1 would flatten the bars. @param {Run} run @param {Reading[]} readings */
function topOf({ K }, readings) {
  if (K <= MOST_CURVES || readings[0].label < 0) return 1;
  const highest = Math.max(...readings.flatMap(({ p, q, r }) => [...p, ...q, ...r]));
  return [0.1, 0.2, 0.5].find((top) => top >= highest) ?? 1;
}

/** @param {Store} store @param {Run} run */
export function makeDistributions(store, run) {
  const surface = new Surface(store.redraw, { role: "img", "aria-label": `P against Q in ${run.name}` });
  /** @type {Reading[]} */
  let readings = [];
  /** @type {import("../../drawing/bars.js").GradeAt[]} */
  let finders = [];
  surface.canvas.onclick = (event) => {
    const [x, y] = surface.locate(event);
    const grade = finders[Math.floor((x / surface.width) * finders.length)]?.(x, y) ?? -1;
    store.showGrade(grade >= 0 && grade < run.K ? grade : -1);
  };

  /** One for each side, or one of a sample, or none if this run does not track that. @param {number} snapshot */
  function readingsAt(snapshot) {
    const index = run.samples.places.get(store.focus);
    if (store.focus) return index === undefined ? [] : [ofSample(store, run, snapshot, index)];
    return store.shown(run.samples).sides.map((_, side) => ofGrades(store, run, snapshot, side));
  }

  /** @param {import("../../drawing/pen.js").Pen} pen @param {Reading[]} next @param {number} share Of the way to those. */
  function paint(pen, next, share) {
    const [{ width, height, scale }, { marks, colours, votes }] = [pen, run.samples];
    const [pitch, top, areSpikes] = [(width + GAP) / readings.length, topOf(run, readings), Boolean(store.focus)];
    const moved = (/** @type {number[]} */ from, /** @type {number[]} */ to) =>
      share ? from.map((value, at) => value + share * (to[at] - value)) : from;
    finders = readings.flatMap(({ p, q, r, label }, side) => {
      const u = run.arrays.u && q.length && label >= 0 ? chances(store, run, "u", label) : [];
      const lines = [
        { values: u, colour: css(pen.theme.accent), width: 2 * scale, dashes: [4, 3] },
        { values: r, colour: store.scene.ratersColour, width: (areSpikes ? 2.6 : 1.7) * scale, areSpikes },
        { values: moved(q, next[side].q), colour: pen.ink(0.85), width: 1.1 * scale, hasDots: true },
      ];
      const series = { bars: moved(p, next[side].p), lines: lines.filter(({ values }) => values.length) };
      const box = { left: side * pitch, top: 0, width: pitch - GAP, height };
      if (label < 0) return [drawAllGrades(pen, box, series, run.samples, top)];
      box.height -= (votes ? 3 : 2) * FIGURES_ROW * scale;
      drawOneGrade(pen, box, series, marks, top, (k) => css(colours[k], 0.9), q.length ? label : -1);
      return [];
    });
  }

  const [changed, turn] = [changeDetector(), store.scene.runs.indexOf(run) / store.scene.runs.length];
  function draw() {
    const [{ low, high, share }, { playing, focusClass }] = [store.frame(run), store.state];
    const moment = playing ? Math.floor((low + share) * MOVES + turn) : low;
    const look = [surface.width, surface.height, store.theme, document.fonts.status];
    if (!store.showsDistributions || !changed(moment, playing, store.focus, focusClass, ...store.filters, ...look))
      return;
    [readings, finders] = [run.hasPredictions ? readingsAt(low) : [], []];
    const pen = surface.begin(store.theme);
    if (pen && readings.length) paint(pen, share ? readingsAt(high) : readings, share);
  }

  const lack = run.hasPredictions ? "this run does not track it" : "its P was not recorded";
  const captions = [0, 1].map((side) => {
    const heading = div("cpl-heading cpl-clipped", () => readings[side]?.heading ?? "P against Q");
    const look = { class: "cpl-faint cpl-clipped", ...(!side && { "data-testid": "cpl-readout" }) };
    const readout = el("div", look, () => readings[side]?.text ?? lack);
    return el("div", { hidden: () => side >= Math.max(1, readings.length) }, heading, readout);
  });
  // In motion the bars lie between two snapshots, and so have no numbers.
  const isNumbered = () => !store.state.playing && readings[0]?.label >= 0;
  const room = () => (surface.width / readings.length / store.theme.scale - 22) / 5.6;
  const figures = () => (isNumbered() ? readings.map((reading) => figuresOf(run, reading, room())) : []);
  surface.element.append(rebuilt(div("cpl-columns cpl-figures"), () => [isNumbered() && readings], figures));
  const title = run.hasProxies ? "" : "This run has no proxies, so its Q is of the class means.";
  return live(
    div("cpl-stack cpl-chances", el("div", { class: "cpl-columns", title }, ...captions), surface.element),
    draw,
  );
}
