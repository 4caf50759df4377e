// Drawing on a canvas, in CSS pixels and in the page's theme.
import { css } from "../common/theme.js";

/**
 * @import {Theme} from "../common/theme.js"
 * @typedef {{left: number, top: number, width: number, height: number}} Box
 * @typedef {{colours: number[][], marks: string[]}} Classes
 */

/** Setting a canvas's font is slow, so each label is painted once. @type {Map<string, HTMLCanvasElement>} */
const labels = new Map();
const MOST_LABELS = 600;

/** A canvas that is not on the page. @param {number} width @param {number} height */
export function blankSheet(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** As a canvas, which can be scaled. @param {ImageData} image */
export function sheetOf(image) {
  const sheet = blankSheet(image.width, image.height);
  sheet.putImageData(image, 0, 0);
  return sheet.canvas;
}

/** @param {Theme} theme @param {string} text @param {number} weight @param {number} density */
function labelOf(theme, text, weight, density) {
  const size = 11.5 * theme.scale * density;
  const font = `${weight} ${size}px ${theme.font}`;
  const context = Object.assign(blankSheet(1, 1), { font });
  const [x, y] = [Math.ceil(context.measureText(text).width / 2 + 2 * density), Math.ceil(size)];
  Object.assign(context.canvas, { width: 2 * x, height: 2 * y });
  Object.assign(context, { font, textAlign: "center", textBaseline: "middle", lineWidth: 3 * density });
  Object.assign(context, { strokeStyle: css(theme.paper, 0.9), fillStyle: css(theme.ink), lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
  return context.canvas;
}

export class Pen {
  /** The size is that of the part to draw on, from the top left. @param {CanvasRenderingContext2D} context @param {Theme} theme @param {number} width @param {number} height */
  constructor(context, theme, width, height) {
    this.context = context;
    this.theme = theme;
    this.scale = theme.scale;
    this.width = width;
    this.height = height;
    // Device pixels in a CSS pixel, and all else on which a label's look depends.
    this.density = context.getTransform().a;
    this.look = [theme.scale, theme.font, theme.paper, theme.ink, this.density, document.fonts.status].join();
  }

  /** One whose marks and letters are so much larger. @param {number} factor @param {number[]} [ink] */
  scaled(factor, ink = this.theme.ink) {
    return new Pen(this.context, { ...this.theme, ink, scale: factor * this.scale }, this.width, this.height);
  }

  ink(alpha = 1) {
    return css(this.theme.ink, alpha);
  }

  /** @param {string} colour @param {[left: number, top: number, width: number, height: number]} box */
  box(colour, ...box) {
    this.context.fillStyle = colour;
    this.context.fillRect(...box);
  }

  /** Starts a shape of these lines, each through its points. @param {ArrayLike<number>[][]} lines */
  path(...lines) {
    this.context.beginPath();
    for (const line of lines) line.forEach((point, at) => this.context[at ? "lineTo" : "moveTo"](point[0], point[1]));
    return this;
  }

  /** @param {number[][]} corners */
  polygon(corners) {
    this.path(corners).context.closePath();
    return this;
  }

  /** @param {number[]} centre @param {number} radius At the usual type size. */
  circle([x, y], radius) {
    this.path().context.arc(x, y, radius * this.scale, 0, 2 * Math.PI);
    return this;
  }

  /** @param {string} colour @param {number} width @param {number[]} [dashes] */
  stroke(colour, width, dashes = []) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    this.context.setLineDash(dashes);
    this.context.stroke();
    return this;
  }

  /** @param {string} colour */
  fill(colour) {
    this.context.fillStyle = colour;
    this.context.fill();
    return this;
  }

  /** Centred, with a halo so that it reads over anything. @param {string} text @param {number} x @param {number} y */
  text(text, x, y, weight = 400) {
    const [{ density }, key] = [this, `${weight} ${this.look} ${text}`];
    if (labels.size > MOST_LABELS) labels.clear();
    const label = labels.get(key) ?? labelOf(this.theme, text, weight, density);
    labels.set(key, label);
    const [width, height] = [label.width / density, label.height / density];
    const onPixel = (/** @type {number} */ at) => Math.round(at * density) / density;
    this.context.drawImage(label, onPixel(x) - width / 2, onPixel(y) - height / 2, width, height);
  }

  /** About that of the longest. @param {string[]} texts */
  widthOf(texts) {
    return (4 + 6.5 * Math.max(...texts.map((text) => text.length))) * this.scale;
  }
}
