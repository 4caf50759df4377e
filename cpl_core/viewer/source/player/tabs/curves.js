// Curves over the epochs or the layers, with a cursor on the clock or the depth.
import { div, el, live, note, swatch } from "../../common/dom.js";
import { clamp } from "../../common/maths.js";
import { brief } from "../../common/text.js";
import { Axes, plotlyText } from "../../drawing/axes.js";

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
 * What the curves run along.
 * @typedef {object} Course
 * @property {number[]} span
 * @property {object} ticks
 * @property {(run: Run) => {x: number, name: string}[]} stops
 * @property {() => number} now
 * @property {(run: Run) => number} shown Which of its stops a run is at.
 * @property {(x: number) => void} seek
 *
 * @typedef {object} Curve
 * @property {string} title
 * @property {string} [remark]
 * @property {boolean} [isLog]
 * @property {(run: Run, isTraining: boolean) => ArrayLike<number | null> | undefined} values
 */

/** @param {Store} store @returns {Course} */
function overEpochs(store) {
  const [first] = store.scene.ticks;
  return {
    span: [first, Math.max(store.lastEpoch, first + 1e-3)],
    ticks: { nticks: 5 },
    stops: (run) => run.epochs.map((x) => ({ x, name: `epoch ${x}` })),
    now: () => store.state.epoch,
    shown: (run) => store.frame(run).low,
    seek: (epoch) => store.seek(epoch),
  };
}

/** @param {Store} store @returns {Course} */
function overLayers(store) {
  const [names, steps] = [store.layerNames, store.layerNames.length - 1];
  const stops = (/** @type {Run} */ run) =>
    run.layers?.names.map((name, at, all) => ({ x: at / (all.length - 1), name })) ?? [];
  return {
    span: [-0.06, 1.06],
    ticks: { tickvals: names.map((_, at) => at / steps), ticktext: names.map(plotlyText), tickangle: -45 },
    stops,
    now: () => store.state.depth,
    shown: (run) => Math.round(store.state.depth * (stops(run).length - 1)),
    seek: (depth) => store.descend(clamp(Math.round(depth * steps) / steps, 0, 1)),
  };
}

/** NaN stands for what is unknown. @param {Curve} curve @param {Run} run @param {boolean} isTraining */
const valuesOf = (curve, run, isTraining) => Array.from(curve.values(run, isTraining) ?? [], (value) => value ?? NaN);

/** @param {Store} store @param {Curve} curve @param {boolean} isTraining @param {number} least */
function isKnown({ scene }, curve, isTraining, least = 1) {
  return scene.runs.some((run) => valuesOf(curve, run, isTraining).filter(Number.isFinite).length >= least);
}

/** @param {Store} store @param {boolean} inLayers */
function geometryCurves(store, inLayers) {
  /** @type {Curve[]} */
  const curves = Object.entries(GEOMETRY).map(([name, remark]) => ({
    title: store.scene.geometry[name],
    remark,
    isLog: name === "within_between",
    values(run, isTraining) {
      const own = (isTraining ? "train_" : "") + name;
      return inLayers ? run.arrays[`layer_${own}`] : run.curves.geometry[own];
    },
  }));
  curves.push({
    title: "Q against the raters",
    remark: "1: Q is their confusion",
    values: (run, isTraining) => (inLayers || isTraining ? [] : run.curves.raters?.closeness),
  });
  // Of some measures, a run of an earlier release has only the last layer's.
  return curves.filter((curve) => [false, true].some((side) => isKnown(store, curve, side, inLayers ? 2 : 1)));
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Curve[]} */
function curvesOf(store, kind) {
  if (kind === "geometry" || kind === "layers") return geometryCurves(store, kind === "layers");
  const groupOf = (/** @type {Run} */ run, isTraining = false) => {
    if (kind !== "metrics") return (!isTraining && run.curves[kind]) || {};
    if (isTraining) return (store.state.part === "all" && run.curves.train) || {};
    return { ...run.curves[store.measuredPart(run)], ...run.curves.own };
  };
  const names = [...new Set(store.scene.runs.flatMap((run) => Object.keys(groupOf(run))))];
  return names
    .filter((name) => !TABLES_ONLY.has(name))
    .map((name) => ({
      title: (kind === "metrics" && CURVE_TITLES.get(name)) || name.replaceAll("_", " "),
      values: (run, isTraining) => new Map(Object.entries(groupOf(run, isTraining))).get(name),
    }));
}

/** Where a value stands on its curve's axis. @param {Curve} curve @param {number} value */
const onAxis = ({ isLog }, value) => (isLog ? Math.log10(Math.max(1e-4, value)) : value);

