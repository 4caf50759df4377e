// One run: its name, its layout, P against Q, and what the numbers say.
import { button, div, el } from "../../common/dom.js";
import { layersAt } from "../clock.js";
import { pictureOf } from "./camera.js";
import { makeCaptions, statusCaption } from "./captions.js";
import { makeDistributions } from "./distributions.js";
import { Layout } from "./layout.js";
import { listenToPointer } from "./pointer.js";

/** @import {Run} from "../scene.js" @import {Store} from "../store.js" @import {Camera, Picture} from "./camera.js" */

/** @param {string} text */
export const runLabel = (text) => el("strong", { class: "cpl-run-label", title: text }, text);

/** What stands in a panel whose UMAP view is missing. @param {Panel} panel */
function missingUmap(panel) {
  const [{ host }, { config }] = [panel.store, panel.store.scene];
  const ask = button("Compute it", () => host.computeUmap?.());
  const hint = config.umapHint ?? "Compute it with cpl umap.";
  const look = { class: "cpl-missing", hidden: () => panel.picture !== null };
  return el("p", look, `No UMAP yet. ${hint} `, config.computesUmap ? ask : "");
}

export class Panel {
  /** @param {Store} store @param {Run} run */
  constructor(store, run) {
    this.store = store;
    this.run = run;
    /** @type {Map<string, Picture | null>} */
    this.pictures = new Map();
    this.pixels = new Float32Array(2 * run.N);
    this.camera = /** @type {Camera | null} */ (null);
    this.layouts = [0, 1].map((side) => new Layout(this, side));
    this.layouts.forEach(listenToPointer);
    this.layouts[0].element.append(missingUmap(this));
    const status = el("div", { class: "cpl-faint", title: run.message }, () => statusCaption(store, run));
    const layouts = div("cpl-layouts", ...this.layouts.map((layout) => layout.element));
    this.element = el(
      "section",
      { class: "cpl-panel", "aria-label": run.name },
      el("div", {}, runLabel(run.title), status),
      div("cpl-panel-body", layouts, run.arrays.p ? makeDistributions(store, run) : ""),
      el("div", {}, ...makeCaptions(this)),
    );
  }

  get view() {
    const { depth, view } = this.store.state;
    return this.run.view ?? (depth < 1 ? "linear" : view);
  }

  /** An address that is written by hand may name the run by its place. */
  get zoom() {
    const { state, scene } = this.store;
    return state.zoom[this.run.id] ?? state.zoom[scene.runs.indexOf(this.run)] ?? [1, 0, 0];
  }

  /** Its bounds hold the samples of all sides, so that those share their axes. @param {"" | "umap_" | "layer_"} prefix */
  pictureIn(prefix) {
    const { sides, places } = this.store.shown(this.run.samples);
    const key = prefix + sides;
    if (!this.pictures.has(key)) this.pictures.set(key, pictureOf(this.run, prefix, places));
    return this.pictures.get(key) ?? null;
  }

  get picture() {
    return this.pictureIn(this.store.isDeep(this.run) ? "layer_" : this.view === "umap" ? "umap_" : "");
  }

  /** Where it stands among the snapshots of its picture. */
  get frame() {
    const { store, run } = this;
    return store.isDeep(run) ? layersAt(run.layers?.names.length ?? 0, store.state.depth) : store.frame(run);
  }
}
