// Both methods' curves over the steps.
import { changeDetector, el, watchSight } from "../../common/dom.js";
import { Surface } from "../../drawing/surface.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" */

/** @type {["accuracy" | "mae" | "onePeak" | "loss", string][]} */
const CURVES = [
  ["accuracy", "Held out: right"],
  ["mae", "Held out: MAE"],
  ["onePeak", "Held out: one peak"],
  ["loss", "Training loss"],
];
const SHORTEST_AXIS = 300;

/** @param {Playground} ground @param {import("../../drawing/pen.js").Pen} pen @param {(typeof CURVES)[number][0]} name */
function drawCurve({ session, theme }, pen, name) {
  const [{ history, steps }, { width, height }] = [session, pen];
  const isShare = name === "accuracy" || name === "onePeak";
  const values = history.flatMap(({ measures }) => measures.map((own) => own[name])).filter(Number.isFinite);
  const [top, last] = [isShare ? 1 : Math.ceil(Math.max(1, ...values)), Math.max(SHORTEST_AXIS, steps)];
  const [left, pad] = [34 * theme.scale, 7 * theme.scale];
  const down = (/** @type {number} */ value) => height - pad - (value / top) * (height - 2 * pad);
  for (const level of [0, top]) {
    pen.box(pen.ink(0.12), left, down(level), width, 1);
    pen.text(isShare ? `${100 * level}%` : String(level), left / 2 - 1, down(level), 400);
  }
  for (const place of session.learners.keys()) {
    const points = history.map(({ step, measures }) => [
      left + (step / last) * (width - left - 2),
      down(measures[place][name]),
    ]);
    pen.path(points.filter(([, y]) => Number.isFinite(y)));
    pen.stroke(pen.ink(place ? 0.55 : 1), 1.7 * theme.scale, place ? [4, 3] : []);
  }
}

/** @param {Playground} ground @returns {Part} */
export function makeCurves(ground) {
  const plots = CURVES.map(([name, title]) => ({
    name,
    title,
    surface: new Surface(() => ground.redraw()),
    changed: changeDetector(),
  }));
  const figures = plots.map(({ title, surface }) => el("figure", {}, el("figcaption", {}, title), surface.element));
  const element = el("div", { class: "cpl-progress" }, ...figures);
  const isInSight = watchSight(element);
  return {
    element,
    draw() {
      if (ground.running && !isInSight()) return;
      for (const { name, surface, changed } of plots) {
        if (!surface.width) surface.measure();
        const pen =
          changed(ground.session.history, ground.theme, surface.width, surface.height) && surface.begin(ground.theme);
        if (pen) drawCurve(ground, pen, name);
      }
    },
  };
}
