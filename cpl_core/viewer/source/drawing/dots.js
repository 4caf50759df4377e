// Samples stamped straight into pixels: several times quicker than one canvas arc for each.

/** @import {Surface} from "./surface.js" */

// A dot's soft edge is worked out for this many positions within a pixel, on each axis.
const PHASES = 4;

export class Dots {
  constructor() {
    this.image = new ImageData(1, 1);
    this.radius = 0;
    this.side = 0;
    this.masks = new Float32Array(0);
  }

  /** @param {Surface} surface @param {number[]} paper @param {number} radius In CSS pixels. */
  begin({ canvas, density }, paper, radius) {
    if (this.image.width !== canvas.width || this.image.height !== canvas.height) {
      this.image = new ImageData(canvas.width, canvas.height);
    }
    new Uint32Array(this.image.data.buffer).fill(0xff000000 | (paper[2] << 16) | (paper[1] << 8) | paper[0]);
    if (this.radius === radius * density) return;
    this.radius = radius * density;
    const side = (this.side = Math.ceil(2 * this.radius) + 1);
    this.masks = new Float32Array(PHASES * PHASES * side * side).map((_, cell) => {
      const phase = Math.floor(cell / (side * side));
      const x = (cell % side) + 0.5 - this.radius - ((phase % PHASES) + 0.5) / PHASES;
      const y = (Math.floor(cell / side) % side) + 0.5 - this.radius - (Math.floor(phase / PHASES) + 0.5) / PHASES;
      return Math.max(0, Math.min(1, this.radius + 0.5 - Math.hypot(x, y)));
    });
  }

  /** @param {number} x In device pixels. @param {number} y @param {number[]} colour @param {number} opacity */
  stamp(x, y, colour, opacity) {
    const { side, masks, image } = this;
    const { data, width } = image;
    const left = x - this.radius;
    const top = y - this.radius;
    if (!(left >= 0 && top >= 0 && left + side < width && top + side < image.height)) return;
    const red = colour[0];
    const green = colour[1];
    const blue = colour[2];
    let cell = ((((top * PHASES) | 0) % PHASES) * PHASES + (((left * PHASES) | 0) % PHASES)) * side * side;
    for (let row = 0; row < side; row++) {
      for (let column = 0, at = 4 * (((top | 0) + row) * width + (left | 0)); column < side; column++, at += 4) {
        const cover = masks[cell++] * opacity;
        if (cover === 0) continue;
        data[at] += (red - data[at]) * cover;
        data[at + 1] += (green - data[at + 1]) * cover;
        data[at + 2] += (blue - data[at + 2]) * cover;
      }
    }
  }
}
