// One picture of a run's layout: of its held-out samples, or of its training samples beside them.
import { changeDetector, div, live } from "../../common/dom.js";
import { clamp, nearnessRow } from "../../common/maths.js";
import { COUNTS } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { arcTrack, densitiesOn, drawDensities, lineTrack } from "../../drawing/densities.js";
import { Dots, packed } from "../../drawing/dots.js";
import { drawLanes, lanesHeight, namesWidth } from "../../drawing/lanes.js";
import {
  drawCompass,
  drawGrid,
  drawHiddenProxy,
  drawHiddenSample,
  drawProxies,
  drawRing,
} from "../../drawing/marks.js";
import { drawRecordedRegions, drawRegions } from "../../drawing/regions.js";
import { Surface } from "../../drawing/surface.js";
import { colourScheme } from "../colouring.js";
import { NEW_PART, ofSnapshot } from "../scene.js";
import { SIDES } from "../sides.js";
import { aimCamera, boxAt, pathOf, project, RIDGE } from "./camera.js";

/** @import {Frame} from "../clock.js" @import {Camera, Picture} from "./camera.js" @import {Panel} from "./panel.js" @import {Pen} from "../../drawing/pen.js" */

// The strip under the dots that holds the densities, in pixels.
export const STRIP = 36;
// From this magnification on, pictures stand in for dots.
const PICTURES_FROM = 1.8;
// A selection of so few samples would be lost among the others, so each is outlined.
const FEW_SELECTED = 60;
// Outside the selection; of the unremarkable colour; and all others.
const OPACITIES = [0.18, 0.45, 0.82];

export class Layout {
  /** @param {Panel} panel @param {number} side Its place among the run's sides. */
  constructor(panel, side) {
    this.panel = panel;
    this.side = side;
    this.store = panel.store;
    this.run = panel.run;
    const word = () => SIDES[this.shown.sides[side] ?? "held"].word;
    this.surface = new Surface(this.store.redraw, {
      role: "img",
      "aria-label": () => `The layout of ${this.run.name}, with its ${word()} samples`,
      "data-pictures": () => this.pictured.indices.length,
    });
    this.dots = new Dots();
    this.coats = /** @type {{opacity: number, indices: Uint32Array, colours: Int32Array}[]} */ ([]);
    this.coatsChanged = changeDetector();
    // Of all the run's samples. The sides have one camera, so the first works them out for both.
    this.pixels = panel.pixels;
    // The part of the canvas above the strip.
    this.plot = { width: 0, height: 0 };
    // On the left of the layout, above the raters' names.
    this.gutter = 0;
    this.proxyPlaces = /** @type {number[][]} */ ([]);
    // The samples that are drawn as pictures, and half a picture's width and height.
    this.pictured = { indices: /** @type {number[]} */ ([]), reach: [0, 0] };
    this.outline = /** @type {number[][]} */ ([]);
    this.element = live(this.surface.element, () => {
      this.element.toggleAttribute("hidden", side >= this.shown.sides.length);
      if (!this.element.hidden) this.draw();
    });
    const label = () => {
      const count = this.shown.graded[side]?.length;
      const dot = this.run.samples.blocks[0].are_centres ? "group centre" : `${word()} sample`;
      return panel.picture && count ? `${COUNTS.format(count)} ${dot}${count > 1 ? "s" : ""}` : "";
    };
    this.element.classList.add("cpl-layout");
    this.element.append(div("cpl-tag", label));
  }

  get shown() {
    return this.store.shown(this.run.samples);
  }

  /** The samples that it shows, in the order of painting. */
  get members() {
    return this.shown.members[this.side] ?? new Uint32Array();
  }

  /** @param {number} index */
  placeOf(index) {
    return [this.pixels[2 * index], this.pixels[2 * index + 1]];
  }

