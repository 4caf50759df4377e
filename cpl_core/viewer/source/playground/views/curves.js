// Both methods' curves over the steps. They change all the time, and so are painted and not plotted.
import { changeDetector, div, el, live, watchSight } from "../../common/dom.js";
import { percent } from "../../common/text.js";
import { Surface } from "../../drawing/surface.js";

/** @type {["accuracy" | "mae" | "onePeak" | "loss", string][]} */
const CURVES = [
  ["accuracy", "Held out: right"],
  ["mae", "Held out: MAE"],
  ["onePeak", "Held out: one peak"],
  ["loss", "Training loss"],
];
const SHORTEST_AXIS = 300;

/** @param {import("../../drawing/pen.js").Pen} pen @param {import("../session.js").Session} session @param {(typeof CURVES)[number][0]} name */
function drawCurve(pen, { history, steps, learners }, name) {
  const isShare = name === "accuracy" || name === "onePeak";
  const values = history.flatMap(({ measures }) => measures.map((own) => own[name])).filter(Number.isFinite);
  const [top, last] = [isShare ? 1 : Math.ceil(Math.max(1, ...values)), Math.max(SHORTEST_AXIS, steps)];
  const [left, pad] = [34 * pen.scale, 7 * pen.scale];
  const across = (/** @type {number} */ step) => left + (step / last) * (pen.width - left - 2);
  const down = (/** @type {number} */ value) => pen.height - pad - (value / top) * (pen.height - 2 * pad);
  for (const level of [0, top]) {
    pen.box(pen.ink(0.12), left, down(level), pen.width, 1);
    pen.text(isShare ? percent(level) : String(level), left / 2 - 1, down(level));
  }
  for (const place of learners.keys()) {
    const points = history.map(({ step, measures }) => [across(step), down(measures[place][name])]);
    pen.path(points.filter(([, y]) => Number.isFinite(y)));
    pen.stroke(pen.ink(place ? 0.55 : 1), 1.7 * pen.scale, place ? [4, 3] : []);
  }
}

/** @param {import("../playground.js").Playground} ground */
export function makeCurves(ground) {
  const element = div("cpl-progress");
  const isInSight = watchSight(element);
  for (const [name, title] of CURVES) {
    const [surface, changed] = [new Surface(ground.redraw, {}), changeDetector()];
    const caption = el("figcaption", { class: "cpl-faint cpl-clipped" }, title);
    live(element.appendChild(el("figure", { class: "cpl-stack" }, caption, surface.element)), () => {
      const { session, theme, running } = ground;
      if ((running && !isInSight()) || !changed(session.history, theme, surface.width, surface.height)) return;
      const pen = surface.begin(theme);
      if (pen) drawCurve(pen, session, name);
    });
  }
  return element;
}
