// The words around a layout: its numbers, and how far its view can be trusted.
import { div, el } from "../../common/dom.js";
import { straightness } from "../../common/maths.js";
import { epochText, fixed, percent } from "../../common/text.js";
import { layerText } from "../clock.js";
import { SIDES } from "../sides.js";

/** @import {Run} from "../scene.js" @import {Store} from "../store.js" */

const CLOSENESS_HELP =
  "Q is the layout's guess at which grades get confused, and the raters show which really are. " +
  "This is the probability that the two share, averaged over the grades. At 100% they are equal.";
const HIDDEN_HELP = "Training never saw this class. A diamond marks its samples and its proxy.";

/** Rounded down, so that 100% means all. @param {number} share */
const heldPercent = (share) => `${Math.floor(100 * share + 0.001)}%`;

/** @param {Store} store @param {Run} run @param {number} snapshot */
function scoreCaption(store, run, snapshot) {
  if (!run.hasPredictions) return "no score: its predictions were not recorded";
  const part = store.measuredPart(run);
  const [accuracy, mae] = ["accuracy", "mae"].map((name) => run.curves[part][name][snapshot] ?? NaN);
  const trained = store.state.part === "all" && part !== "train" ? run.curves.train?.accuracy[snapshot] : null;
  const beside = typeof trained === "number" ? `; training\u00a0${percent(trained)}` : "";
  if (!store.hasDetails) return `${percent(accuracy)} right on the ${SIDES[part].word} set${beside}`;
  return `${part}: ${percent(accuracy)} right, MAE\u00a0${fixed(mae, 2)}`;
}

/** Two measures, held out and in training, while their curves are open. @param {Store} store @param {Run} run @param {number} snapshot @param {number} [layer] */
function geometryCaption({ state: { tab } }, run, snapshot, layer) {
  if (tab !== "geometry" && tab !== "layers") return "";
  const said = (/** @type {string} */ words, /** @type {string} */ name) => {
    const value = layer === undefined ? run.curves.geometry[name][snapshot] : run.arrays[`layer_${name}`][layer];
    return Number.isFinite(value) ? [`${words}\u00a0${fixed(value ?? 0, 2)}`] : [];
  };
  return Object.entries({ "within/between": "within_between", order: "sample_order" })
    .map(([words, name]) => {
      const held = said(words, name);
      return [...held, ...said(held.length ? "training" : `training ${words}`, `train_${name}`)].join(", ") || " ";
    })
    .join("\n");
}

/** As `faithfulness`, for a layer. @param {Run} run @param {number} layer */
function layerFaithfulness({ arrays, layers }, layer) {
  const share = heldPercent(arrays.layer_share[layer]);
  const turned = "Both columns are standardised, and the plane is turned to lie over the next layer.";
  if (layer === 0 && arrays.layer_regions) return ["the input plane itself", turned];
  return [
    `variance: ${share}, ○\u00a0class means`,
    `This plane holds ${share} of the variance in ${layers?.names[layer]}. Each layer is scaled to the size of the next, and laid over it.`,
  ];
}

/** How many samples of the class that training never saw are given that class. @param {Run} run @param {number} snapshot */
function hiddenCaption({ hiddenClass, samples, arrays, N }, snapshot) {
  if (hiddenClass === null) return "";
  const own = [...samples.labels.keys()].filter(
    (index) => samples.labels[index] === hiddenClass && SIDES.held.parts.includes(samples.parts[index]),
  );
  const found = own.filter((index) => arrays.predicted[snapshot * N + index] === hiddenClass);
  return `◇ hidden class ${samples.classes[hiddenClass]}: ${found.length} of ${own.length} found`;
}

/** How close Q is to the raters' confusion. @param {Run} run @param {number} snapshot */
function closenessCaption({ curves }, snapshot) {
  const closeness = curves.raters?.closeness[snapshot] ?? null;
  return closeness === null ? "" : `Q matches raters:\u00a0${percent(closeness)}`;
}

/** A short text, and a longer one for the tooltip. @param {Run} run @param {string} view @param {number} snapshot */
function faithfulness(run, view, snapshot) {
  if (view === "umap") {
    const trust = run.arrays.umap_trustworthiness?.[snapshot];
    const why =
      "UMAP keeps the held-out samples' neighbours (1 is perfect, 0.5 is chance). It does not keep global distances or straight lines.";
    return [trust === undefined ? "no UMAP yet" : `trustworthiness ${trust.toFixed(3)}`, why];
  }
  if (run.cosine && run.dim === 2)
    return ["D = 2: directions", "Cosine similarity sees only directions, so every point is scaled to length 1."];
  if (run.dim <= 2)
    return [
      `D = ${run.dim}: the space itself`,
      "Nothing is projected. It is only turned, so that grades rise to the right.",
    ];
  const [samples, proxies] = [0, 2].map((row) =>
    heldPercent(run.arrays.shares[4 * snapshot + row + Number(view === "space")]),
  );
  const scaled = run.cosine ? ", after scaling each to length 1" : "";
  return [
    `variance: ${samples}, ${run.hasProxies ? "proxies" : "means"}\u00a0${proxies}`,
    `Of ${run.dim} dimensions, this view holds ${samples} of the samples' variance and ${proxies} of the proxies'${scaled}.`,
  ];
}

/** What sets this run apart at this moment. @param {Store} store @param {Run} run */
export function statusCaption(store, run) {
  const [last, shown] = [run.epochs[run.epochs.length - 1], run.epochs[store.frame(run).low]];
  const differs = shown !== store.tick && !store.scene.config.still;
  const when = store.isAtBest ? "best epoch" : !differs ? "" : shown === last ? "ends at" : "at epoch";
  const status = { running: "training…", interrupted: "interrupted", diverged: "diverged" }[run.status];
  const parts = [
    run.note,
    store.state.depth === 1 ? "" : run.layers ? layerText(run.layers.names, store.state.depth) : "no layers",
    run.hasProxies || store.isDeep(run) ? "" : "○ class means",
    status,
    when && `${when} ${epochText(shown)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** All that stands under a panel. @param {import("./panel.js").Panel} panel */
export function makeCaptions(panel) {
  const { store, run, layouts } = panel;
  const [snapshot, isDeep] = [() => store.frame(run).low, () => store.isDeep(run)];
  const layer = () => panel.frame.low + Math.round(panel.frame.share);
  const faith = () => (isDeep() ? layerFaithfulness(run, layer()) : faithfulness(run, panel.view, snapshot()));
  const score = () =>
    store.scene.config.straightness && layouts[0].proxyPlaces.length
      ? `straightness ${fixed(straightness(layouts[0].proxyPlaces), 2)}`
      : scoreCaption(store, run, snapshot());
  const sentence = () => (isDeep() ? "" : (run.sentences?.[snapshot()] ?? ""));
  return [
    el("div", { class: "cpl-faint cpl-score", title: CLOSENESS_HELP }, () => closenessCaption(run, snapshot())),
    div("cpl-faint cpl-score", score),
    el("div", { title: HIDDEN_HELP }, () => hiddenCaption(run, snapshot())),
    el("div", { class: "cpl-faint", title: () => faith()[1] }, () => (store.hasDetails ? faith()[0] : "")),
    div("cpl-faint cpl-clipped cpl-geometry", () =>
      geometryCaption(store, run, snapshot(), isDeep() ? layer() : undefined),
    ),
    run.sentences ? el("p", { class: "cpl-sentence" }, sentence) : "",
  ];
}
