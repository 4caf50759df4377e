// A grid over the input plane, and where a network takes it. Both planes are drawn from it.
import { changeDetector } from "../../common/dom.js";
import { REACH } from "../data/shapes.js";

/** @import {Playground} from "../playground.js" */

// Points along each side.
export const MESH = 33;

export class Mesh {
  constructor() {
    // Row by row from the top, as x, y pairs.
    this.grid = new Float32Array(2 * MESH * MESH);
    // The training samples' features, and then those of the hidden grade, which are all that are drawn.
    this.samples = new Float32Array(0);
    this.changed = changeDetector();
  }

  /** Every second point from its two neighbours: along the rows, and then down. */
  fillBetween() {
    const { grid } = this;
    for (let at = 0; at < grid.length; at++) {
      const [row, column] = [Math.floor(at / (2 * MESH)), (at >> 1) % MESH];
      if (column % 2 && !(row % 2)) grid[at] = (grid[at - 2] + grid[at + 2]) / 2;
    }
    for (let row = 1; row < MESH; row += 2) {
      for (let at = 2 * MESH * row; at < 2 * MESH * (row + 1); at++)
        grid[at] = (grid[at - 2 * MESH] + grid[at + 2 * MESH]) / 2;
    }
  }

  /** @param {Playground} ground @param {number} place */
  update({ session, isHurried }, place) {
    if (!this.changed(session, session.version, isHurried)) return this;
    const [{ network }, { training, heldOut }] = [session.learners[place], session.data];
    const step = (2 * REACH) / (MESH - 1);
    for (let point = 0; point < MESH * MESH; point++) {
      if (isHurried && ((point % MESH) % 2 || Math.floor(point / MESH) % 2)) continue;
      const features = network.forward((point % MESH) * step - REACH, REACH - Math.floor(point / MESH) * step);
      this.grid[2 * point] = features[0];
      this.grid[2 * point + 1] = features[1];
    }
    if (isHurried) this.fillBetween();
    const drawn = [...training, ...heldOut.filter(({ label }) => label === session.setup.hidden)];
    const samples = (this.samples = new Float32Array(2 * drawn.length));
    drawn.forEach(({ x, y }, at) => {
      const features = network.forward(x, y);
      samples[2 * at] = features[0];
      samples[2 * at + 1] = features[1];
    });
    return this;
  }
}
