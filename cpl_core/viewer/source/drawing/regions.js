// Decision regions in the plane.
import { el } from "../common/dom.js";
import { fill, tracePath } from "./marks.js";
import { css } from "../common/theme.js";

/** @import {Run} from "../player/scene.js" @import {Camera} from "../player/stage/camera.js" @import {Surface} from "./surface.js" */

const REGION_OPACITY = 0.13;

/** The part of a polygon that is nearer to `own` than to `rival`. @param {number[][]} polygon @param {number[]} own @param {number[]} rival */
function nearerPart(polygon, own, rival) {
  const lead = (/** @type {number[]} */ [x, y]) =>
    (x - (own[0] + rival[0]) / 2) * (own[0] - rival[0]) + (y - (own[1] + rival[1]) / 2) * (own[1] - rival[1]);
  return polygon.flatMap((corner, place) => {
    const next = polygon[(place + 1) % polygon.length];
    const [here, there] = [lead(corner), lead(next)];
    const crossing = corner.map((value, axis) => value + ((next[axis] - value) * here) / (here - there));
    return [...(here >= 0 ? [corner] : []), ...(here * there < 0 ? [crossing] : [])];
  });
}

/** Each proxy's nearest pixels. Cosine proxies must be equally long, which makes these wedges. @param {Surface} surface @param {number[][]} places @param {number[][]} colours */
export function drawNearestRegions({ context, width, height }, places, colours) {
  places.forEach((own, k) => {
    let polygon = [
      [0, 0],
      [width, 0],
      [width, height],
      [0, height],
    ];
    for (const rival of places) if (rival !== own) polygon = nearerPart(polygon, own, rival);
    tracePath(context, polygon);
    fill(context, css(colours[k], REGION_OPACITY));
  });
}

/** A baseline's predictions, as they were recorded on a grid. @param {Surface} surface @param {Run} run @param {number} snapshot @param {Camera} camera */
export function drawRecordedRegions({ context }, { arrays, epochs, samples }, snapshot, { across, down, scale }) {
  const cells = Math.sqrt(arrays.regions.length / epochs.length);
  const image = new ImageData(cells, cells);
  for (let cell = 0; cell < cells * cells; cell++) {
    image.data.set(samples.colours[arrays.regions[snapshot * cells * cells + cell]], 4 * cell);
    image.data[4 * cell + 3] = 255 * REGION_OPACITY;
  }
  const sheet = el("canvas", { width: String(cells), height: String(cells) });
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  const [left, bottom, side] = arrays.region_box.subarray(3 * snapshot);
  context.save();
  context.transform(scale, 0, 0, -scale, across[3], down[3]);
  context.drawImage(sheet, left, bottom, side, side);
  context.restore();
}