/** @param {number[][]} lines Their values. @param {Curve} curve @param {boolean} isOverEpochs */
function axisFor(lines, curve, isOverEpochs) {
  const all = lines.map((values) => values.map((value) => onAxis(curve, value)).filter(Number.isFinite));
  // An untrained network's ratio can be in the hundreds, and would flatten all that follows.
  const most = curve.isLog && isOverEpochs ? 0.8 + Math.max(0, ...all.map((own) => own.at(-1) ?? 0)) : Infinity;
  const known = all.flat().map((value) => Math.min(value, most));
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const pad = Math.max(0.06 * (high - low), 0.01 * Math.abs(high), 1e-3);
  const [range, decades] = [[low - pad, high + pad], high - low + 2 * pad];
  if (!curve.isLog) return { range, nticks: 5 };
  // The wider its range, the fewer ticks each power of ten gets.
  const factors = decades > 3 ? [1] : decades > 1 ? [1, 3] : [1, 1.5, 2, 3, 5, 7];
  const tickvals = [-4, -3, -2, -1, 0, 1, 2, 3].flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return { range, type: "log", tickvals, ticktext: tickvals.map(brief) };
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @param {Course} course @param {Curve} curve */
function subplot({ scene, theme }, kind, { span, ticks, stops }, curve) {
  const traces = scene.runs.flatMap((run) =>
    [true, false].map((isTraining) => {
      const y = valuesOf(curve, run, isTraining);
      // A hard layout's diagnostic that training never moves.
      const isFixed = kind === "layout" && run.isHardLayout && y.every((own) => Math.abs(own - y[0]) < 1e-3);
      const [dash, remark] = isTraining
        ? ["2px,2px", ", training"]
        : isFixed
          ? ["dash", ", by construction"]
          : ["solid", ""];
      const line = { color: run.colour, width: (isTraining ? 1.3 : 2) * theme.scale, dash };
      const hovertemplate = `${plotlyText(run.name)}${remark}<br>%{text}: %{y:.3f}<extra></extra>`;
      const [x, text] = [stops(run).map((stop) => stop.x), stops(run).map((stop) => stop.name)];
      return { x, y, text, mode: "lines", line, hovertemplate };
    }),
  );
  const [lines, x] = [traces.map(({ y }) => y), { range: span, showgrid: false, ...ticks }];
  return { title: curve.title, remark: curve.remark, traces, x, y: axisFor(lines, curve, kind !== "layers") };
}

/** The curves side by side, each with the cursor and a dot for each run. @param {Store} store @param {keyof typeof CURVE_HINTS} kind @param {Curve[]} curves */
function makePlots(store, kind, curves) {
  const course = (kind === "layers" ? overLayers : overEpochs)(store);
  const [start, end] = course.span;
  let subplots = /** @type {ReturnType<typeof subplot>[]} */ ([]);
  const axes = new Axes(store, (width, height) => {
    const [{ scale }, pitch] = [store.theme, width / curves.length];
    subplots = curves.map((curve) => subplot(store, kind, course, curve));
    return subplots.map((own, place) => {
      const [gutter, top, below] = [34, own.remark ? 31 : 19, kind === "layers" ? 44 : 18].map((room) => room * scale);
      const box = { left: place * pitch + gutter, top, width: pitch - gutter - 10, height: height - top - below };
      return { ...own, box };
    });
  });
  const seek = (/** @type {MouseEvent} */ event) => {
    const hit = axes.hit(event);
    if (hit) course.seek(start + hit.across * (end - start));
  };
  axes.element.addEventListener("pointerdown", seek, { capture: true });
  return live(axes.element, () => {
    const pen = axes.begin(store.state.part);
    if (!pen) return;
    axes.boxes.forEach(({ left, top, width, height }, place) => {
      const [{ traces }, [low, high]] = [subplots[place], subplots[place].y.range];
      const across = (/** @type {number} */ x) => left + (width * (x - start)) / (end - start);
      pen.box(pen.ink(0.6), across(course.now()) - 0.5, top, 1, height);
      store.scene.runs.forEach((run, at) => {
        const [{ x, y }, shown] = [traces[2 * at + 1], course.shown(run)];
        const down = (high - onAxis(curves[place], y[shown])) / (high - low);
        if (down >= 0) pen.circle([across(x[shown]), top + height * down], 3.2).fill(run.colour);
      });
    });
  });
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Tab} */
export function makeCurves(store, kind) {
  const [{ runs }, curves] = [store.scene, curvesOf(store, kind)];
  const parts = () => [...new Set(runs.map((run) => store.measuredPart(run)))].join(" or ");
  const hint = el("span", {}, () => CURVE_HINTS[kind].replace("split", `${parts()} split`));
  if (!curves.length && kind === "loss")
    return { hint, element: note("No loss was recorded. Pass loss= to Recorder.record.") };
  if (!curves.length) return { hint, element: note("Too few samples are tracked to measure this.") };
  const hidden = () => !curves.some((curve) => isKnown(store, curve, true));
  const sides = Object.entries({ solid: " held out", dotted: " training" }).map(([look, name]) =>
    el("span", { hidden }, el("i", { class: "cpl-dash", style: `border-top-style: ${look}` }), name),
  );
  const key = div("cpl-bar cpl-run-key", ...runs.map((run) => el("span", {}, swatch(run.colour), run.name)), ...sides);
  const look = { class: "cpl-curves", style: `--curves: ${curves.length}` };
  return { hint, element: el("div", look, makePlots(store, kind, curves), key) };
}
