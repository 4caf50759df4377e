// Distributions over the grades: P as bars or shade, and any number of others, such as Q, as lines over it.
import { sum } from "../common/maths.js";
import { css } from "../common/theme.js";
import { MOST_CURVES } from "./densities.js";
import { thinnedClasses } from "./marks.js";
import { sheetOf } from "./pen.js";

/**
 * @import {Box, Classes, Pen} from "./pen.js"
 * @typedef {{values: number[], colour: string, width: number, dashes?: number[], areSpikes?: boolean, hasDots?: boolean}} Line
 * @typedef {{bars: number[], lines: Line[]}} Series Each holds K values, or K rows of them, by true grade. A row of NaN is left out.
 * @typedef {(x: number, y: number) => number} GradeAt The true grade that a pixel belongs to. It may lie outside.
 */

// Rows that are lower than this cannot show bars.
const LEAST_ROW = 9;
// A shaded square shows where a line's distribution reaches these shares.
const BAND = [0.1, 0.9];

/** Where a distribution has reached this share. Class k spans k - 0.5 to k + 0.5. @param {number[]} chances @param {number} share */
export function quantilePlace(chances, share) {
  let [place, left] = [-0.5, share * sum(chances)];
  for (let k = 0; k < chances.length && left > 0; left -= chances[k++]) place += Math.min(1, left / chances[k]);
  return place;
}

/** The box without room for the labels on its left and below. @param {Box} box @param {Pen} pen @param {number} left */
function inset(box, { scale }, left) {
  return { left: box.left + left, top: box.top + 2, width: box.width - left - 2, height: box.height - 2 - 16 * scale };
}

/** @param {Pen} pen @param {Box} box @param {string[]} marks @param {number} [chosen] It is set in bold. */
function labelColumns(pen, { left, top, width, height }, marks, chosen) {
  const [pitch, y] = [width / marks.length, top + height + 9 * pen.scale];
  for (const k of thinnedClasses(marks, width / (pen.widthOf(marks) + (marks.length > MOST_CURVES ? 10 : 0))))
    pen.text(marks[k], left + (k + 0.5) * pitch, y, k === chosen ? 800 : 400);
}

/** The pixel of class k's probability. @param {Box} box @param {number} K @param {number} k @param {number} share Of the box's height. */
function placeIn({ left, top, width, height }, K, k, share) {
  return [left + ((k + 0.5) * width) / K, Math.round(top + height) - height * Math.min(1, share)];
}

/**
 * Row k of the series goes into box k. Each line is one path through all of them, which is far quicker than one each.
 * @param {Pen} pen @param {Box[]} boxes @param {Series} series
 * @param {number} K @param {number} top The probability at a box's top. @param {(row: number, k: number) => string} colourOf
 */
function drawCells(pen, boxes, { bars, lines }, K, top, colourOf) {
  boxes.forEach((box, row) => {
    const [pitch, floor] = [box.width / K, Math.round(box.top + box.height)];
    pen.box(pen.ink(0.16), box.left, floor, box.width, 1);
    for (let k = 0; k < K; k++) {
      const height = box.height * Math.min(1, bars[row * K + k] / top);
      if (height > 0.1) pen.box(colourOf(row, k), box.left + (k + 0.1) * pitch, floor - height, 0.8 * pitch, height);
    }
  });
  for (const { values, colour, width, dashes, areSpikes } of lines) {
    const { context } = pen.path();
    boxes.forEach((box, row) => {
      for (let k = 0; k < K; k++) {
        const [[x, y], floor] = [placeIn(box, K, k, values[row * K + k] / top), Math.round(box.top + box.height)];
        if (!areSpikes) context[k ? "lineTo" : "moveTo"](x, y);
        else if (y < floor) {
          context.moveTo(x, floor);
          context.arc(x, y, width / 2, Math.PI / 2, 2.5 * Math.PI);
        }
      }
    });
    pen.stroke(colour, width, dashes);
  }
}

/**
 * One distribution of each series. Returns what gives the pixel of a class's probability.
 * @param {Pen} pen @param {Box} room @param {Series} series @param {string[]} marks @param {number} top
 * @param {(k: number) => string} colourOf A bar's. @param {number} grade The true one, or -1.
 */
