// The feature plane: the input's grid as the network bends it, the samples, and proxies that can be dragged.
import { changeDetector } from "../../common/dom.js";
import { countPeaks, distance, range } from "../../common/maths.js";
import { css } from "../../common/theme.js";
import { drawHiddenSample, drawProxies, drawRing } from "../../drawing/marks.js";
import { blankSheet, Pen, sheetOf } from "../../drawing/pen.js";
import { drawRegions } from "../../drawing/regions.js";
import { Surface } from "../../drawing/surface.js";
import { rounded } from "../setup.js";
import { freeLayout } from "../training/layouts.js";
import { dotRadius, drawDots, followArrows, followDrags, MARK_COLOURS, opacityOf } from "./marks.js";
import { MESH } from "./mesh.js";

/** @import {Playground} from "../playground.js" @import {Mesh} from "./mesh.js" */

const GRAB_PIXELS = 16;
const STRIPE_CELL = 5;
const GRID_EVERY = 4;
// The view is never narrower, so that a collapse looks like one, and there is room to drag.
const LEAST_SPAN = { network: 4, drawn: 7.5 };

/** As long as the pull is strong, up to a limit. @param {Pen} pen @param {number[]} from @param {number[]} pull @param {string} colour */
function drawArrow(pen, from, pull, colour) {
  const [length, angle] = [70 * pen.scale * Math.tanh(2 * Math.hypot(...pull)), Math.atan2(-pull[1], pull[0])];
  if (!(length > 2)) return;
  /** @type {(start: number[], far: number, turn?: number) => number[]} */
  const along = ([x, y], far, turn = 0) => [x + far * Math.cos(angle + turn), y + far * Math.sin(angle + turn)];
  const tip = along(from, length + 9);
  pen.path([from, along(from, length + 3)]).stroke(colour, 2);
  pen.path([tip, along(tip, -9, 0.45), along(tip, -9, -0.45)]).fill(colour);
}

export class FeaturePlane {
  /** @param {Playground} ground @param {number} place @param {Mesh} mesh */
  constructor(ground, place, mesh) {
    this.ground = ground;
    this.place = place;
    this.mesh = mesh;
    this.surface = new Surface(ground.redraw, { "aria-label": "The feature plane" });
    this.element = this.surface.element;
    // The centre's x and y, and the units in a pixel.
    this.view = [0, 0, NaN];
    this.stripes = blankSheet(1, 1);
    this.stripesChanged = changeDetector();
    this.isHeld = false;
    const { canvas } = this.surface;
    let heldProxy = -1;
    followDrags(
      this.surface,
      (pixels, isTouch) => {
        const { mark, k } = this.markAt(pixels, isTouch);
        heldProxy = mark === "p" && ground.canDraw ? k : -1;
        const movesRing = heldProxy < 0 && !ground.setup.network && (mark === "f" || !isTouch);
        this.isHeld = heldProxy >= 0 || movesRing;
        if (movesRing) return (next) => ground.change({ point: this.toPlane(next) });
        return heldProxy < 0 ? null : (next) => this.pin(k, this.toPlane(next));
      },
      (moved) => {
        if (!moved && heldProxy >= 0)
          this.pin(heldProxy, this.pins[heldProxy] ? null : this.head.proxies[heldProxy].map(rounded));
        this.isHeld = false;
        ground.redraw();
      },
    );
    canvas.onclick = (event) => {
      const pixels = this.surface.locate(event);
      if (!ground.setup.network && heldProxy < 0) ground.change({ point: this.toPlane(pixels) });
    };
    canvas.onpointermove = canvas.onpointerleave = (event) => {
      const { mark } = this.markAt(this.surface.locate(event), false);
      canvas.style.cursor = (mark === "p" && ground.canDraw) || (mark === "f" && !ground.setup.network) ? "grab" : "";
      ground.light(event.type === "pointerleave" || this.isHeld ? "" : mark);
    };
    if (!ground.setup.network)
      followArrows(canvas, ground, 0.2, (point) => ground.change({ point: point.map(rounded) }));
  }

  get head() {
    return this.ground.session.learners[this.place].head;
  }

  get pins() {
    return this.ground.session.sideAt(this.place).pins;
  }

  /** @param {ArrayLike<number>} point */
  toPixels(point) {
    const { view, surface } = this;
    return [surface.width / 2 + (point[0] - view[0]) / view[2], surface.height / 2 - (point[1] - view[1]) / view[2]];
  }

