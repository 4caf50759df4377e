// Decision regions in the plane.
import { distance } from "../common/maths.js";
import { css } from "../common/theme.js";
import { sheetOf } from "./pen.js";

/** @import {Camera} from "../player/stage/camera.js" @import {Pen} from "./pen.js" */

const REGION_OPACITY = 0.13;

/** The part of a polygon where `lead`, a linear function, is not negative. @param {number[][]} polygon @param {(point: number[]) => number} lead */
function leadingPart(polygon, lead) {
  return polygon.flatMap((corner, place) => {
    const next = polygon[(place + 1) % polygon.length];
    const [here, there] = [lead(corner), lead(next)];
    const crossing = corner.map((value, axis) => value + ((next[axis] - value) * here) / (here - there));
    return [...(here >= 0 ? [corner] : []), ...(here * there < 0 ? [crossing] : [])];
  });
}

/** Where each class's score is the highest. Of two classes with the same scores, the lower wins. @param {Pen} pen @param {number[][]} scores Each is its row times (x, y, 1). @param {number[][]} colours */
export function drawRegions(pen, scores, colours) {
  const corners = [0, 1, 1, 0].map((across, at) => [across * pen.width, at < 2 ? 0 : pen.height]);
  scores.forEach((own, k) => {
    let polygon = corners;
    scores.forEach((rival, other) => {
      const [a, b, c] = own.map((part, place) => part - rival[place]);
      if (Math.hypot(a, b) > 1e-9) polygon = leadingPart(polygon, ([x, y]) => a * x + b * y + c);
      else if (other < k) polygon = [];
    });
    // Wedges meet in one point, and corners that nearly coincide there leave holes in the fill.
    const apart = polygon.filter((corner, at) => !at || distance(corner, polygon[at - 1]) > 0.05);
    pen.path(apart).fill(css(colours[k], REGION_OPACITY));
  });
}

/**
 * Predictions that were recorded on a square grid.
 * @param {Pen} pen @param {ArrayLike<number>} classes Row by row. @param {number[][]} colours
 * @param {ArrayLike<number>} frame The square's corner and its two sides, each as x, y. @param {Camera} camera
 */
export function drawRecordedRegions({ context }, classes, colours, frame, { across, down, scale }, opacity = 1) {
  const cells = Math.sqrt(classes.length);
  const image = new ImageData(cells, cells);
  for (let cell = 0; cell < classes.length; cell++) {
    image.data.set(colours[classes[cell]], 4 * cell);
    image.data[4 * cell + 3] = 255 * REGION_OPACITY * opacity;
  }
  context.save();
  context.transform(scale, 0, 0, -scale, across[3], down[3]);
  context.transform(frame[2], frame[3], frame[4], frame[5], frame[0], frame[1]);
  context.drawImage(sheetOf(image), 0, 0, 1, 1);
  context.restore();
}
