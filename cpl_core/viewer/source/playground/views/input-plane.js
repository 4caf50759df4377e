// The input plane: the samples over the regions that the network gives each grade, and painting on it.
import { changeDetector, el } from "../../common/dom.js";
import { css } from "../../common/theme.js";
import { drawHiddenSample, drawRing, haloText } from "../../drawing/marks.js";
import { Surface } from "../../drawing/surface.js";
import { REACH } from "../data/shapes.js";
import { asPainted, MOST_PAINTED, rounded } from "../setup.js";
import { classAt } from "../training/learner.js";
import { asMark, dotRadius, drawDots, followArrows, followDrags, MARK_COLOURS } from "./marks.js";
import { MESH } from "./mesh.js";

/** @import {Playground} from "../playground.js" @import {Mesh} from "./mesh.js" */

// Each cell of the mesh is classified at so many points a side, between its corners' features.
const FINENESS = 4;
const BRUSH_RADIUS = 0.2;
export const [RING_TOOL, ERASER] = [-1, -2];

/** One feature at a point inside a cell of the mesh. @param {Float32Array} grid @param {number} at Of that feature at the top left corner. @param {number} across @param {number} down */
function between(grid, at, across, down) {
  const right = (across + 0.5) / FINENESS;
  const above = grid[at] + right * (grid[at + 2] - grid[at]);
  const below = grid[at + 2 * MESH] + right * (grid[at + 2 * MESH + 2] - grid[at + 2 * MESH]);
  return above + ((down + 0.5) / FINENESS) * (below - above);
}

export class InputPlane {
  /** @param {Playground} ground @param {number} place @param {Mesh} mesh */
  constructor(ground, place, mesh) {
    this.ground = ground;
    this.place = place;
    this.mesh = mesh;
    this.surface = new Surface(() => ground.redraw());
    this.element = this.surface.element;
    this.surface.canvas.setAttribute("aria-label", "The input plane");
    const side = (MESH - 1) * FINENESS;
    this.regions = new ImageData(side, side);
    this.regionSheet = el("canvas", { width: String(side), height: String(side) });
    this.sampleSheet = el("canvas");
    this.samplesChanged = changeDetector();
    if (!ground.shows("ring")) return;
    followDrags(this.surface, (pixels, isTouch) => this.grab(pixels, isTouch));
    followArrows(this.surface.canvas, (way) =>
      this.moveRing(ground.session.point.map((at, axis) => at + 0.1 * way[axis])),
    );
    this.surface.canvas.onclick = (event) => this.isPainting || this.moveRing(this.toPlane(this.surface.locate(event)));
  }

  get side() {
    return Math.min(this.surface.width, this.surface.height);
  }

  get isPainting() {
    return this.ground.setup.data === "paint" && this.ground.brush !== RING_TOOL;
  }

  /** @param {number} x @param {number} y */
  toPixels(x, y) {
    const unit = this.side / (2 * REACH);
    return [this.surface.width / 2 + x * unit, this.surface.height / 2 - y * unit];
  }

  /** @param {number[]} pixels */
  toPlane([x, y]) {
    const unit = this.side / (2 * REACH);
    return [(x - this.surface.width / 2) / unit, (this.surface.height / 2 - y) / unit];
  }

  /** @param {number[]} point */
  moveRing(point) {
    this.ground.change({ point: point.map((at) => rounded(Math.max(-REACH, Math.min(REACH, at)))) });
  }

  /** @param {number[]} pixels @param {boolean} isTouch */
  grab(pixels, isTouch) {
    if (this.isPainting) {
      this.paint(this.toPlane(pixels));
      return (/** @type {number[]} */ next) => this.paint(this.toPlane(next));
    }
    const [[x, y], { point }] = [pixels, this.ground.session];
    const ring = this.toPixels(point[0], point[1]);
    if (isTouch && Math.hypot(ring[0] - x, ring[1] - y) > 24) return null;
    return (/** @type {number[]} */ next) => this.moveRing(this.toPlane(next));
  }

  /** A spray, which stops adding where it is dense. @param {number[]} centre */
  paint([x, y]) {
    const { brush, setup } = this.ground;
    const near = new Set(setup.painted.filter((sample) => Math.hypot(sample.x - x, sample.y - y) < BRUSH_RADIUS));
    if (brush === ERASER) return this.ground.change({ painted: setup.painted.filter((sample) => !near.has(sample)) });
    const added = Array.from(
      { length: Math.max(0, 5 - [...near].filter(({ label }) => label === brush).length) },
      () => {
        const [radius, angle] = [BRUSH_RADIUS * Math.sqrt(Math.random()), 2 * Math.PI * Math.random()];
        return { x: asPainted(x + radius * Math.cos(angle)), y: asPainted(y + radius * Math.sin(angle)), label: brush };
      },
    );
    if (added.length) this.ground.change({ painted: [...setup.painted, ...added].slice(0, MOST_PAINTED) });
  }