  draw() {
    const { store, run, surface, panel } = this;
    const [{ sides, graded }, { picture, frame, view }] = [this.shown, panel];
    const pen = surface.begin(store.theme);
    if (!pen || !picture) {
      this.pixels.fill(NaN);
      this.proxyPlaces = [];
      return;
    }
    // In UMAP and in 3-D, the picture's width is no direction of the layout.
    const [isFlat, { width, height, scale }] = [view === "linear" && graded.some((own) => own.length), pen];
    const strip = isFlat && !picture.isArc ? Math.round(clamp(STRIP * scale, 0.15 * height, 0.2 * height)) : 0;
    // The thresholds are those of the held-out samples' features, and two pictures leave them no room.
    const hasLanes = sides.length === 1 && sides[0] !== "train" && !store.isDeep(run);
    const lanes = hasLanes ? Math.round(Math.min(lanesHeight(run.raters.length) * scale, 0.45 * height)) : 0;
    this.plot = Object.assign(pen, { height: height - strip - lanes });
    this.gutter = lanes ? namesWidth(pen, run.raters) : 0;
    if (!this.side || !panel.camera) {
      const box = boxAt(picture, frame, store.state.lock);
      panel.camera = aimCamera(box, store.state, view === "space", panel.zoom, pen, this.gutter);
      project(picture.points, picture.stride, run.N, frame, panel.camera, this.pixels);
    }
    const { camera } = panel;
    const heads = project(picture.proxies, picture.stride, run.K, frame, camera, new Float32Array(2 * run.K));
    this.proxyPlaces = run.samples.classes.map((_, k) => [heads[2 * k], heads[2 * k + 1]]);
    const { low: snapshot } = store.frame(run);
    this.drawSamples(pen, snapshot);
    if (store.isDeep(run)) this.drawInputPlane(pen, 1 - frame.low - frame.share, camera);
    else if (!this.pictured.indices.length) this.drawFeatureSpace(pen, snapshot, camera);
    if (isFlat && picture.isArc) {
      const centre = [camera.across[3], camera.down[3]];
      this.drawDensities(arcTrack(centre, camera.scale + 3, (RIDGE * camera.scale) / Math.max(1, panel.zoom[0])));
    }
    this.drawOverlay(pen, picture, frame, camera);
    pen.box(css(store.theme.paper), 0, pen.height, width, strip + lanes);
    if (strip) this.drawDensities(lineTrack(width, height - lanes, strip - 3));
    if (!lanes) return;
    const [from, to] = [frame.low, frame.high].map((end) => ofSnapshot(run, "thresholds", end));
    const thresholds = Array.from(from, (place, at) => place + frame.share * (to[at] - place));
    const proxies = strip ? this.proxyPlaces.map(([x]) => x) : null;
    drawLanes(pen, { top: height - lanes, width, height: lanes }, run.raters, thresholds, proxies, run.samples);
  }

  /** @param {import("../../drawing/densities.js").Track} track */
  drawDensities(track) {
    const [{ store, run }, { samples }] = [this, this.run];
    const curves = densitiesOn(track, this.pixels, store.shown(samples).graded[this.side], samples.labels, run.K);
    drawDensities(this.surface.context, track, curves, samples.colours, store.classOf(run));
  }

  /** @param {Pen} pen @param {number} snapshot @param {Camera} camera */
  drawFeatureSpace(pen, snapshot, camera) {
    const [{ store, run }, { view }, { across, down, scale }] = [this, this.panel, camera];
    if (view === "linear" && run.dim <= 2 && store.state.regions) {
      if (run.arrays.regions) {
        const [classes, square] = ["regions", "region_frame"].map((name) => ofSnapshot(run, name, snapshot));
        drawRecordedRegions(pen, classes, run.samples.colours, square, camera);
      } else if (run.nearestProxyWins) drawRegions(pen, this.proxyPlaces.map(nearnessRow), run.samples.colours);
    }
    if (view === "linear" && !run.isArc) drawGrid(pen, camera);
    if (view !== "space") return;
    const ways = [0, 1, 2].map((axis) => [across[axis] / scale, down[axis] / scale]);
    drawCompass(pen, ["x", "y", "z"], ways);
  }

  /** Of two input columns. It fades as the samples leave it. @param {Pen} pen @param {number} nearness 1 at the input. @param {Camera} camera */
  drawInputPlane(pen, nearness, camera) {
    const { store, run } = this;
    const { layer_regions: classes, layer_region_frame: frame } = run.arrays;
    if (!classes || nearness <= 0.5) return;
    if (store.state.regions) drawRecordedRegions(pen, classes, run.samples.colours, frame, camera, 3 * nearness - 1.5);
    const angles = [2, 4].map((side) => Math.atan2(-frame[side + 1], frame[side]));
    const ways = angles.map((angle) => [Math.cos(angle), Math.sin(angle)]);
    drawCompass(pen, run.layers?.columns ?? [], ways);
  }

