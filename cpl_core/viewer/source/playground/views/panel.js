// One method: its controls, its two planes and its P.
import { el, setText, watchSight } from "../../common/dom.js";
import { fixed } from "../../common/text.js";
import { makeMethodControls } from "../controls/method.js";
import { makeDistribution } from "./distribution.js";
import { FeaturePlane } from "./feature-plane.js";
import { InputPlane } from "./input-plane.js";
import { Mesh } from "./mesh.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" */

/** Whether a pin has no direction, or that of another. @param {number[][]} pins */
function shareDirections(pins) {
  const angles = pins.map(([x, y]) => Math.atan2(y, x));
  const repeats = angles.some((own, k) => angles.slice(0, k).some((other) => Math.cos(own - other) > 0.9999));
  return repeats || pins.some(([x, y]) => !x && !y);
}

/** Why the method cannot tell some of its proxies apart, or "". @param {Playground} ground @param {number} place */
function proxyTrouble({ session, setup }, place) {
  const { head, method } = session.learners[place];
  const pins = session.constantsOf(setup[session.sides[place]]).pins.filter((pin) => pin !== null);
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
    `${fixed(100 * measures.accuracy, 0)}% right`,
    `MAE ${fixed(measures.mae, 2)}`,
    setup.hidden >= 0 && setup.hidden < session.K ? `◇ ${fixed(100 * measures.found, 0)}% found` : "",
    proxyTrouble(ground, place),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Playground} ground @param {number} place @returns {Part} */
export function makePanel(ground, place) {
  const [mesh, score, controls] = [
    new Mesh(),
    el("strong", { class: "cpl-accuracy" }),
    makeMethodControls(ground, place),
  ];
  const distribution = ground.shows("bars") && makeDistribution(ground, place);
  const hint = !ground.canDraw ? "" : ": drag a ▲, or click it to pin it";
  const views = [
    ...(ground.setup.network && ground.shows("input")
      ? [{ title: "Input", view: new InputPlane(ground, place, mesh) }]
      : []),
    ...(ground.shows("features") ? [{ title: `Features${hint}`, view: new FeaturePlane(ground, place, mesh) }] : []),
    ...(distribution ? [{ title: distribution.title, view: distribution }] : []),
  ];
  const figures = views.map(({ title, view }) =>
    el(
      "figure",
      { class: view instanceof InputPlane ? "cpl-input" : view === distribution ? "cpl-shares" : "cpl-features" },
      el("figcaption", {}, title),
      view.element,
    ),
  );
  const areInSight = figures.map(watchSight);
  const head = el("div", { class: "cpl-bar cpl-method" }, controls.element, ground.shows("score") ? score : "");
  return {
    element: el(
      "section",
      { class: "cpl-side", "aria-label": place ? "Second method" : "First method" },
      head,
      el("div", { class: "cpl-views" }, ...figures),
    ),
    draw() {
      if (ground.writes) {
        controls.draw();
        setText(score, scoreText(ground, place));
      }
      for (const [at, { view }] of views.entries()) if (!ground.running || areInSight[at]()) view.draw();
    },
  };
}
