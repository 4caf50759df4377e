// All classes at once: heat maps of mean P, Q and U. A row is a true class.
import { Axes, classAxis } from "../../drawing/axes.js";
import { changeDetector, el, setText } from "../../common/dom.js";
import { runLabel } from "../stage/panel.js";
import { classTables } from "../readings.js";
import { css } from "../../common/theme.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

const HEAT_HINT = "Rows are true classes, of the samples shown. Shade is the square root of 0 to 1.";

/** @param {Store} store @param {Run} run @returns {Record<string, Float32Array>} */
function matricesOf(store, run) {
  const [{ low }, cells] = [store.frame(run), run.K * run.K];
  const { p } = classTables(store, run, low);
  const decoded = (/** @type {Iterable<number>} */ steps) =>
    Float32Array.from(steps, (step) => store.scene.chance[step]);
  const q = decoded(run.arrays.q.subarray(low * cells, (low + 1) * cells));
  return { "mean P": p, Q: q, ...(run.arrays.u ? { U: decoded(run.arrays.u) } : {}) };
}

/** @param {Float32Array} values @param {number} K @param {number[]} colour */
function heatImage(values, K, colour) {
  const image = new ImageData(K, K);
  values.forEach((value, cell) => image.data.set([...colour, 255 * Math.sqrt(value)], 4 * cell));
  const sheet = el("canvas", { width: String(K), height: String(K) });
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  return sheet;
}

/** @param {Store} store @returns {Tab} */
export function makeClassMaps(store) {
  const { runs } = store.scene;
  const maps = runs.flatMap((run, column) =>
    Object.keys(matricesOf(store, run)).map((name, slot) => ({ run, column, name, slot })),
  );
  const axes = new Axes(store, (width, height) => {
    const { scale } = store.theme;
    const [pitch, gutter] = [(width + 8) / runs.length, 16 * scale];
    const slots = runs.some((run) => run.arrays.u) ? 3 : 2;
    const sideWith = (/** @type {number} */ across) =>
      Math.max(8, Math.min((pitch - 12) / across - gutter, (height - gutter) / Math.ceil(slots / across) - gutter));
    const across = sideWith(slots) > sideWith(2) ? slots : 2;
    const side = Math.floor(sideWith(across));
    return maps.map(({ run, column, name, slot }) => {
      const inset = (pitch - 8 - across * (side + gutter)) / 2;
      const left = Math.round(column * pitch + inset + gutter + (slot % across) * (side + gutter));
      const box = {
        left,
        top: Math.round(gutter + Math.floor(slot / across) * (side + gutter)),
        width: side,
        height: side,
      };
      const ticks = classAxis(run.samples.marks, side, scale);
      const x = { ...ticks, showticklabels: across === slots || slot > 0 };
      return { box, title: name, x, y: { ...ticks, range: [run.K - 0.5, -0.5], showticklabels: slot % across === 0 } };
    });
  });
  const hint = el("span", {}, HEAT_HINT);
  /** @type {ReturnType<Axes["hit"]>} */
  let pointed;
  axes.element.onpointermove = axes.element.onpointerleave = (event) => {
    pointed = axes.hit(event);
    store.redraw();
  };
  /** @type {{values: Float32Array, sheet: HTMLCanvasElement}[]} */
  let heats = [];
  const changed = changeDetector();
  return {
    hint,
    element: el(
      "div",
      { class: "cpl-stack" },
      el("div", { class: "cpl-columns" }, ...runs.map(runLabel)),
      axes.element,
    ),
    draw() {
      if (!axes.begin()) return;
      if (changed(store.snapshots, ...store.filters, store.theme)) {
        heats = runs.flatMap((run) =>
          Object.values(matricesOf(store, run)).map((values) => ({
            values,
            sheet: heatImage(values, run.K, store.theme.ink),
          })),
        );
      }
      const { context } = axes.surface;
      Object.assign(context, { imageSmoothingEnabled: false, strokeStyle: css(store.theme.ink, 0.25), lineWidth: 1 });
      axes.boxes.forEach(({ left, top, width, height }, place) => {
        context.drawImage(heats[place].sheet, left, top, width, height);
        context.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
      });
      if (!pointed) return setText(hint, HEAT_HINT);
      const { run, name } = maps[pointed.place];
      const [row, column] = [pointed.down, pointed.across].map((share) => Math.floor(share * run.K));
      const value = heats[pointed.place].values[row * run.K + column];
      setText(
        hint,
        `${name} of true class ${run.samples.marks[row]} at class ${run.samples.marks[column]}: ${value.toFixed(3)}`,
      );
    },
  };
}
