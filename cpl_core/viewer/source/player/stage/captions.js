// The words around a layout: its numbers, and how far its view can be trusted.
import { epochText, fixed } from "../../common/dom.js";
import { NEW_PART } from "../scene.js";

/** @import {Run} from "../scene.js" @import {Store} from "../store.js" */

/** Rounded down, so that 100% means all. @param {number} share */
const heldPercent = (share) => `${Math.floor(100 * share + 0.001)}%`;

/** @param {Store} store @param {Run} run @param {number} snapshot */
export function scoreCaption(store, run, snapshot) {
  const part = store.measuredPart(run);
  const [accuracy, mae] = ["accuracy", "mae"].map((name) => run.curves[part][name][snapshot] ?? NaN);
  return `${part}: ${fixed(100 * accuracy, 0)}% right, MAE\u00a0${fixed(mae, 2)}`;
}

/** How many samples of the class that training never saw are given that class. @param {Run} run @param {number} snapshot */
export function hiddenCaption({ hiddenClass, samples, arrays, N }, snapshot) {
  if (hiddenClass === null) return "";
  const own = [...samples.labels.keys()].filter(
    (index) => samples.labels[index] === hiddenClass && samples.parts[index] !== NEW_PART,
  );
  const found = own.filter((index) => arrays.predicted[snapshot * N + index] === hiddenClass);
  return `◇ hidden class ${samples.classes[hiddenClass]}: ${found.length} of ${own.length} found`;
}

/** A short text, and a longer one for the tooltip. @param {Run} run @param {string} view @param {number} snapshot */
export function faithfulness(run, view, snapshot) {
  if (view === "umap") {
    const trust = run.arrays.umap_trustworthiness?.[snapshot];
    const why =
      "UMAP keeps neighbours (1 is perfect, 0.5 is chance). It does not keep global distances or straight lines.";
    return [trust === undefined ? "no UMAP yet" : `trustworthiness ${trust.toFixed(3)}`, why];
  }
  if (run.dim <= 2) {
    return run.cosine && run.dim === 2
      ? ["D = 2: directions", "Cosine similarity sees only directions, so every point is scaled to length 1."]
      : [
          `D = ${run.dim}: the space itself`,
          "Nothing is projected. It is only turned, so that grades rise to the right.",
        ];
  }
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
  const when = store.state.best ? "best epoch" : !differs ? "" : shown === last ? "ends at" : "at epoch";
  const status = { running: "training…", interrupted: "interrupted", diverged: "diverged" }[run.status];
  const parts = [run.note, run.hasProxies ? "" : "○ class means", status, when && `${when} ${epochText(shown)}`];
  return parts.filter(Boolean).join(" · ");
}
