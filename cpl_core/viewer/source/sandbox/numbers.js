// The sandbox's P, Q, U and losses.
import { drawDistributions } from "../drawing/bars.js";
import { el, setText } from "../common/dom.js";
import { haloText } from "../drawing/marks.js";
import { evaluate } from "../common/maths.js";
import { Surface } from "../drawing/surface.js";
import { css } from "../common/theme.js";

/** @import {Sandbox} from "./sandbox.js" */

const READINGS = {
  predicted: "Prediction",
  peaks: "Peaks in P",
  crossEntropy: "Control: −log P(y)",
  basic: "Basic loss: KL(Q ‖ P)",
  unimodal: "Unimodal loss: KL(U ‖ Q)",
  soft: "Soft-CPL: basic + α · unimodal",
};

/** @param {Sandbox} box @returns {import("../player/store.js").Part} */
export function makeSandboxNumbers(box) {
  const surface = new Surface(() => box.redraw());
  const cells = Object.keys(READINGS).map((name) => el("td", { "data-testid": `cpl-${name}` }));
  const table = el(
    "table",
    {},
    ...Object.values(READINGS).map((text, place) => el("tr", {}, el("td", {}, text), cells[place])),
  );
  const key = ["P(f)", "Q(y)", "U(y)"].map((text) =>
    el("span", {}, el("i", { class: `cpl-key-${text[0].toLowerCase()}` }), text),
  );
  const stripes = el("p", { class: "cpl-faint", "data-testid": "cpl-stripes" });
  return {
    element: el(
      "div",
      { class: "cpl-numbers" },
      el("div", { class: "cpl-bar" }, ...key),
      surface.element,
      table,
      stripes,
    ),
    draw() {
      const { state, theme, classes } = box;
      const found = evaluate(state.sample, state.label, state.proxies, state);
      Object.keys(READINGS).forEach((name, place) => {
        setText(cells[place], found[/** @type {keyof typeof READINGS} */ (name)].toFixed(place < 2 ? 0 : 3));
      });
      const share = box.plane.peakedShare;
      const extent = share ? `${Math.max(1, Math.round(100 * share))}% of this view` : "nowhere in this view";
      setText(stripes, `Colours are the decision regions. Stripes mark where P has several peaks: ${extent}.`);
      if (!surface.begin()) return;
      const [{ context }, gutter] = [surface, 26 * theme.scale];
      const frame = {
        left: gutter,
        top: gutter / 3,
        width: surface.width - gutter,
        height: surface.height - 1.2 * gutter,
      };
      for (const level of [0, 0.5, 1]) {
        const y = frame.top + frame.height * (1 - level);
        context.fillStyle = css(theme.ink, 0.12);
        context.fillRect(frame.left, y, frame.width, 1);
        haloText(context, theme, String(level), gutter / 2, y, 400);
      }
      classes.marks.forEach((mark, k) => {
        const x = frame.left + ((k + 0.5) * frame.width) / state.K;
        haloText(context, theme, mark, x, surface.height - 0.4 * gutter, k === state.label ? 700 : 400);
      });
      drawDistributions(context, theme, frame, classes.colours, found);
    },
  };
}
