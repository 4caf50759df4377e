// One method: its controls, its two planes and its P.
import { div, el, live, watchSight } from "../../common/dom.js";
import { fixed, percent } from "../../common/text.js";
import { makeMethodControls } from "../controls/method.js";
import { makeDistribution } from "./distribution.js";
import { FeaturePlane } from "./feature-plane.js";
import { InputPlane } from "./input-plane.js";
import { Mesh } from "./mesh.js";

/** @import {Playground} from "../playground.js" */

/** Whether a pin has no direction, or that of another. @param {number[][]} pins */
function shareDirections(pins) {
  const angles = pins.map(([x, y]) => Math.atan2(y, x));
  const repeats = angles.some((own, k) => angles.slice(0, k).some((other) => Math.cos(own - other) > 0.9999));
  return repeats || pins.some(([x, y]) => !x && !y);
}

/** Why the method cannot tell some of its proxies apart, or "". @param {Playground} ground @param {number} place */
function proxyTrouble({ session }, place) {
  const { head, method } = session.learners[place];
  const pins = session.sideAt(place).pins.filter((pin) => pin !== null);
  if (method.recipe?.similarity === "cosine" && shareDirections(pins))
    return "a cosine sees only directions, so each pin needs its own";
  const isDrawn = pins.length === session.K;
  if (!head.proxies.length || !(isDrawn || session.steps > 100) || 2 * session.spots(place) > session.K) return "";
  return isDrawn ? "the pins are too close to tell apart" : "the proxies have collapsed";
}

/** @param {Playground} ground @param {number} place */
function scoreText(ground, place) {
  const { session, setup } = ground;
  const measures = session.measures[place];
  if (!measures || !session.data.heldOut.length) return proxyTrouble(ground, place);
  const parts = [
    `${percent(measures.accuracy)} right`,
    `MAE ${fixed(measures.mae, 2)}`,
    setup.hidden >= 0 && setup.hidden < session.K ? `◇ ${percent(measures.found)} found` : "",
    proxyTrouble(ground, place),
  ];
  return parts.filter(Boolean).join(" · ");
}

/**
 * While it trains, only a view that is in sight is drawn.
 * @param {Playground} ground @param {string} name Its classes. @param {Node | string} title @param {{element: HTMLElement, draw: () => void}} view
 */
function viewFigure(ground, name, title, view) {
  const figure = el(
    "figure",
    { class: `cpl-stack ${name}` },
    el("figcaption", { class: "cpl-faint cpl-clipped" }, title),
    view.element,
  );
  const isInSight = watchSight(figure);
  return live(figure, () => (!ground.running || isInSight()) && view.draw());
}

/** @param {Playground} ground @param {number} place */
export function makePanel(ground, place) {
  const [mesh, views] = [new Mesh(), div("cpl-views")];
  const title = ground.canDraw ? "Features: drag a ▲, or click it to pin it" : "Features";
  if (ground.setup.network && ground.shows("input"))
    views.append(viewFigure(ground, "cpl-plane cpl-input", "Input", new InputPlane(ground, place, mesh)));
  if (ground.shows("features"))
    views.append(viewFigure(ground, "cpl-plane cpl-features", title, new FeaturePlane(ground, place, mesh)));
  const bars = ground.shows("bars") && makeDistribution(ground, place);
  if (bars) views.append(viewFigure(ground, "cpl-shares", bars.title, bars));
  const score = ground.shows("score") ? el("strong", { class: "cpl-accuracy" }, () => scoreText(ground, place)) : "";
  const head = div("cpl-bar cpl-method", makeMethodControls(ground, place), score);
  return el(
    "section",
    { class: "cpl-stack cpl-side", "aria-label": place ? "Second method" : "First method" },
    head,
    views,
  );
}
