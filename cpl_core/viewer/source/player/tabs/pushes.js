// An explanation as a picture: a heat map over an image, marked words, or a bar for each column.
import { el, swatch } from "../../common/dom.js";
import { fixed } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { sheetOf } from "../../drawing/pen.js";
import { thumbnail } from "../controls/card.js";

/** @import {Explanation} from "../scene.js" @import {Sample} from "../controls/card.js" */

const UP = [235, 40, 90];
const DOWN = [0, 160, 220];
// Pushes that are all smaller than this many grades stay pale, so that noise does not look like a reason.
const FAINT = 0.05;

/** @param {number} push */
export const signed = (push) => `${push < 0 ? "−" : "+"}${fixed(Math.abs(push), 2)}`;
/** @param {number[]} pushes */
const largestOf = (pushes) => Math.max(FAINT, ...pushes.map(Math.abs));

export const pushKey = () => [swatch(css(UP)), "pushes the grade up", swatch(css(DOWN)), "down"];

/** @param {number[][]} heat */
function heatCanvas(heat) {
  const [pushes, image] = [heat.flat(), new ImageData(heat[0].length, heat.length)];
  const largest = largestOf(pushes);
  image.data.set(pushes.flatMap((push) => [...(push < 0 ? DOWN : UP), (190 * Math.abs(push)) / largest]));
  return Object.assign(sheetOf(image), { role: "img", ariaLabel: "Heat map" });
}

/** The image, and beside it the same under its heat map. A click enlarges both. @param {Sample} sample @param {string | undefined} large @param {number[][] | undefined} heat */
export function pictures(sample, large, heat) {
  const [width, height] = sample.block.tile ?? [1, 1];
  const picture = () => (large ? el("img", { src: large, alt: sample.id }) : thumbnail(sample));
  const shown = [el("div", {}, picture())];
  if (heat) shown.push(el("div", { class: "cpl-heat" }, picture(), heatCanvas(heat)));
  const style = `--shape: ${width / height}; --count: ${shown.length}`;
  const element = el("button", { type: "button", class: "cpl-pictures", style, title: "Click to enlarge" }, ...shown);
  element.onclick = () => element.classList.toggle("cpl-enlarged");
  element.onblur = () => element.classList.remove("cpl-enlarged");
  element.onkeydown = (event) => {
    if (event.key !== "Escape" || !element.classList.contains("cpl-enlarged")) return;
    event.stopPropagation();
    element.classList.remove("cpl-enlarged");
  };
  return element;
}

/** @param {string} text It may be cut short. @param {Explanation | undefined} explanation */
export function markedWords(text, { inputs = [], pushes = [] } = { grade: 0 }) {
  const [element, largest] = [el("p", { class: "cpl-words", dir: "auto" }), largestOf(pushes)];
  let done = 0;
  for (const [place, word] of inputs.entries()) {
    const [start, push] = [text.indexOf(word, done), pushes[place]];
    if (start < 0) break;
    const style = `background: ${css(push < 0 ? DOWN : UP, (0.6 * Math.abs(push)) / largest)}`;
    element.append(text.slice(done, start), el("mark", { style, title: signed(push) }, word));
    done = start + word.length;
  }
  element.append(text.slice(done));
  return element;
}

/** @param {Sample} sample @param {Explanation} explanation */
export function columnBars({ block, place }, { inputs = [], pushes = [] }) {
  const largest = largestOf(pushes);
  const rows = inputs.map((name, at) => {
    const [push, column] = [pushes[at], block.columns.findIndex((own) => own.toLowerCase() === name.toLowerCase())];
    const width = (50 * Math.abs(push)) / largest;
    const style = `width: ${width}%; margin-left: ${push < 0 ? 50 - width : 50}%; background: ${css(push < 0 ? DOWN : UP)}`;
    const cells = [block.cells[place]?.[column] ?? "", signed(push), el("i", { style })];
    return el("tr", {}, el("th", { scope: "row", title: name }, name), ...cells.map((cell) => el("td", {}, cell)));
  });
  return el("table", { class: "cpl-bars", "aria-label": "Pushes" }, ...rows);
}
