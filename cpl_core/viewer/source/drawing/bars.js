// P as bars, with Q and U as lines over them.
import { fill, stroke, tracePath } from "./marks.js";
import { css } from "../common/theme.js";

/** @import {Box} from "./axes.js" @import {Theme} from "../common/theme.js" */

/**
 * @param {CanvasRenderingContext2D} context @param {Theme} theme @param {Box} box @param {number[][]} colours
 * @param {{p: number[], q: number[], u: number[] | null}} shown @param {number} [top] The probability at the box's top.
 */
export function drawDistributions(context, theme, box, colours, { p, q, u }, top = 1) {
  const pitch = box.width / colours.length;
  const place = (/** @type {number} */ value, /** @type {number} */ k) => [
    box.left + (k + 0.5) * pitch,
    box.top + box.height * (1 - Math.min(1, value / top)),
  ];
  p.map(place).forEach(([x, y], k) => {
    context.fillStyle = css(colours[k], 0.9);
    context.fillRect(x - 0.39 * pitch, y, 0.78 * pitch, box.top + box.height - y);
  });
  if (u) {
    tracePath(context, u.map(place));
    stroke(context, css(theme.accent), 2 * theme.scale, [4 * theme.scale, 3 * theme.scale]);
  }
  tracePath(context, q.map(place));
  stroke(context, css(theme.ink, 0.85), 1.2 * theme.scale);
  for (const [x, y] of pitch > 7 ? q.map(place) : []) {
    context.beginPath();
    context.arc(x, y, 2.6 * theme.scale, 0, 2 * Math.PI);
    fill(context, css(theme.paper));
    stroke(context, css(theme.ink), 1.3 * theme.scale);
  }
}
