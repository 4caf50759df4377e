// One run's layout.
import { aimCamera, boxAt, pathOf, pictureOf, project } from "./camera.js";
import { faithfulness, hiddenCaption, layerFaithfulness, scoreCaption, statusCaption } from "./captions.js";
import { layersAt } from "../clock.js";
import { colourScheme } from "../colouring.js";
import { button, el, fixed, setAttribute, setText } from "../../common/dom.js";
import { straightness } from "../../common/maths.js";
import { Dots } from "../../drawing/dots.js";
import {
  drawCompass,
  drawGrid,
  drawHiddenProxy,
  drawHiddenSample,
  drawProxies,
  drawRing,
  drawTripod,
  fill,
  stroke,
  tracePath,
} from "../../drawing/marks.js";
import { drawNearestRegions, drawRecordedRegions } from "../../drawing/regions.js";
import { NEW_PART, ofSnapshot } from "../scene.js";
import { Surface } from "../../drawing/surface.js";
import { css } from "../../common/theme.js";

/**
 * @import {Run} from "../scene.js" @import {Store} from "../store.js" @import {Frame} from "../clock.js"
 * @import {Camera, Picture} from "./camera.js"
 */

/** @param {Run} run */
export function runLabel(run) {
  return el("span", { class: "cpl-run-label", title: run.title }, run.title);
}

/** What stands in a panel whose UMAP view is missing. @param {Store} store */
function missingUmap({ scene: { config }, host }) {
  const ask = button("Compute it", () => host.computeUmap?.());
  const hint = config.umapHint ?? "Compute it with cpl umap.";
  return el("p", { class: "cpl-missing" }, `No UMAP yet. ${hint} `, config.computesUmap ? ask : "");
}

export class Panel {
  /** @param {Store} store @param {Run} run @param {string} id By this the panel's zoom is kept. */
  constructor(store, run, id) {
    this.store = store;
    this.run = run;
    this.id = id;
    this.surface = new Surface(store.redraw);
    this.dots = new Dots();
    this.pictures = { linear: pictureOf(run, ""), umap: pictureOf(run, "umap_"), layers: pictureOf(run, "layer_") };
    this.pixels = new Float32Array(2 * run.N);
    this.proxyPlaces = /** @type {number[][]} */ ([]);
    this.outline = /** @type {number[][]} */ ([]);
    this.status = el("div", { class: "cpl-faint", title: run.message });
    this.score = el("div", { class: "cpl-score" });
    this.found = el("div", {
      class: "cpl-score",
      title: "Training never saw this class. A diamond marks its samples and its proxy.",
    });
    this.faith = el("div", { class: "cpl-faint" });
    this.missing = missingUmap(store);
    this.surface.element.append(this.missing);
    this.surface.canvas.setAttribute("role", "img");
    this.surface.canvas.setAttribute("aria-label", `The layout of ${run.title}`);
    const [head, foot] = [el("div", {}, runLabel(run), this.status), el("div", {}, this.score, this.found, this.faith)];
    this.element = el("section", { class: "cpl-panel", "aria-label": run.title }, head, this.surface.element, foot);
  }

  get view() {
    const { depth, view } = this.store.state;
    return this.run.view ?? (depth < 1 ? "linear" : view);
  }

  get zoom() {
    return this.store.state.zoom[this.id] ?? [1, 0, 0];
  }

  get picture() {
    return this.pictures[this.store.isDeep(this.run) ? "layers" : this.view === "umap" ? "umap" : "linear"];
  }

  /** Where it stands among the snapshots of its picture. */
  get frame() {
    const { store, run } = this;
    return store.isDeep(run) ? layersAt(run.layers?.names.length ?? 0, store.state.depth) : store.frame(run);
  }

  draw() {
    const { store, run, surface, view } = this;
    const [{ frame }, { low: snapshot }, isDeep] = [this, store.frame(run), store.isDeep(run)];
    const layer = frame.low + Math.round(frame.share);
    const [faith, explanation] = isDeep ? layerFaithfulness(run, layer) : faithfulness(run, view, snapshot);
    setText(this.status, statusCaption(store, run));
    setText(this.score, scoreCaption(store, run, snapshot, isDeep ? layer : undefined));
    setText(this.found, hiddenCaption(run, snapshot));
    setText(this.faith, store.hasDetails ? faith : "");
    setAttribute(this.faith, "title", explanation);
    const { picture } = this;
    this.missing.hidden = picture !== null;
    if (!surface.begin() || !picture) {
      this.pixels.fill(NaN);
      this.proxyPlaces = [];
      return;
    }
    const box = boxAt(picture, frame, store.state.lock);
    const camera = aimCamera(box, store.state, view === "space", this.zoom, surface, store.theme.scale);
    project(picture.points, picture.stride, run.N, frame, camera, this.pixels);
    const heads = project(picture.proxies, picture.stride, run.K, frame, camera, new Float32Array(2 * run.K));
    this.proxyPlaces = run.samples.classes.map((_, k) => [heads[2 * k], heads[2 * k + 1]]);
    if (store.scene.config.straightness)
      setText(this.score, `straightness ${fixed(straightness(this.proxyPlaces), 2)}`);
    this.drawSamples(snapshot);
    if (isDeep) this.drawInputPlane(1 - frame.low - frame.share, camera);
    else this.drawFeatureSpace(snapshot, camera);
    this.drawOverlay(picture, frame, camera);
  }

