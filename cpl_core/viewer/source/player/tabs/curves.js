// Curves over the epochs or the layers, with a cursor on the clock or the depth.
import { div, el, note, rebuilt, swatch } from "../../common/dom.js";
import { clamp } from "../../common/maths.js";
import { linearAxis, logAxis, logOf, plot } from "../../drawing/chart.js";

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
const STYLES = { held: "", training: "stroke-dasharray: 2; stroke-width: 0.12em", fixed: "stroke-dasharray: 7 5" };

/**
 * What the curves run along.
 * @typedef {object} Course
 * @property {import("../../drawing/chart.js").Axis} axis
 * @property {(run: Run) => {x: number, name: string}[]} stops
 * @property {() => number} now
 * @property {(run: Run) => number} shown Which of its stops a run is at.
 * @property {(share: number) => void} seek To this share of the axis.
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
  const last = Math.max(store.lastEpoch, first + 1e-3);
  return {
    axis: linearAxis(first, last, 4),
    stops: (run) => run.epochs.map((x) => ({ x, name: `epoch ${x}` })),
    now: () => store.state.epoch,
    shown: (run) => store.frame(run).low,
    seek: (share) => store.seek(first + clamp(share, 0, 1) * (last - first)),
  };
}

/** @param {Store} store @returns {Course} */
function overLayers(store) {
  const [names, steps] = [store.layerNames, store.layerNames.length - 1];
  const stops = (/** @type {Run} */ run) =>
    run.layers?.names.map((name, at, all) => ({ x: at / (all.length - 1), name })) ?? [];
  return {
    axis: { shareOf: (depth) => depth, ticks: names.map((text, at) => ({ value: at / steps, text })) },
    stops,
    now: () => store.state.depth,
    shown: (run) => Math.round(store.state.depth * (stops(run).length - 1)),
    seek: (share) => store.descend(clamp(Math.round(share * steps) / steps, 0, 1)),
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

/** @param {number[][]} lines Their values. @param {Curve} curve @param {boolean} isOverEpochs */
function axisFor(lines, { isLog }, isOverEpochs) {
  const all = lines.map((values) => (isLog ? values.map(logOf) : values).filter(Number.isFinite));
  // An untrained network's ratio can be in the hundreds, and would flatten all that follows.
  const most = isLog && isOverEpochs ? 0.8 + Math.max(0, ...all.map((own) => own.at(-1) ?? 0)) : Infinity;
  const known = all.flat().map((value) => Math.min(value, most));
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const pad = Math.max(0.06 * (high - low), 0.01 * Math.abs(high), 1e-3);
  return (isLog ? logAxis : linearAxis)(low - pad, high + pad);
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @param {Curve} curve */
function chart(store, kind, curve) {
  const [{ runs }, { axis, stops, now, shown, seek }] = [
    store.scene,
    (kind === "layers" ? overLayers : overEpochs)(store),
  ];
  const lines = [true, false].flatMap((isTraining) =>
    runs.map((run) => {
      const values = valuesOf(curve, run, isTraining);
      // A hard layout's diagnostic that training never moves.
      const isFixed = kind === "layout" && run.isHardLayout && values.every((own) => Math.abs(own - values[0]) < 1e-3);
      return {
        name: run.name + (isTraining ? ", training" : isFixed ? ", by construction" : ""),
        style: `stroke: ${run.colour}; ${STYLES[isTraining ? "training" : isFixed ? "fixed" : "held"]}`,
        points: stops(run).map((stop, at) => ({ ...stop, y: values[at] ?? NaN })),
      };
    }),
  );
  const heights = lines.map(({ points }) => points.map(({ y }) => y));
  const up = axisFor(heights, curve, kind !== "layers");
  const dots = lines.slice(runs.length).map(({ points }, place) => {
    const style = () => {
      const { x, y } = points[shown(runs[place])] ?? { x: NaN, y: NaN };
      const where = up.shareOf(y) <= 1 ? `--x: ${axis.shareOf(x)}; --y: ${up.shareOf(y)}` : "display: none";
      return `background: ${runs[place].colour}; ${where}`;
    };
    return el("i", { class: "cpl-swatch", style });
  });
  const picture = plot(axis, up, lines);
  picture.append(...dots, el("i", { class: "cpl-cursor", style: () => `left: ${100 * axis.shareOf(now())}%` }));
  picture.onpointerdown = ({ clientX }) => seek((clientX - picture.getBoundingClientRect().left) / picture.clientWidth);
  const words = [el("strong", { class: "cpl-clipped" }, curve.title), div("cpl-clipped", curve.remark ?? "")];
  const caption = el("figcaption", { class: "cpl-centred", title: curve.title }, ...words);
  return el(
    "figure",
    { class: kind === "layers" ? "cpl-stack cpl-graph cpl-slanted" : "cpl-stack cpl-graph" },
    caption,
    picture,
  );
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Tab} */
export function makeCurves(store, kind) {
  const [{ runs }, curves] = [store.scene, curvesOf(store, kind)];
  const parts = () => [...new Set(runs.map((run) => store.measuredPart(run)))].join(" or ");
  const hint = el("span", {}, () => CURVE_HINTS[kind].replace("split", `${parts()} split`));
  if (!curves.length && kind === "loss")
    return { hint, element: note("No loss was recorded. Pass loss= to Recorder.record.") };
  if (!curves.length) return { hint, element: note("Too few samples are tracked to measure this.") };
  const make = () => {
    const names = runs.map((run) => el("span", {}, swatch(run.colour), run.name));
    const dash = (/** @type {string} */ look) => el("i", { class: "cpl-dash", style: `border-top-style: ${look}` });
    const sides = [el("span", {}, dash("solid"), " held out"), el("span", {}, dash("dotted"), " training")];
    const hasTraining = curves.some((curve) => isKnown(store, curve, true));
    const key = div("cpl-bar cpl-run-key", ...names, ...(hasTraining ? sides : []));
    return [div("cpl-columns", ...curves.map((curve) => chart(store, kind, curve))), key];
  };
  const element = el("div", { class: "cpl-curves", style: `--curves: ${curves.length}` });
  return { hint, element: rebuilt(element, () => [store.state.part], make) };
}