  /** The dots from the faintest to the boldest, each coat with its colours. @param {number} snapshot */
  coatsAt(snapshot) {
    const [{ store, run, members }, { state }] = [this, this.store];
    const { codeOf, colours, quietCode } = colourScheme(store, run, snapshot);
    const colourOf = (/** @type {number} */ index) => colours[codeOf(index)];
    const changesInTime = state.colour !== "class" && state.colour !== "column";
    if (this.coatsChanged(members, state.colour, changesInTime && snapshot)) {
      const [levels, palette] = [store.levels(run.samples), colours.map(packed)];
      const coatOf = (/** @type {number} */ index) => (levels[index] < 2 ? 0 : codeOf(index) === quietCode ? 1 : 2);
      this.coats = OPACITIES.map((opacity, coat) => {
        const indices = members.filter((index) => coatOf(index) === coat);
        return { opacity, indices, colours: new Int32Array(indices).map((index) => palette[codeOf(index)]) };
      });
    }
    return { coats: this.coats, colourOf };
  }

  /** @param {Pen} pen @param {number} snapshot */
  drawSamples(pen, snapshot) {
    const { store, run, surface, dots, pixels, members } = this;
    const [{ levels, hasSelection, members: bySide }, { density }] = [store.shown(run.samples), surface];
    // By the larger side, so that two pictures beside each other have equal dots.
    const [most, room] = [Math.max(...bySide.map((own) => own.length)), Math.sqrt(surface.width * surface.height)];
    const radius = clamp(room / Math.sqrt(most) / 4.8, 1, 2.6);
    dots.begin(surface, store.theme.paper, radius * store.theme.scale ** 0.7);
    const { coats, colourOf } = this.coatsAt(snapshot);
    for (const { indices, colours, opacity } of coats) dots.stamp(indices, pixels, density, colours, opacity);
    const [[zoom], { thumbnails }] = [this.panel.zoom, run.samples];
    const sheet = zoom >= PICTURES_FROM && thumbnails?.at(0.05 * room * zoom * density, store.redraw);
    const selected = hasSelection ? members.filter((index) => levels[index] === 2) : members;
    this.pictured = { indices: [], reach: [0, 0] };
    if (sheet && thumbnails) {
      const indices = thumbnails.stamp(dots.image, sheet, selected, pixels, density, colourOf);
      this.pictured = { indices, reach: [sheet.width / density / 2, sheet.height / density / 2] };
    }
    surface.context.putImageData(dots.image, 0, 0);
    for (const index of hasSelection && !sheet && selected.length <= FEW_SELECTED ? selected : []) {
      pen.circle(this.placeOf(index), 3.6).fill(css(colourOf(index)));
      pen.stroke(pen.ink(), pen.scale);
    }
  }

  /** @param {Pen} pen @param {Picture} picture @param {Frame} frame @param {Camera} camera */
  drawOverlay(pen, picture, frame, camera) {
    const [{ store, run, proxyPlaces }, { theme, state }, { samples }] = [this, this.store, this.run];
    const [{ levels, places }, { labels, colours }] = [store.shown(samples), samples];
    /** @type {(path: number[][], now: number[], colour: string) => void} */
    const trail = (path, now, colour) =>
      pen.path([...path.slice(0, frame.low + 1), now]).stroke(colour, 1.6 * pen.scale);
    if (state.trails)
      proxyPlaces.forEach((now, k) => trail(pathOf(picture.proxies, picture, run.K, k, camera), now, css(colours[k])));
    if (run.hiddenClass !== null) {
      const hidden = this.members.filter((index) => labels[index] === run.hiddenClass && levels[index] === 2);
      for (const index of hidden) drawHiddenSample(pen, this.placeOf(index), colours[run.hiddenClass]);
      drawHiddenProxy(pen, proxyPlaces[run.hiddenClass]);
    }
    const focused = samples.places.get(store.focus);
    const chosen = focused === undefined ? store.classOf(run) : labels[focused];
    drawProxies(pen, proxyPlaces, samples, run.hasProxies && !store.isDeep(run), chosen, true);
    for (let index = run.N - 1; !this.side && samples.parts[index] === NEW_PART; index--)
      if (levels[index]) drawRing(pen, this.placeOf(index), colours[labels[index]], 3.5);
    for (const key of new Set([state.sample, store.hover])) {
      const index = samples.places.get(key);
      // A sample that no side shows, such as a training neighbour, is ringed on the first.
      if (index === undefined || Math.max(0, places[index]) !== this.side) continue;
      trail(pathOf(picture.points, picture, run.N, index, camera), this.placeOf(index), pen.ink(0.8));
      drawRing(pen, this.placeOf(index), colours[labels[index]], key === state.sample ? 6 : 4.5);
    }
    if (this.outline.length)
      pen.polygon(this.outline).fill(css(theme.accent, 0.12)).stroke(css(theme.accent), 1.5, [4, 3]);
  }
}
