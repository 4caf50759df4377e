// One method: its controls, its two planes and its P.
import { el, fixed, setText, watchSight } from "../../common/dom.js";
import { makeMethodControls } from "../controls/method.js";
import { makeDistribution } from "./distribution.js";
import { FeaturePlane } from "./feature-plane.js";
import { InputPlane } from "./input-plane.js";
import { Mesh } from "./mesh.js";

/** @import {Playground} from "../playground.js" @import {Part} from "../../player/store.js" */

/** @param {Playground} ground @param {number} place */
function scoreText({ session, setup }, place) {
  const measures = session.measures[place];
  if (!measures || !session.data.heldOut.length) return "";
  const count = session.learners[place].head.proxies.length;
  const parts = [
    `${fixed(100 * measures.accuracy, 0)}% right`,
    `MAE ${fixed(measures.mae, 2)}`,
    setup.hidden >= 0 && setup.hidden < session.K ? `◇ ${fixed(100 * measures.found, 0)}% found` : "",
    session.steps > 100 && count && 2 * session.spots(place) <= count ? "the proxies have collapsed" : "",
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
