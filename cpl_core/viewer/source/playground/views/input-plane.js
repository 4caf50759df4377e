// The input plane: the samples over the regions that the network gives each grade, and painting on it.
import { changeDetector } from "../../common/dom.js";
import { clamp, distance, range } from "../../common/maths.js";
import { drawHiddenSample, drawRing } from "../../drawing/marks.js";
import { blankSheet, Pen } from "../../drawing/pen.js";
import { Surface } from "../../drawing/surface.js";
import { REACH } from "../data/shapes.js";
import { asPainted, MOST_PAINTED, rounded } from "../setup.js";
import { classAt } from "../training/learner.js";
import { dotRadius, drawDots, followArrows, followDrags, MARK_COLOURS, opacityOf } from "./marks.js";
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
    this.surface = new Surface(ground.redraw, { "aria-label": "The input plane" });
    this.element = this.surface.element;
    const side = (MESH - 1) * FINENESS;
    this.regions = new ImageData(side, side);
    this.regionSheet = blankSheet(side, side);
    this.sampleSheet = blankSheet(1, 1);
    this.samplesChanged = changeDetector();
    if (!ground.shows("ring")) return;
    followDrags(this.surface, (pixels, isTouch) => this.grab(pixels, isTouch));
    followArrows(this.surface.canvas, ground, 0.1, (point) => this.moveRing(point));
    this.surface.canvas.onclick = (event) => this.isPainting || this.moveRing(this.toPlane(this.surface.locate(event)));
  }

  get side() {
    return Math.min(this.surface.width, this.surface.height);
  }

  get isPainting() {
    return this.ground.setup.data === "paint" && this.ground.brush !== RING_TOOL;
  }

  /** @param {number[]} point */
  toPixels([x, y]) {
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
    this.ground.change({ point: point.map((at) => rounded(clamp(at, -REACH, REACH))) });
  }

  /** @param {number[]} pixels @param {boolean} isTouch */
  grab(pixels, isTouch) {
    if (this.isPainting) {
      this.paint(this.toPlane(pixels));
      return (/** @type {number[]} */ next) => this.paint(this.toPlane(next));
    }
    if (isTouch && distance(this.toPixels(this.ground.session.point), pixels) > 24) return null;
    return (/** @type {number[]} */ next) => this.moveRing(this.toPlane(next));
  }

  /** A spray, which stops adding where it is dense. @param {number[]} centre */
  paint([x, y]) {
    const { brush, setup } = this.ground;
    const near = new Set(setup.painted.filter((sample) => Math.hypot(sample.x - x, sample.y - y) < BRUSH_RADIUS));
    if (brush === ERASER) return this.ground.change({ painted: setup.painted.filter((sample) => !near.has(sample)) });
    const lacking = Math.max(0, 5 - [...near].filter(({ label }) => label === brush).length);
    const added = range(lacking).map(() => {
      const [radius, angle] = [BRUSH_RADIUS * Math.sqrt(Math.random()), 2 * Math.PI * Math.random()];
      return { x: asPainted(x + radius * Math.cos(angle)), y: asPainted(y + radius * Math.sin(angle)), label: brush };
    });
    if (added.length) this.ground.change({ painted: [...setup.painted, ...added].slice(0, MOST_PAINTED) });
  }

  paintRegions() {
    const { session, palette } = this.ground;
    const { grid } = this.mesh.update(this.ground, this.place);
    const regions = session.learners[this.place].head.regions();
    const [pixels, side] = [new Uint32Array(this.regions.data.buffer), this.regions.width];
    const colours = Uint32Array.from(palette, ([red, green, blue]) => (70 << 24) | (blue << 16) | (green << 8) | red);
    const classes = new Uint8Array(MESH * MESH).map((_, at) => classAt(regions, grid[2 * at], grid[2 * at + 1]));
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
    this.regionSheet.putImageData(this.regions, 0, 0);
  }

  /** They stand still, so they are painted once. */
  paintSamples() {
    const { session, palette, theme, setup } = this.ground;
    const { training, heldOut, columns } = session.data;
    const { canvas, density, width, height } = this.surface;
    Object.assign(this.sampleSheet.canvas, { width: canvas.width, height: canvas.height });
    this.sampleSheet.scale(density, density);
    const pen = new Pen(this.sampleSheet, theme, width, height);
    const pixelsOf = (/** @type {{x: number, y: number}} */ { x, y }) => this.toPixels([x, y]);
    drawDots(pen, heldOut, heldOut.map(pixelsOf), palette, 1.3, 0.5);
    drawDots(pen, training, training.map(pixelsOf), palette, Math.max(2, dotRadius(this.side, training.length)));
    const [hidden, small] = [heldOut.filter(({ label }) => label === setup.hidden), pen.scaled(0.8)];
    for (const sample of hidden) drawHiddenSample(small, pixelsOf(sample), palette[sample.label]);
    if (setup.data !== "file") return;
    pen.text(`${columns[0].slice(0, 24)} →`, width / 2, height - 9 * pen.scale);
    pen.context.rotate(-Math.PI / 2);
    pen.text(`${columns[1].slice(0, 24)} →`, -height / 2, 9 * pen.scale);
  }

  draw() {
    const { ground, surface } = this;
    const [{ session, theme, palette }, { context }] = [ground, surface];
    // Only its regions move, and slowly, so on a slow device the methods' input planes take turns.
    if (ground.isHurried && ground.frames % 2 !== this.place) return;
    const pen = surface.begin(theme, ground.isHurried);
    if (!pen) return;
    const { side } = this;
    if (this.samplesChanged(session.data, theme, pen.width, pen.height, surface.density)) this.paintSamples();
    context.globalAlpha = opacityOf(ground, "");
    if (ground.shows("regions") && session.canTrain) {
      this.paintRegions();
      context.drawImage(this.regionSheet.canvas, (pen.width - side) / 2, (pen.height - side) / 2, side, side);
    }
    context.drawImage(this.sampleSheet.canvas, 0, 0, pen.width, pen.height);
    if (!ground.shows("ring") || this.isPainting) return;
    context.globalAlpha = opacityOf(ground, "f");
    drawRing(pen.scaled(1, MARK_COLOURS.f), this.toPixels(session.point), palette[session.probeLabel], 6);
  }
}
