// Curves over the epochs or the layers, with a cursor on the clock or the depth.
import { Axes, plotlyText } from "../../drawing/axes.js";
import { el, setText } from "../../common/dom.js";
import { brief } from "../../common/text.js";
import { css } from "../../common/theme.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

const CURVE_TITLES = new Map([
  ["mae", "MAE"],
  ["class_mae", "class-averaged MAE"],
  ["kappa", "quadratic kappa"],
  ["unimodal", "unimodal share"],
]);
// With these too, the curves would be too narrow to read.
const TABLES_ONLY = new Set(["within_one", "far_misses", "worst_class_mae", "least_sensitivity"]);
// The measures of geometry that are drawn, and how each is read.
const GEOMETRY = {
  within_between: "lower: tighter classes",
  sample_order: "1: distance follows grade",
  neighbour_gap: "lower: neighbours alike",
  first_axis_share: "1: samples on a line",
  means_on_line: "1: class means on a line",
  q_peak: "1: Q is no longer soft",
};
const CURVE_HINTS = {
  geometry: "Of the tracked samples, in all dimensions. Click to go to an epoch.",
  layers: "Of the tracked samples, at the best epoch. Click to go to a layer.",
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
 * @typedef {object} Curve
 * @property {string} title
 * @property {string} [remark]
 * @property {boolean} [isLog]
 * @property {Course} course
 * @property {(run: Run, isTraining: boolean) => (number | null)[]} values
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
  const named = store.scene.runs.map(names).find((own) => own.length > steps) ?? [];
  return {
    span: [-0.06, 1.06],
    ticks: { tickvals: named.map((_, place) => place / steps), ticktext: named.map(plotlyText), tickangle: -45 },
    places: (run) => names(run).map((_, place, all) => place / (all.length - 1)),
    names,
    now: () => store.state.depth,
    shown: (run) => Math.round(store.state.depth * (names(run).length - 1)),
    seek: (depth) => store.descend(Math.max(0, Math.min(1, Math.round(depth * steps) / steps))),
  };
}

/** @param {Store} store @param {boolean} inLayers @returns {Curve[]} */
function geometryCurves(store, inLayers) {
  const curves = Object.entries(GEOMETRY).map(([name, remark]) => ({
    title: store.scene.geometry[name],
    remark,
    isLog: name === "within_between",
    course: inLayers ? overLayers(store) : overEpochs(store),
    values(/** @type {Run} */ run, /** @type {boolean} */ isTraining) {
      const own = (isTraining ? "train_" : "") + name;
      const values = (inLayers ? run.arrays[`layer_${own}`] : run.curves.geometry[own]) ?? [];
      return Array.from(values, (value) => (Number.isFinite(value) ? value : null));
    },
  }));
  curves.push({
    title: "Q against the raters",
    remark: "1: Q is their confusion",
    isLog: false,
    course: overEpochs(store),
    values: (run, isTraining) => (!inLayers && !isTraining && run.curves.raters?.closeness) || [],
  });
  // Of some measures, a run of an earlier release has only the last layer's.
  const isKnown = (/** @type {(number | null)[]} */ values) =>
    values.filter((at) => at !== null).length > Number(inLayers);
  return curves.filter(({ values }) =>
    store.scene.runs.some((run) => isKnown(values(run, false)) || isKnown(values(run, true))),
  );
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Curve[]} */
function curvesOf(store, kind) {
  if (kind === "geometry" || kind === "layers") return geometryCurves(store, kind === "layers");
  const groupOf = (/** @type {Run} */ run, isTraining = false) => {
    if (isTraining) return (kind === "metrics" && store.state.part === "all" && run.curves.train) || {};
    return kind === "metrics"
      ? { ...run.curves[store.measuredPart(run)], ...run.curves.own }
      : (run.curves[kind] ?? {});
  };
  const names = [...new Set(store.scene.runs.flatMap((run) => Object.keys(groupOf(run))))];
  return names
    .filter((name) => !TABLES_ONLY.has(name))
    .map((name) => ({
      title: (kind === "metrics" && CURVE_TITLES.get(name)) || name.replaceAll("_", " "),
      course: overEpochs(store),
      values: (run, isTraining) =>
        Object.hasOwn(groupOf(run, isTraining), name) ? groupOf(run, isTraining)[name] : [],
    }));
}

