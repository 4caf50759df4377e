// One run: its name, its layout, P against Q, and what the numbers say.
import { pictureOf } from "./camera.js";
import {
  closenessCaption,
  faithfulness,
  geometryCaption,
  hiddenCaption,
  layerFaithfulness,
  scoreCaption,
  statusCaption,
} from "./captions.js";
import { makeDistributions } from "./distributions.js";
import { Layout } from "./layout.js";
import { listenToPointer } from "./pointer.js";
import { layersAt } from "../clock.js";
import { button, el, setAttribute, setText } from "../../common/dom.js";
import { fixed } from "../../common/text.js";
import { straightness } from "../../common/maths.js";

/** @import {Run} from "../scene.js" @import {Store} from "../store.js" @import {Camera, Picture} from "./camera.js" */

const CLOSENESS_HELP =
  "Q is the layout's guess at which grades get confused, and the raters show which really are. " +
  "This is the probability that the two share, averaged over the grades. At 100% they are equal.";

/** @param {string} text */
export function runLabel(text) {
  return el("span", { class: "cpl-run-label", title: text }, text);
}

/** What stands in a panel whose UMAP view is missing. @param {Store} store */
function missingUmap({ scene: { config }, host }) {
  const ask = button("Compute it", () => host.computeUmap?.());
  const hint = config.umapHint ?? "Compute it with cpl umap.";
  return el("p", { class: "cpl-missing" }, `No UMAP yet. ${hint} `, config.computesUmap ? ask : "");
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
    this.distributions = run.arrays.p ? makeDistributions(store, run) : null;
    this.status = el("div", { class: "cpl-faint", title: run.message });
    this.sentence = el("p", { class: "cpl-sentence" });
    this.score = el("div", { class: "cpl-score" });
    this.closeness = el("div", { class: "cpl-score", title: CLOSENESS_HELP });
    this.found = el("div", { title: "Training never saw this class. A diamond marks its samples and its proxy." });
    this.faith = el("div", { class: "cpl-faint" });
    this.geometry = el("div", { class: "cpl-faint cpl-geometry" });
    this.missing = missingUmap(store);
    this.layouts[0].element.append(this.missing);
    const layouts = el("div", { class: "cpl-layouts" }, ...this.layouts.map((layout) => layout.element));
    this.element = el(
      "section",
      { class: "cpl-panel", "aria-label": run.name },
      el("div", {}, runLabel(run.title), this.status),
      el("div", { class: "cpl-panel-body" }, layouts, this.distributions?.element ?? ""),
      el(
        "div",
        {},
        this.closeness,
        this.score,
        this.found,
        this.faith,
        this.geometry,
        run.sentences ? this.sentence : "",
      ),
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

  draw() {
    const { store, run, view, frame } = this;
    const [{ low: snapshot }, isDeep] = [store.frame(run), store.isDeep(run)];
    const layer = frame.low + Math.round(frame.share);
    const [faith, explanation] = isDeep ? layerFaithfulness(run, layer) : faithfulness(run, view, snapshot);
    setText(this.status, statusCaption(store, run));
    setText(this.sentence, isDeep ? "" : (run.sentences?.[snapshot] ?? ""));
    setText(this.geometry, geometryCaption(store, run, snapshot, isDeep ? layer : undefined));
    setText(this.closeness, closenessCaption(run, snapshot));
    setText(this.found, hiddenCaption(run, snapshot));
    setText(this.faith, store.hasDetails ? faith : "");
    setAttribute(this.faith, "title", explanation);
    this.missing.hidden = this.picture !== null;
    for (const layout of this.layouts) {
      layout.element.hidden = layout.side >= store.shown(run.samples).sides.length;
      if (!layout.element.hidden) layout.draw();
    }
    const [{ proxyPlaces }] = this.layouts;
    setText(
      this.score,
      store.scene.config.straightness && proxyPlaces.length
        ? `straightness ${fixed(straightness(proxyPlaces), 2)}`
        : scoreCaption(store, run, snapshot),
    );
    if (store.showsDistributions) this.distributions?.draw();
  }
}
