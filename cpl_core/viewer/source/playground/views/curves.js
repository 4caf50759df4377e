// Both methods' curves over the steps.
import { div, el, rebuilt, watchSight } from "../../common/dom.js";
import { percent } from "../../common/text.js";
import { linearAxis, plot } from "../../drawing/chart.js";

/** @import {Session} from "../session.js" */

/** @type {["accuracy" | "mae" | "onePeak" | "loss", string][]} */
const CURVES = [
  ["accuracy", "Held out: right"],
  ["mae", "Held out: MAE"],
  ["onePeak", "Held out: one peak"],
  ["loss", "Training loss"],
];
const STYLES = ["stroke: currentColor", "stroke: var(--faint); stroke-dasharray: 4 3"];
const SHORTEST_AXIS = 300;

/** @param {Session} session @param {(typeof CURVES)[number]} curve */
function chart({ history, steps, learners }, [name, title]) {
  const lines = learners.map(({ method }, place) => ({
    name: method.title,
    style: STYLES[place],
    points: history.map(({ step, measures }) => ({ x: step, y: measures[place][name], name: `step ${step}` })),
  }));
  const values = lines.flatMap(({ points }) => points.map(({ y }) => y)).filter(Number.isFinite);
  const isShare = name === "accuracy" || name === "onePeak";
  const up = isShare ? linearAxis(0, 1.01, 3, percent) : linearAxis(0, 1.01 * Math.ceil(Math.max(1, ...values)), 3);
  const picture = plot(linearAxis(0, Math.max(SHORTEST_AXIS, steps), 3), up, lines);
  return el("figure", { class: "cpl-stack cpl-graph" }, el("figcaption", { class: "cpl-clipped" }, title), picture);
}

/** @param {import("../playground.js").Playground} ground */
export function makeCurves(ground) {
  const element = div("cpl-progress");
  const isInSight = watchSight(element);
  const causes = () => [(!ground.running || isInSight()) && ground.session.history];
  return rebuilt(element, causes, () => CURVES.map((curve) => chart(ground.session, curve)));
}
