// The ringed sample's P as bars, under the Q and the U that its method aims at.
import { div, el } from "../../common/dom.js";
import { countPeaks, distance, range } from "../../common/maths.js";
import { counted } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { drawOneGrade } from "../../drawing/bars.js";
import { Surface } from "../../drawing/surface.js";
import { classAt } from "../training/learner.js";
import { MARK_COLOURS, opacityOf } from "./marks.js";

/** @import {Playground} from "../playground.js" */

/** @type {Record<string, string | undefined>} */
const LOSS_TITLES = { basic: "basic loss", unimodal: "α · unimodal loss" };

/** @param {Playground} ground @param {number} place */
export function makeDistribution(ground, place) {
  const surface = new Surface(ground.redraw, { role: "img" });
  let words = /** @type {string[]} */ ([]);
  const unbroken = () => words.map((word) => word.replaceAll(" ", "\u00a0")).join(" · ");
  const keys = ["P", "Q", "U"].map((mark) => el("var", { "data-mark": mark }, mark));
  /** @type {Record<string, number[][]>} */
  let drawn = {};
  surface.canvas.onpointermove = surface.canvas.onpointerleave = (event) => {
    const [x, y] = surface.locate(event);
    const near = ["Q", "U"].find((mark) => drawn[mark]?.some((dot) => distance(dot, [x, y]) < 9));
    const onBar = drawn.P?.some(
      ([at, top], _, [first, second]) => Math.abs(at - x) < 0.4 * (second[0] - first[0]) && y > top - 4,
    );
    ground.light(event.type === "pointerleave" ? "" : (near ?? (onBar ? "P" : "")));
  };
  return {
    element: div(
      "cpl-distribution",
      surface.element,
      el("p", { class: "cpl-faint cpl-reading", "data-testid": "cpl-reading" }, unbroken),
    ),
    title: el("span", {}, ...keys, " of the ringed sample"),
    draw() {
      const { session, theme, palette } = ground;
      const [learner, probe, label] = [session.learners[place], session.probe(place), session.probeLabel];
      const [p, aims] = [learner.head.probabilities(probe), learner.head.aims(label)];
      const shown = { P: p, Q: ground.shows("q") ? aims.q : [], U: ground.shows("u") ? (aims.u ?? []) : [] };
      Object.values(shown).forEach((values, at) => (keys[at].hidden = !values.length));
      const [peaks, predicted] = [countPeaks(p), classAt(learner.head.regions(), probe[0], probe[1])];
      const losses = ground.shows("loss") ? Object.entries(learner.pulls(probe, label).losses) : [];
      // Without a network or a loss, the ring is only a place, and has no true grade.
      const hasGrade = session.setup.network || ground.shows("loss");
      words = [
        hasGrade ? `grade ${label}, given ${predicted}` : `given grade ${predicted}`,
        counted(peaks, "peak"),
        ...losses.map(([name, loss]) => `${LOSS_TITLES[name] ?? "loss"} ${Math.max(0, loss).toFixed(3)}`),
      ];
      if (!ground.running) surface.canvas.ariaLabel = `P: ${p.map((share) => share.toFixed(2)).join(", ")}`;
      const pen = surface.begin(theme, ground.isHurried);
      if (!pen) return;
      const colourOf = (/** @type {"P" | "Q" | "U"} */ mark) => css(MARK_COLOURS[mark], opacityOf(ground, mark));
      const lines = [
        { values: shown.U, colour: colourOf("U"), width: 2 * pen.scale, dashes: [5, 4] },
        { values: shown.Q, colour: colourOf("Q"), width: 2 * pen.scale, hasDots: true },
      ];
      const [room, marks] = [{ left: 0, top: 0, width: pen.width, height: pen.height }, range(p.length).map(String)];
      const placeOf = drawOneGrade(pen, room, { bars: p, lines }, marks, 1, () => colourOf("P"), hasGrade ? label : -1);
      drawn = Object.fromEntries(Object.entries(shown).map(([mark, values]) => [mark, values.map(placeOf)]));
      const [[left, floor], pitch] = [placeOf(0, -0.4), drawn.P[1][0] - drawn.P[0][0]];
      palette.forEach((colour, k) => pen.box(css(colour), left + k * pitch, floor + 1, 0.8 * pitch, 2.5));
    },
  };
}