export function drawOneGrade(pen, room, series, marks, top, colourOf, grade) {
  const box = inset({ ...room, top: room.top + 4, height: room.height - 4 }, pen, 20 * pen.scale);
  const placeOf = (/** @type {number} */ chance, /** @type {number} */ k) =>
    placeIn(box, marks.length, k, chance / top);
  for (const share of [0.5, 1]) {
    const y = Math.round(box.top + (1 - share) * box.height);
    pen.box(pen.ink(0.08), box.left, y, box.width, 1);
    pen.text(String(top * share).replace(/^0/, ""), box.left - 11 * pen.scale, y);
  }
  drawCells(pen, [box], series, marks.length, top, (_, k) => colourOf(k));
  labelColumns(pen, box, marks, grade);
  for (const { values, colour } of series.lines.filter((line) => line.hasDots && box.width > 9 * marks.length)) {
    for (const place of values.map(placeOf)) {
      pen.circle(place, 2.4).fill(css(pen.theme.paper));
      pen.stroke(colour, 1.2 * pen.scale);
    }
  }
  return placeOf;
}

/** @param {Pen} pen @param {Box} box @param {Series} series @param {number[][]} colours */
function drawShade(pen, box, { bars, lines }, colours) {
  const [{ context }, K] = [pen, colours.length];
  const image = new ImageData(K, K);
  for (let row = 0; row < K; row++) {
    let peak = 1e-9;
    for (let k = 0; k < K; k++) peak = Math.max(peak, bars[row * K + k]);
    for (let k = 0, at = 4 * row * K; k < K; k++, at += 4) {
      for (let channel = 0; channel < 3; channel++) image.data[at + channel] = colours[row][channel];
      image.data[at + 3] = (255 * bars[row * K + k]) / peak;
    }
  }
  context.imageSmoothingEnabled = false;
  context.drawImage(sheetOf(image), box.left, box.top, box.width, box.height);
  for (const { values, colour, width, dashes } of lines) {
    context.beginPath();
    for (const share of BAND) {
      for (let row = 0; row < K; row++) {
        if (Number.isNaN(values[row * K])) continue;
        const place = quantilePlace(values.slice(row * K, (row + 1) * K), share);
        const [x, y] = [box.left + ((place + 0.5) * box.width) / K, box.top + ((row + 0.5) * box.height) / K];
        context[row && !Number.isNaN(values[(row - 1) * K]) ? "lineTo" : "moveTo"](x, y);
      }
    }
    pen.stroke(colour, width, dashes);
  }
}

/**
 * A distribution for every true grade: side by side in a wide box, else in rows, and as shade where those are too low.
 * @param {Pen} pen @param {Box} room @param {Series} series @param {Classes} classes @param {number} top
 * @returns {GradeAt}
 */
export function drawAllGrades(pen, room, series, { colours, marks }, top) {
  const [K, gutter] = [marks.length, pen.widthOf(marks) + 3];
  const colourOf = (/** @type {number} */ row, /** @type {number} */ k) => css(colours[row], row === k ? 1 : 0.6);
  if (K <= MOST_CURVES && room.width > K * Math.max(90, 14 * K) * pen.scale) {
    const [pitch, title] = [room.width / K, 14 * pen.scale];
    const cell = { top: room.top + title, width: pitch - 14, height: room.height - title };
    const boxes = marks.map((_, row) => inset({ ...cell, left: room.left + row * pitch }, pen, 7));
    drawCells(pen, boxes, series, K, top, colourOf);
    boxes.forEach((box, row) => {
      labelColumns(pen, box, marks);
      pen.text(`true grade ${marks[row]}`, box.left + box.width / 2, room.top + 0.55 * title, 600);
    });
    return (x) => Math.floor((x - room.left) / pitch);
  }
  const box = inset(room, pen, gutter);
  const pitch = box.height / K;
  if (K > MOST_CURVES || pitch < LEAST_ROW) drawShade(pen, box, series, colours);
  else {
    const boxes = marks.map((_, row) => ({ ...box, top: box.top + row * pitch + 1, height: pitch - 2 }));
    drawCells(pen, boxes, series, K, top, colourOf);
  }
  labelColumns(pen, box, marks);
  for (const row of thinnedClasses(marks, box.height / ((K > MOST_CURVES ? 26 : 11) * pen.scale)))
    pen.text(marks[row], box.left - gutter / 2, box.top + Math.max(4 * pen.scale, (row + 0.6) * pitch), 600);
  return (_, y) => Math.floor((y - box.top) / pitch);
}
