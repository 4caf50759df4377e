// Curves over the epochs, with a cursor on the clock.
import { Axes, plotlyText } from "../../drawing/axes.js";
import { el, setText } from "../../common/dom.js";
import { fill } from "../../drawing/marks.js";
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
  metrics: "Of the whole split.",
  loss: "Weighted terms, averaged over the training steps since the last snapshot.",
  layout: "Of the proxies, in the full feature space.",
};

/** @param {(number | null)[]} values */
function paddedRange(values) {
  const known = values.filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const pad = Math.max(0.06 * (high - low), 0.01 * Math.abs(high), 1e-3);
  return [low - pad, high + pad];
}

/** @param {Store} store @param {keyof typeof CURVE_HINTS} kind @returns {Tab} */
export function makeCurves(store, kind) {
  const { runs, ticks } = store.scene;
  const groupOf = (/** @type {Run} */ run) =>
    kind === "metrics" ? { ...run.curves[store.measuredPart(run)], ...run.curves.own } : (run.curves[kind] ?? {});
  const valuesOf = (/** @type {Run} */ run, /** @type {string} */ name) =>
    Object.hasOwn(groupOf(run), name) ? groupOf(run)[name] : [];
  const names = [...new Set(runs.flatMap((run) => Object.keys(groupOf(run))))].filter((name) => !TABLES_ONLY.has(name));
  const span = [ticks[0], Math.max(store.lastEpoch, ticks[0] + 1e-3)];
  /** @type {number[][]} */
  let ranges = [];
  const axes = new Axes(store, (width, height) => {
    const { scale } = store.theme;
    ranges = names.map((name) => paddedRange(runs.flatMap((run) => valuesOf(run, name))));
    return names.map((name, place) => {
      const [pitch, gutter] = [width / names.length, 38 * scale];
      const box = {
        left: place * pitch + gutter,
        top: 19 * scale,
        width: pitch - gutter - 10,
        height: height - 37 * scale,
      };
      const traces = runs.map((run) => ({
        x: run.epochs,
        y: valuesOf(run, name),
        mode: "lines",
        line: { color: run.colour, width: 1.7 * scale },
        hovertemplate: `${plotlyText(`${run.title} ${run.note}`)}<br>epoch %{x}: %{y:.3f}<extra></extra>`,
      }));
      const title = (kind === "metrics" && CURVE_TITLES.get(name)) || name.replaceAll("_", " ");
      return {
        box,
        traces,
        title,
        x: { range: span, showgrid: false, nticks: 5 },
        y: { range: ranges[place], nticks: 5 },
      };
    });
  });
  axes.element.addEventListener(
    "pointerdown",
    (event) => {
      const hit = axes.hit(event);
      if (hit) store.seek(span[0] + hit.across * (span[1] - span[0]));
    },
    { capture: true },
  );
  const hint = el("span");
  return {
    hint,
    element: names.length
      ? axes.element
      : el("p", { class: "cpl-faint" }, "No loss was recorded. Pass loss= to Recorder.record."),
    draw() {
      const parts = [...new Set(runs.map((run) => store.measuredPart(run)))].join(" or ");
      setText(hint, `${CURVE_HINTS[kind].replace("split", `${parts} split`)} Click to go to an epoch.`);
      if (!axes.begin(store.state.part)) return;
      const { context } = axes.surface;
      axes.boxes.forEach((box, place) => {
        const across = (/** @type {number} */ epoch) =>
          box.left + (box.width * (epoch - span[0])) / (span[1] - span[0]);
        const [low, high] = ranges[place];
        context.fillStyle = css(store.theme.ink, 0.6);
        context.fillRect(across(store.state.epoch) - 0.5, box.top, 1, box.height);
        for (const run of runs) {
          const snapshot = store.frame(run).low;
          const value = valuesOf(run, names[place])[snapshot] ?? null;
          if (value === null) continue;
          context.beginPath();
          context.arc(
            across(run.epochs[snapshot]),
            box.top + (box.height * (high - value)) / (high - low),
            3.2 * store.theme.scale,
            0,
            7,
          );
          fill(context, run.colour);
        }
      });
    },
  };
}