  paintRegions() {
    const { session, palette } = this.ground;
    const [{ grid }, regions] = [
      this.mesh.update(this.ground, this.place),
      session.learners[this.place].head.regions(),
    ];
    const [pixels, side] = [new Uint32Array(this.regions.data.buffer), this.regions.width];
    const colours = Uint32Array.from(palette, ([red, green, blue]) => (70 << 24) | (blue << 16) | (green << 8) | red);
    const classes = new Uint8Array(MESH * MESH).map((_, point) =>
      classAt(regions, grid[2 * point], grid[2 * point + 1]),
    );
    for (let row = 0; row < MESH - 1; row++) {
      for (let column = 0; column < MESH - 1; column++) {
        const top = row * MESH + column;
        const own = classes[top];
        // A class's region among the features is convex, so it holds all that lies between four of its points.
        const isPlain = own === classes[top + 1] && own === classes[top + MESH] && own === classes[top + MESH + 1];
        for (let down = 0; down < FINENESS; down++) {
          for (let across = 0; across < FINENESS; across++) {
            const k = isPlain
              ? own
              : classAt(regions, between(grid, 2 * top, across, down), between(grid, 2 * top + 1, across, down));
            pixels[(row * FINENESS + down) * side + column * FINENESS + across] = colours[k];
          }
        }
      }
    }
    this.regionSheet.getContext("2d")?.putImageData(this.regions, 0, 0);
  }

  /** They stand still, so they are painted once. */
  paintSamples() {
    const { session, palette, theme, setup } = this.ground;
    const { training, heldOut, columns } = session.data;
    const { canvas, density, width, height } = this.surface;
    const context = /** @type {CanvasRenderingContext2D} */ (
      Object.assign(this.sampleSheet, { width: canvas.width, height: canvas.height }).getContext("2d")
    );
    const pixelsOf = (/** @type {{x: number, y: number}} */ { x, y }) => this.toPixels(x, y);
    const radius = Math.max(2, dotRadius(this.side, training.length));
    context.scale(density, density);
    drawDots(
      context,
      heldOut,
      (place) => pixelsOf(heldOut[place]),
      palette.map((rgb) => css(rgb, 0.5)),
      1.3,
    );
    drawDots(
      context,
      training,
      (place) => pixelsOf(training[place]),
      palette.map((rgb) => css(rgb)),
      radius,
    );
    for (const sample of heldOut.filter(({ label }) => label === setup.hidden))
      drawHiddenSample(context, { ...theme, scale: 0.8 * theme.scale }, pixelsOf(sample), css(palette[sample.label]));
    if (setup.data === "file") {
      haloText(context, theme, `${columns[0].slice(0, 24)} →`, width / 2, height - 9 * theme.scale, 400);
      context.rotate(-Math.PI / 2);
      haloText(context, theme, `${columns[1].slice(0, 24)} →`, -height / 2, 9 * theme.scale, 400);
    }
  }

  draw() {
    const { ground, surface, side } = this;
    const [{ session, theme, palette }, { context }] = [ground, surface];
    // Only its regions move, and slowly, so on a slow device the methods' input planes take turns.
    if (ground.isHurried && ground.frames % 2 !== this.place) return;
    if (!surface.begin(ground.isHurried)) return;
    if (this.samplesChanged(session.data, theme, surface.width, surface.height, surface.density)) this.paintSamples();
    asMark(ground, context, "", () => {
      if (ground.shows("regions") && session.canTrain) {
        this.paintRegions();
        context.drawImage(this.regionSheet, (surface.width - side) / 2, (surface.height - side) / 2, side, side);
      }
      context.drawImage(this.sampleSheet, 0, 0, surface.width, surface.height);
    });
    if (!ground.shows("ring") || this.isPainting) return;
    const ring = this.toPixels(session.point[0], session.point[1]);
    asMark(ground, context, "f", () =>
      drawRing(context, { ...theme, ink: MARK_COLOURS.f }, ring, css(palette[session.probeLabel]), 6),
    );
  }
}