  /** @param {number} snapshot @param {Camera} camera */
  drawFeatureSpace(snapshot, camera) {
    const { store, run, surface, view } = this;
    if (view === "linear" && run.dim <= 2 && store.state.regions) {
      if (run.arrays.regions) {
        const [classes, square] = ["regions", "region_frame"].map((name) => ofSnapshot(run, name, snapshot));
        drawRecordedRegions(surface, classes, run.samples.colours, square, camera);
      } else if (run.nearestProxyWins) drawNearestRegions(surface, this.proxyPlaces, run.samples.colours);
    }
    if (view !== "umap") (view === "space" ? drawTripod : drawGrid)(surface, store.theme, camera);
  }

  /** Of two input columns. It fades as the samples leave it. @param {number} nearness 1 at the input. @param {Camera} camera */
  drawInputPlane(nearness, camera) {
    const { store, run, surface } = this;
    const { layer_regions: classes, layer_region_frame: frame } = run.arrays;
    if (!classes || nearness <= 0.5) return;
    if (store.state.regions)
      drawRecordedRegions(surface, classes, run.samples.colours, frame, camera, 3 * nearness - 1.5);
    drawCompass(surface, store.theme, frame, run.layers?.columns ?? []);
  }

  /** @param {number} snapshot */
  drawSamples(snapshot) {
    const { store, run, surface, dots, pixels } = this;
    const [{ column }, groups] = [store, store.groupsOf(run.samples)];
    const grouping = column && groups && { key: column.key, groups };
    const { codeOf, colours, quietCode } = colourScheme(store.scene, run, store.state.colour, snapshot, grouping);
    const { order } = run.samples;
    const [levels, density] = [store.levels(run.samples), surface.density];
    const radius = Math.max(1, Math.min(2.6, Math.min(surface.width, surface.height) / Math.sqrt(run.N) / 4.5));
    dots.begin(surface, store.theme.paper, radius * store.theme.scale ** 0.7);
    for (let onTop = 0; onTop < 2; onTop++) {
      for (let turn = 0; turn < order.length; turn++) {
        const index = order[turn];
        const code = codeOf(index);
        if (levels[index] === 0 || Number(levels[index] === 2 && code !== quietCode) !== onTop) continue;
        const opacity = levels[index] === 1 ? 0.13 : onTop ? 0.82 : 0.45;
        dots.stamp(pixels[2 * index] * density, pixels[2 * index + 1] * density, colours[code], opacity);
      }
    }
    surface.context.putImageData(dots.image, 0, 0);
  }

  /** @param {Picture} picture @param {Frame} frame @param {Camera} camera */
  drawOverlay(picture, frame, camera) {
    const { store, run, pixels } = this;
    const [{ context }, { theme, state }, { samples }] = [this.surface, store, run];
    const placeOf = (/** @type {number} */ index) => [pixels[2 * index], pixels[2 * index + 1]];
    const trail = (/** @type {number[][]} */ path, /** @type {number[]} */ now, /** @type {string} */ colour) => {
      tracePath(context, [...path.slice(0, frame.low + 1), now]);
      stroke(context, colour, 1.6 * theme.scale);
    };
    if (state.trails) {
      this.proxyPlaces.forEach((now, k) =>
        trail(pathOf(picture.proxies, picture, run.K, k, camera), now, css(samples.colours[k])),
      );
    }
    const focused = samples.places.get(store.focus);
    const chosen = focused !== undefined ? samples.labels[focused] : store.hasDetails ? store.classOf(run) : -1;
    if (run.hiddenClass !== null) {
      const [levels, colour] = [store.levels(samples), css(samples.colours[run.hiddenClass])];
      samples.labels.forEach((label, index) => {
        if (label === run.hiddenClass && levels[index] === 2) drawHiddenSample(context, theme, placeOf(index), colour);
      });
      drawHiddenProxy(context, theme, this.proxyPlaces[run.hiddenClass]);
    }
    drawProxies(context, theme, this.proxyPlaces, samples, run.hasProxies && !store.isDeep(run), chosen);
    for (let index = run.N - 1; samples.parts[index] === NEW_PART; index--) {
      if (store.levels(samples)[index])
        drawRing(context, theme, placeOf(index), css(samples.colours[samples.labels[index]]), 3.5);
    }
    for (const key of new Set([state.sample, store.hover])) {
      const index = samples.places.get(key);
      if (index === undefined) continue;
      trail(pathOf(picture.points, picture, run.N, index, camera), placeOf(index), css(theme.ink, 0.8));
      drawRing(
        context,
        theme,
        placeOf(index),
        css(samples.colours[samples.labels[index]]),
        key === state.sample ? 6 : 4.5,
      );
    }
    if (this.outline.length) {
      tracePath(context, this.outline);
      context.closePath();
      fill(context, css(theme.accent, 0.12));
      stroke(context, css(theme.accent), 1.5, [4, 3]);
    }
  }
}