  /** @param {number[]} pixels */
  toPlane([x, y]) {
    const { view, surface } = this;
    return [view[0] + (x - surface.width / 2) * view[2], view[1] - (y - surface.height / 2) * view[2]].map(rounded);
  }

  /** The nearest of the ringed sample and the proxies, within reach. @param {number[]} pixels @param {boolean} isTouch */
  markAt(pixels, isTouch) {
    const { ground } = this;
    let nearest = { mark: "", k: -1, gap: GRAB_PIXELS * (isTouch ? 1.5 : 1) };
    /** @type {(mark: string, k: number, point: ArrayLike<number>, lead: number) => void} */
    const consider = (mark, k, point, lead) => {
      const gap = distance(this.toPixels(point), pixels) - lead;
      if (gap < nearest.gap) nearest = { mark, k, gap };
    };
    if (ground.shows("ring")) consider("f", -1, ground.session.probe(this.place), ground.setup.network ? -6 : 1);
    if (ground.shows("proxies")) this.head.proxies.forEach((proxy, k) => consider("p", k, proxy, 0));
    return nearest;
  }

  /** Touching one proxy of a hard layout pins the others where they are, since no loss would keep them in order. @param {number} k @param {number[] | null} at */
  pin(k, at) {
    const { ground, head } = this;
    const isHard = ground.session.learners[this.place].method.recipe?.layout !== freeLayout;
    const pins = this.pins.length ? this.pins : head.proxies.map((proxy) => (isHard ? proxy.map(rounded) : null));
    ground.changeSide(this.place, { pins: pins.map((pin, other) => (other === k ? at : pin)) });
  }

  /** The view glides to hold all that is shown, but stands still under a drag. @param {Float32Array} features */
  aim(features) {
    const { ground, surface, view } = this;
    const held = [...this.head.proxies.flat(), ...ground.session.probe(this.place)];
    const [low, high] = [Infinity, -Infinity].map((bound) => [bound, bound]);
    for (const values of [features, held, ground.setup.network ? [] : [0, 0]]) {
      for (let at = 0; at < values.length; at++) {
        low[at % 2] = Math.min(low[at % 2], values[at]);
        high[at % 2] = Math.max(high[at % 2], values[at]);
      }
    }
    const least = this.pins.length || !ground.setup.network ? LEAST_SPAN.drawn : LEAST_SPAN.network;
    // With the network off it stays on the origin, so that a dragged sample does not shift the picture.
    const centre = [0, 1].map((axis) => (ground.setup.network ? (low[axis] + high[axis]) / 2 : 0));
    const units = [surface.width, surface.height].map((side, axis) => {
      const span = Math.max(least, 2 * (high[axis] - centre[axis]), 2 * (centre[axis] - low[axis]));
      return span / Math.max(20, side - Math.min(72, side / 4));
    });
    const wanted = [...centre, Math.max(...units)];
    const gap =
      Math.max(...wanted.map((own, part) => Math.abs(own - view[part]) * (part < 2 ? 1 : surface.width))) / wanted[2];
    if (this.isHeld || !wanted.every(Number.isFinite)) return;
    const settles = !(gap > 0.5 && gap < 4 * surface.width);
    this.view = wanted.map((own, part) => (settles ? own : view[part] + 0.2 * (own - view[part])));
    if (!settles) ground.redraw();
    if (!ground.running) surface.canvas.dataset.view = settles ? this.view.join() : "";
  }

  /** Wherever a sample's P would have several peaks. */
  paintStripes() {
    const [width, height] = [this.surface.width, this.surface.height].map((side) => Math.ceil(side / STRIPE_CELL));
    const [mask, point, { view, surface, head }] = [new ImageData(width, height), new Float64Array(2), this];
    for (let cell = 0; cell < width * height; cell++) {
      point[0] = view[0] + (((cell % width) + 0.5) * STRIPE_CELL - surface.width / 2) * view[2];
      point[1] = view[1] - ((Math.floor(cell / width) + 0.5) * STRIPE_CELL - surface.height / 2) * view[2];
      if (countPeaks(head.probabilities(point)) > 1) mask.data[4 * cell + 3] = 255;
    }
    const [right, bottom] = [width * STRIPE_CELL, height * STRIPE_CELL];
    const pen = new Pen((this.stripes = blankSheet(right, bottom)), this.ground.theme, right, bottom);
    for (let x = -bottom; x < right; x += 8) {
      pen.context.moveTo(x, bottom);
      pen.context.lineTo(x + bottom, 0);
    }
    pen.stroke(pen.ink(0.3), 1);
    pen.context.globalCompositeOperation = "destination-in";
    pen.context.drawImage(sheetOf(mask), 0, 0, right, bottom);
    surface.canvas.dataset.striped = (mask.data.filter(Boolean).length / (width * height)).toFixed(3);
  }

