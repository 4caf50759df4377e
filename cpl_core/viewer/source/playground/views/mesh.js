// A grid over the input plane, and where a network takes it. Both planes are drawn from it.
import { REACH } from "../data/shapes.js";

/** @import {Session} from "../session.js" */

// Points along each side.
export const MESH = 33;

export class Mesh {
  constructor() {
    // Row by row from the top, as x, y pairs.
    this.grid = new Float32Array(2 * MESH * MESH);
    // The training samples' features, and then the held-out ones'.
    this.samples = new Float32Array(0);
    this.made = /** @type {unknown[]} */ ([]);
  }

  /** @param {Session} session @param {number} place */
  update(session, place) {
    if (this.made[0] === session && this.made[1] === session.version) return this;
    this.made = [session, session.version];
    const [{ network }, { training, heldOut }] = [session.learners[place], session.data];
    const step = (2 * REACH) / (MESH - 1);
    for (let point = 0; point < MESH * MESH; point++) {
      const features = network.forward((point % MESH) * step - REACH, REACH - Math.floor(point / MESH) * step);
      this.grid[2 * point] = features[0];
      this.grid[2 * point + 1] = features[1];
    }
    const samples = (this.samples = new Float32Array(2 * (training.length + heldOut.length)));
    [...training, ...heldOut].forEach(({ x, y }, at) => {
      const features = network.forward(x, y);
      samples[2 * at] = features[0];
      samples[2 * at + 1] = features[1];
    });
    return this;
  }
}
