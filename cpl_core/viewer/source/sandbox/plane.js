// The sandbox's plane: regions, proxies and the sample, and dragging them.
import { changeDetector, el } from "../common/dom.js";
import { drawGrid, drawProxies, drawRing, haloText } from "../drawing/marks.js";
import { countPeaks, logShares } from "../common/maths.js";
import { drawNearestRegions, drawWedges } from "../drawing/regions.js";
import { Surface } from "../drawing/surface.js";
import { css } from "../common/theme.js";

/** @import {Sandbox} from "./sandbox.js" */

// The plane shows at least this far from the origin, on both axes.
export const PLANE_REACH = 4;
const HATCH_CELL = 4;
const GRAB_PIXELS = 22;

export class SandboxPlane {
  /** @param {Sandbox} box */
  constructor(box) {
    this.box = box;
    this.surface = new Surface(() => box.redraw());
    this.surface.canvas.setAttribute("aria-label", "The feature plane");
    this.hatching = el("canvas");
    this.peakedShare = 0;
    this.changed = changeDetector();
    /** @type {number[] | undefined} */
    let held;
    const { canvas } = this.surface;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      // A finger that touches no point may be about to scroll the page.
      held = this.pointAt(event) ?? (event.pointerType === "touch" ? undefined : box.state.sample);
      canvas.onpointermove?.(event);
    };
    canvas.addEventListener("touchstart", (event) => held && event.preventDefault(), { passive: false });
    canvas.onpointermove = (event) => {
      canvas.style.cursor = held ? "grabbing" : this.pointAt(event) ? "grab" : "crosshair";
      if (!held) return;
      const sides = [this.surface.width, this.surface.height];
      held.splice(
        0,
        2,
        ...this.toPlane(this.surface.locate(event).map((at, axis) => Math.max(8, Math.min(sides[axis] - 8, at)))),
      );
      box.redraw();
    };
    canvas.onlostpointercapture = () => (held = undefined);
  }

  get unit() {
    return Math.min(this.surface.width, this.surface.height) / (2 * PLANE_REACH);
  }

  /** @param {number[]} point */
  toPixels([x, y]) {
    return [this.surface.width / 2 + x * this.unit, this.surface.height / 2 - y * this.unit];
  }

  /** @param {number[]} pixels */
  toPlane([x, y]) {
    return [(x - this.surface.width / 2) / this.unit, (this.surface.height / 2 - y) / this.unit];
  }

  /** @param {PointerEvent} event */
  pointAt(event) {
    const [x, y] = this.toPlane(this.surface.locate(event));
    const distance = (/** @type {number[]} */ point) => this.unit * Math.hypot(point[0] - x, point[1] - y);
    const { sample, proxies } = this.box.state;
    return [sample, ...proxies]
      .filter((point) => distance(point) < GRAB_PIXELS)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  /** Stripes wherever a sample's P would have several peaks. */
  hatch() {
    const { state, theme } = this.box;
    const [width, height] = [this.surface.width, this.surface.height].map((side) => Math.ceil(side / HATCH_CELL));
    const mask = new ImageData(width, height);
    let peaked = 0;
    for (let cell = 0; cell < width * height; cell++) {
      const point = this.toPlane([((cell % width) + 0.5) * HATCH_CELL, (Math.floor(cell / width) + 0.5) * HATCH_CELL]);
      if (countPeaks(logShares(point, state.proxies, state).map(Math.exp)) === 1) continue;
      mask.data[4 * cell + 3] = 255;
      peaked++;
    }
    this.peakedShare = peaked / (width * height);
    const sheet = el("canvas", { width: String(width), height: String(height) });
    sheet.getContext("2d")?.putImageData(mask, 0, 0);
    Object.assign(this.hatching, { width: width * HATCH_CELL, height: height * HATCH_CELL });
    const context = /** @type {CanvasRenderingContext2D} */ (this.hatching.getContext("2d"));
    const bottom = this.hatching.height;
    for (let x = -bottom; x < this.hatching.width; x += 8) {
      context.moveTo(x, bottom);
      context.lineTo(x + bottom, 0);
    }
    context.strokeStyle = css(theme.ink, 0.3);
    context.stroke();
    context.globalCompositeOperation = "destination-in";
    context.drawImage(sheet, 0, 0, this.hatching.width, bottom);
  }

  draw() {
    const { surface, box } = this;
    const [{ state, theme, classes }, { context }] = [box, surface];
    if (!surface.begin()) return;
    if (this.changed(String(state.proxies), state.similarity, state.scale, surface.width, surface.height, theme))
      this.hatch();
    const [places, [left, top]] = [state.proxies.map((point) => this.toPixels(point)), this.toPixels([0, 0])];
    if (state.similarity === "cosine") drawWedges(surface, places, [left, top], classes.colours);
    else drawNearestRegions(surface, places, classes.colours);
    drawGrid(surface, theme, { across: [0, 0, 0, left], down: [0, 0, 0, top], scale: this.unit });
    context.drawImage(this.hatching, 0, 0);
    const large = { ...theme, scale: 1.5 * theme.scale };
    drawProxies(context, large, places, classes, true, state.label);
    const [x, y] = this.toPixels(state.sample);
    drawRing(context, large, [x, y], css(classes.colours[state.label]), 6);
    haloText(context, large, "f", x + 13 * large.scale, y - 8 * large.scale);
  }
}