/** Where a value stands on its curve's axis. @param {Curve} curve @param {number | null} value */
const onAxis = ({ isLog }, value) => (value === null || !isLog ? value : Math.log10(Math.max(1e-4, value)));

/** Ticks at 1 and 3 of each power of ten, or only at 1 over a wide range. @param {number[]} range Of logarithms. */
function logTicks([low, high]) {
  const factors = high - low > 3 ? [1] : high - low > 1 ? [1, 3] : [1, 1.5, 2, 3, 5, 7];
  const tickvals = [-4, -3, -2, -1, 0, 1, 2, 3].flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return { type: "log", tickvals, ticktext: tickvals.map(brief) };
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
    const lines = runs.flatMap((run) => [true, false].map((isTraining) => ({ run, isTraining })));
    ranges = curves.map((curve) => {
      const all = lines.map(({ run, isTraining }) => curve.values(run, isTraining).map((at) => onAxis(curve, at)));
      // An untrained network's ratio can be in the hundreds, and would flatten all that follows.
      const most =
        curve.isLog && kind === "geometry" ? 0.8 + Math.max(0, ...all.map((own) => own.at(-1) ?? 0)) : Infinity;
      return paddedRange(all.flat().map((at) => at && Math.min(at, most)));
    });
    return curves.map(({ title, remark, isLog, course, values }, place) => {
      const [pitch, gutter] = [width / curves.length, 34 * scale];
      const [above, below] = [(remark ? 31 : 19) * scale, (kind === "layers" ? 44 : 18) * scale];
      const box = {
        left: place * pitch + gutter,
        top: above,
        width: pitch - gutter - 10,
        height: height - above - below,
      };
      const traces = lines.map(({ run, isTraining }) => {
        const isFixed = kind === "layout" && holdsByConstruction(run, values(run, false));
        return {
          x: course.places(run),
          y: values(run, isTraining),
          text: course.names(run),
          mode: "lines",
          line: {
            color: run.colour,
            width: (isTraining ? 1.3 : 2) * scale,
            dash: isTraining ? "2px,2px" : isFixed ? "dash" : "solid",
          },
          hovertemplate: `${plotlyText(run.name)}${isTraining ? ", training" : ""}<br>%{text}: %{y:.3f}${isFixed ? ", by construction" : ""}<extra></extra>`,
        };
      });
      const x = { range: course.span, showgrid: false, ...course.ticks };
      return {
        box,
        traces,
        title,
        remark,
        x,
        y: { range: ranges[place], nticks: 5, ...(isLog ? logTicks(ranges[place]) : {}) },
      };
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
  const key = runs.map((run) => el("span", {}, el("i", { style: `background: ${run.colour}` }), run.name));
  const sides = el(
    "span",
    {},
    el("i", { class: "cpl-key-held" }),
    "held out",
    el("i", { class: "cpl-key-train" }),
    "training",
  );
  const look = { class: "cpl-curves", style: `--curves: ${curves.length}` };
  const stack = el("div", look, axes.element, el("div", { class: "cpl-run-key" }, ...key, sides));
  return {
    hint,
    element: curves.length
      ? stack
      : el(
          "p",
          { class: "cpl-faint" },
          kind === "loss"
            ? "No loss was recorded. Pass loss= to Recorder.record."
            : "Too few samples are tracked to measure this.",
        ),
    draw() {
      const parts = [...new Set(runs.map((run) => store.measuredPart(run)))].join(" or ");
      setText(hint, CURVE_HINTS[kind].replace("split", `${parts} split`));
      sides.hidden = !curves.some((curve) => runs.some((run) => curve.values(run, true).some((at) => at !== null)));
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
          const value = onAxis(curves[place], values(run, false)[shown] ?? null);
          if (value === null || value > high) continue;
          const down = box.top + (box.height * (high - value)) / (high - low);
          context.beginPath();
          context.arc(across(course.places(run)[shown]), down, 3.2 * store.theme.scale, 0, 7);
          context.fillStyle = run.colour;
          context.fill();
        }
      });
    },
  };
}
