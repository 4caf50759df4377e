// Samples' pictures in place of their dots, copied straight into the dots' pixels.
import { packed } from "./dots.js";
import { blankSheet } from "./pen.js";

/** @import {Block} from "../player/scene.js" */

// In device pixels. The sheet is scaled once to each side that is used.
const SIDES = [16, 24, 36, 54, 80];
// Of pictures whose centres are nearer than this share of their side, only the top one could be made out.
const COVERED = 0.3;

export class Thumbnails {
  /** @param {Block} block @param {Blob} file Its sheet. */
  constructor({ tile, ids }, file) {
    this.tile = tile ?? [1, 1, 1];
    this.count = ids.length;
    this.file = file;
    /** @type {ImageBitmap | null | undefined} */
    this.sheet = undefined;
    /** @type {Map<number, {pixels: Int32Array, width: number, height: number}>} */
    this.scaled = new Map();
  }

  /** The sheet with tiles of about this side, or null until it is decoded. @param {number} wanted @param {() => void} onLoad */
  at(wanted, onLoad) {
    if (this.sheet === undefined) {
      this.sheet = null;
      createImageBitmap(this.file).then((sheet) => ((this.sheet = sheet), onLoad()));
    }
    if (!this.sheet) return null;
    const side = SIDES.findLast((own) => own <= wanted) ?? SIDES[0];
    if (!this.scaled.has(side)) {
      const [tileWidth, tileHeight, across] = this.tile;
      const shrink = side / Math.sqrt(tileWidth * tileHeight);
      const [width, height] = [tileWidth, tileHeight].map((own) => Math.round(own * shrink));
      const [right, bottom] = [across * width, Math.ceil(this.count / across) * height];
      const context = Object.assign(blankSheet(right, bottom), { imageSmoothingQuality: "high" });
      context.drawImage(this.sheet, 0, 0, right, bottom);
      const pixels = new Int32Array(context.getImageData(0, 0, right, bottom).data.buffer);
      this.scaled.set(side, { pixels, width, height });
    }
    return this.scaled.get(side) ?? null;
  }

  /**
   * Each picture gets a frame in its sample's colour. Returns the samples that were drawn, the top one last.
   * @param {ImageData} image @param {NonNullable<ReturnType<Thumbnails["at"]>>} sheet @param {ArrayLike<number>} members The last is on top.
   * @param {Float32Array} places In CSS pixels. @param {number} density @param {(index: number) => number[]} colourOf
   */
  stamp(image, { pixels, width, height }, members, places, density, colourOf) {
    const [target, across] = [new Int32Array(image.data.buffer), this.tile[2]];
    const [cell, frame] = [COVERED * Math.min(width, height), Math.max(1, Math.round(width / 18))];
    const cellsAcross = Math.ceil(image.width / cell);
    const [taken, seen] = [new Uint8Array(cellsAcross * Math.ceil(image.height / cell)), /** @type {number[]} */ ([])];
    for (let turn = members.length - 1; turn >= 0; turn--) {
      const index = members[turn];
      const [x, y] = [places[2 * index] * density, places[2 * index + 1] * density];
      if (index >= this.count || !(x >= 0 && y >= 0 && x < image.width && y < image.height)) continue;
      const at = Math.floor(y / cell) * cellsAcross + Math.floor(x / cell);
      if (!taken[at]) seen.push(index);
      taken[at] = 1;
    }
    for (const index of seen.reverse()) {
      const left = Math.round(places[2 * index] * density - width / 2);
      const top = Math.round(places[2 * index + 1] * density - height / 2);
      const edge = packed(colourOf(index));
      const [from, to] = [Math.max(0, -left), Math.min(width, image.width - left)];
      const corner = (Math.floor(index / across) * height * across + (index % across)) * width;
      for (let row = Math.max(0, -top); row < Math.min(height, image.height - top); row++) {
        const isEdge = row < frame || row >= height - frame;
        const source = corner + row * across * width;
        const start = (top + row) * image.width + left;
        for (let column = from; column < to; column++)
          target[start + column] = isEdge || column < frame || column >= width - frame ? edge : pixels[source + column];
      }
    }
    return seen;
  }
}
