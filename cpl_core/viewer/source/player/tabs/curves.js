// Curves over the epochs or the layers, with a cursor on the clock or the depth.
import { Axes, plotlyText } from "../../drawing/axes.js";
import { el, setText } from "../../common/dom.js";
import { fill } from "../../drawing/marks.js";
import { runName } from "../scene.js";
import { css } from "../../common/theme.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

const CURVE_TITLES = new Map([
  ["mae", "MAE"],
  ["class_mae", "class-averaged MAE"],
  ["kappa", "quadratic kappa"],
  ["unimodal", "unimodal share"],
]);
// With these too, the curves would be too narrow to read.
const TABLES_ONLY = new Set(["within_one", "worst_class_mae", "least_sensitivity"]);
const CURVE_HINTS = {
  order: "Of held-out samples: whether distance follows grade, and how far neighbours' grades differ.",
  metrics: "Of the whole split. Click to go to an epoch.",
  loss: "Weighted terms, averaged over the training steps since the last snapshot.",
  layout: "Of the proxies. A dashed line holds by construction, so it says nothing of the data.",
};

/**
 * What a curve runs along.
 * @typedef {object} Course
 * @property {number[]} span
 * @property {object} ticks
 * @property {(run: Run) => number[]} places
 * @property {(run: Run) => string[]} names
 * @property {() => number} now
 * @property {(run: Run) => number} shown Which of its places a run is at.
 * @property {(place: number) => void} seek
 *
 * @typedef {{title: string, course: Course, values: (run: Run) => (number | null)[]}} Curve
 */

/** @param {Store} store @returns {Course} */
function overEpochs(store) {
  const [first] = store.scene.ticks;
  return {
    span: [first, Math.max(store.lastEpoch, first + 1e-3)],
    ticks: { nticks: 5 },
    places: (run) => run.epochs,
    names: (run) => run.epochs.map((epoch) => `epoch ${epoch}`),
    now: () => store.state.epoch,
    shown: (run) => store.frame(run).low,
    seek: (epoch) => store.seek(epoch),
  };
}

/** @param {Store} store @returns {Course} */
function overLayers(store) {
  const names = (/** @type {Run} */ run) => run.layers?.names ?? [];
  const steps = store.layerCount - 1;
  return {
    span: [-0.12, 1.12],
    ticks: { tickvals: [0, 1], ticktext: ["input", "features"] },
    places: (run) => names(run).map((_, place, all) => place / (all.length - 1)),
    names,
    now: () => store.state.depth,
    shown: (run) => Math.round(store.state.depth * (names(run).length - 1)),
    seek: (depth) => store.descend(Math.max(0, Math.min(1, Math.round(depth * steps) / steps))),
  };
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Curve[]} */
function curvesOf(store, kind) {
  const groupOf = (/** @type {Run} */ run) =>
    kind === "metrics" ? { ...run.curves[store.measuredPart(run)], ...run.curves.own } : (run.curves[kind] ?? {});
  const names = [...new Set(store.scene.runs.flatMap((run) => Object.keys(groupOf(run))))].filter(
    (name) => !TABLES_ONLY.has(name),
  );
  const inTime = names.map((name) => ({
    title: (kind === "metrics" && CURVE_TITLES.get(name)) || name.replaceAll("_", " "),
    course: overEpochs(store),
    values: (/** @type {Run} */ run) => (Object.hasOwn(groupOf(run), name) ? groupOf(run)[name] : []),
  }));
  if (kind !== "order") return inTime;
  const inDepth = names.map((name, place) => ({
    title: `${inTime[place].title}, by layer`,
    course: overLayers(store),
    values: (/** @type {Run} */ run) =>
      Array.from(run.arrays[`layer_${name}`] ?? [], (value) => (Number.isNaN(value) ? null : value)),
  }));
  return [
    ...inTime.map((curve) => ({ ...curve, title: `${curve.title}, by epoch` })),
    ...(store.layerCount ? inDepth : []),
  ];
}

/** A hard layout's diagnostic that training never moves. @param {Run} run @param {(number | null)[]} values */
function holdsByConstruction(run, values) {
  return run.isHardLayout && values.every((value) => Math.abs((value ?? NaN) - (values[0] ?? NaN)) < 1e-3);
}

/** @param {(number | null)[]} values */
function paddedRange(values) {
  const known = values.filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const pad = Math.max(0.06 * (high - low), 0.01 * Math.abs(high), 1e-3);
  return [low - pad, high + pad];
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Tab} */
export function makeCurves(store, kind) {
  const [{ runs }, curves] = [store.scene, curvesOf(store, kind)];
  /** @type {number[][]} */
  let ranges = [];
  const axes = new Axes(store, (width, height) => {
    const { scale } = store.theme;
    ranges = curves.map((curve) => paddedRange(runs.flatMap(curve.values)));
    return curves.map(({ title, course, values }, place) => {
      const [pitch, gutter] = [width / curves.length, 38 * scale];
      const box = {
        left: place * pitch + gutter,
        top: 19 * scale,
        width: pitch - gutter - 10,
        height: height - 37 * scale,
      };
      const traces = runs.map((run) => {
        const isFixed = kind === "layout" && holdsByConstruction(run, values(run));
        return {
          x: course.places(run),
          y: values(run),
          text: course.names(run),
          mode: "lines",
          line: { color: run.colour, width: 1.7 * scale, dash: isFixed ? "dash" : "solid" },
          hovertemplate: `${plotlyText(runName(run))}<br>%{text}: %{y:.3f}${isFixed ? ", by construction" : ""}<extra></extra>`,
        };
      });
      const x = { range: course.span, showgrid: false, ...course.ticks };
      return { box, traces, title, x, y: { range: ranges[place], nticks: 5 } };
    });
  });
  axes.element.addEventListener(
    "pointerdown",
    (event) => {
      const hit = axes.hit(event);
      if (!hit) return;
      const { span, seek } = curves[hit.place].course;
      seek(span[0] + hit.across * (span[1] - span[0]));
    },
    { capture: true },
  );
  const hint = el("span");
  const key = runs.map((run) => el("span", {}, el("i", { style: `background: ${run.colour}` }), runName(run)));
  const look = { class: "cpl-curves", style: `--curves: ${curves.length}` };
  const stack = el("div", look, axes.element, el("div", { class: "cpl-run-key" }, ...key));
  return {
    hint,
    element: curves.length
      ? stack
      : el("p", { class: "cpl-faint" }, "No loss was recorded. Pass loss= to Recorder.record."),
    draw() {
      const parts = [...new Set(runs.map((run) => store.measuredPart(run)))].join(" or ");
      setText(hint, CURVE_HINTS[kind].replace("split", `${parts} split`));
      if (!axes.begin(store.state.part)) return;
      const { context } = axes.surface;
      axes.boxes.forEach((box, place) => {
        const [{ course, values }, [low, high]] = [curves[place], ranges[place]];
        const [start, end] = course.span;
        const across = (/** @type {number} */ at) => box.left + (box.width * (at - start)) / (end - start);
        context.fillStyle = css(store.theme.ink, 0.6);
        context.fillRect(across(course.now()) - 0.5, box.top, 1, box.height);
        for (const run of runs) {
          const shown = course.shown(run);
          const value = values(run)[shown] ?? null;
          if (value === null) continue;
          const down = box.top + (box.height * (high - value)) / (high - low);
          context.beginPath();
          context.arc(across(course.places(run)[shown]), down, 3.2 * store.theme.scale, 0, 7);
          fill(context, run.colour);
        }
      });
    },
  };
}
