// A sample as the user knows it: its id, and its image, its text or its row.
import { div, el, note, rebuilt } from "../../common/dom.js";
import { css } from "../../common/theme.js";
import { ratingsText } from "../ratings.js";
import { NEW_PART, PARTS } from "../scene.js";

/** @import {Store} from "../store.js" @import {Scene} from "../scene.js" */

/** @param {Scene} scene @param {string} key One of the scene's keys. */
export function describeSample({ sampleSets, config }, key) {
  const set = sampleSets.find((samples) => samples.places.has(key)) ?? sampleSets[0];
  const index = set.places.get(key) ?? 0;
  const isNew = set.parts[index] === NEW_PART;
  const block = set.blocks[Number(isNew)];
  const place = isNew ? index - set.blocks[0].ids.length : index;
  const label = set.labels[index];
  // Each seed has its own split.
  const parts = new Set(sampleSets.flatMap((own) => PARTS[own.parts[own.places.get(key) ?? -1]] ?? []));
  return {
    key,
    block,
    place,
    isGraded: !isNew || Boolean(config.doubted),
    id: block.ids[place],
    part: isNew && config.doubted ? "in doubt" : [...parts].join(" or "),
    name: set.classes[label],
    colour: set.colours[label],
    ratings: ratingsText(set, index),
  };
}

/** @typedef {ReturnType<typeof describeSample>} Sample */

/** One tile of the sheet, at whatever width the style gives it. @param {Sample} sample */
export function thumbnail({ block: { tile, sheet, ids }, place, id }) {
  const [width, height, across] = tile ?? [1, 1, 1];
  const down = Math.ceil(ids.length / across);
  const picture = el("span", { class: "cpl-thumbnail", role: "img", "aria-label": id });
  Object.assign(picture.style, {
    backgroundImage: `url(${sheet})`,
    backgroundSize: `${100 * across}% ${100 * down}%`,
    backgroundPosition: `${(100 * (place % across)) / (across - 1 || 1)}% ${(100 * Math.floor(place / across)) / (down - 1 || 1)}%`,
  });
  picture.style.setProperty("--shape", String(width / height));
  return picture;
}

/** Pointing at the element finds the sample in the layouts, and a click follows it. @template {HTMLElement} E @param {Store} store @param {E} element @param {Sample} sample */
export function linked(store, element, { key }) {
  element.onclick = () => {
    store.hover = "";
    store.change({ sample: key });
  };
  element.onpointerenter = element.onpointerleave = (event) => {
    store.hover = event.type === "pointerenter" ? key : "";
    store.redraw();
  };
  return element;
}

/** @param {Sample} sample */
const titleOf = ({ block, id }) => `${block.are_centres ? "Group" : "Sample"} ${id}`;

/** Its thumbnail, its text or its id, by a line in its class's colour. @param {Store} store @param {Sample} sample @param {boolean} [isCaptioned] With that class's name. */
export function sampleTile(store, sample, isCaptioned = false) {
  const { block, place, id, name, colour } = sample;
  const text = block.is_prose ? block.cells[place][0] : titleOf(sample);
  const look = { class: "cpl-tile", title: `${id}: ${name}`, style: `border-color: ${css(colour)}` };
  const shown = block.tile ? thumbnail(sample) : el("span", { dir: "auto" }, text);
  return linked(
    store,
    el("figure", look, shown, isCaptioned ? el("figcaption", { class: "cpl-clipped" }, name) : ""),
    sample,
  );
}

/** @param {Sample} sample */
function cardBody(sample) {
  const { block, place } = sample;
  const entry = (/** @type {"dt" | "dd"} */ tag, /** @type {string} */ text) =>
    el(tag, { class: "cpl-clipped", title: text }, text);
  const cells = block.columns.map((column, at) => [entry("dt", column), entry("dd", block.cells[place][at])]);
  const what = sample.ratings ? "median" : sample.isGraded ? "class" : "predicted";
  const prose = el("p", { class: "cpl-prose", dir: "auto" }, block.cells[place]?.[0] ?? "");
  return [
    el("strong", { class: "cpl-clipped", title: sample.id }, titleOf(sample)),
    div("cpl-faint", `${what} ${sample.name} · ${sample.part}`),
    sample.ratings && div("cpl-faint", `rated ${sample.ratings}`),
    block.tile ? thumbnail(sample) : block.is_prose ? prose : "",
    el("dl", {}, ...cells.slice(Number(block.is_prose)).flat()),
  ];
}

/** @param {Store} store */
export function makeCard(store) {
  const { sampleSets } = store.scene;
  const zooming = sampleSets.some((set) => set.thumbnails) ? " Scroll to zoom in on the pictures." : "";
  const hint = note(`Point at a sample to see it, click to follow it, or drag to lasso several.${zooming}`);
  const credit = el("p", { class: "cpl-faint cpl-control" }, sampleSets[0].credit);
  const element = el("aside", { class: "cpl-card", tabindex: 0, "aria-label": "Sample", "data-testid": "cpl-sample" });
  const make = () => (store.focus ? cardBody(describeSample(store.scene, store.focus)) : [hint, credit]);
  return rebuilt(element, () => [store.focus], make);
}