  /** @param {Pen} pen */
  drawRegions(pen) {
    const { ground, view, head } = this;
    const [left, top] = [view[0] - (pen.width / 2) * view[2], view[1] + (pen.height / 2) * view[2]];
    const inPixels = head.regions().map(([a, b, c]) => [a * view[2], -b * view[2], a * left + b * top + c]);
    if (ground.shows("regions")) drawRegions(pen, inPixels, ground.palette);
    if (!ground.shows("stripes") || (ground.running && ground.setup.network)) return;
    const shape = String([head.regions(), head.proxies, view, ground.session.sideAt(this.place).scale]);
    if (this.stripesChanged(shape, pen.width, pen.height, pen.theme)) this.paintStripes();
    pen.context.drawImage(this.stripes.canvas, 0, 0);
  }

  /** @param {Pen} pen */
  drawSamples(pen) {
    const [{ palette, setup, session, isHurried }, { grid, samples, training }] = [this.ground, this.mesh];
    const pixelsOf = (/** @type {Float32Array} */ values, /** @type {number} */ at) =>
      this.toPixels([values[2 * at], values[2 * at + 1]]);
    const stops = range(MESH).filter((along) => !isHurried || along % 2 === 0);
    const ruled = stops.filter((line) => line % GRID_EVERY === 0);
    const rows = ruled.map((row) => stops.map((column) => pixelsOf(grid, row * MESH + column)));
    const columns = ruled.map((column) => stops.map((row) => pixelsOf(grid, row * MESH + column)));
    pen.path(...rows, ...columns).stroke(pen.ink(0.22), 0.5);
    const places = range(samples.length / 2).map((at) => pixelsOf(samples, at));
    drawDots(pen, training, places, palette, dotRadius(Math.min(pen.width, pen.height), session.data.training.length));
    const small = pen.scaled(0.8);
    for (const place of places.slice(training.length)) drawHiddenSample(small, place, palette[setup.hidden]);
  }

  draw() {
    const { ground, surface, head } = this;
    const [{ session, setup, palette, theme }, { context }] = [ground, surface];
    const pen = surface.begin(theme, ground.isHurried);
    if (!pen) return;
    this.aim(setup.network ? this.mesh.update(ground, this.place).samples : new Float32Array(0));
    context.globalAlpha = opacityOf(ground, "");
    this.drawRegions(pen);
    if (setup.network) this.drawSamples(pen);
    context.globalAlpha = 1;
    const large = pen.scaled(Math.min(pen.width, pen.height) > 330 ? 1.4 : 1);
    const [probe, label, { scale }] = [session.probe(this.place), session.probeLabel, large];
    const [ring, places] = [this.toPixels(probe), head.proxies.map((proxy) => this.toPixels(proxy))];
    if (ground.showsPull) {
      const { onSample, onProxies } = session.learners[this.place].pulls(probe, label);
      onProxies.forEach((pull, k) => drawArrow(pen, places[k], pull, pen.ink(0.75)));
      drawArrow(pen, ring, onSample, css(MARK_COLOURS.f));
    }
    if (places.length && ground.shows("proxies")) {
      context.globalAlpha = opacityOf(ground, "p");
      drawProxies(large, places, { colours: palette, marks: range(session.K).map(String) }, true, -1);
      const pinned = places.filter((_, k) => ground.canDraw && this.pins[k]);
      for (const [x, y] of pinned) pen.box(pen.ink(), x - 7 * scale, y + 5.5 * scale, 14 * scale, 2.5);
    }
    if (!ground.shows("ring")) return;
    context.globalAlpha = opacityOf(ground, "f");
    const own = large.scaled(1, MARK_COLOURS.f);
    drawRing(own, ring, setup.network || ground.shows("loss") ? palette[label] : theme.paper, 6);
    own.text("f", ring[0] + 13 * scale, ring[1] - 8 * scale, 600);
  }
}
