// A grid over the input plane, and where a network takes it. Both planes are drawn from it.
import { changeDetector } from "../../common/dom.js";
import { REACH } from "../data/shapes.js";

/** @import {Playground} from "../playground.js" */

// Points along each side.
export const MESH = 33;
const HURRIED_SAMPLES = 160;

export class Mesh {
  constructor() {
    // Row by row from the top, as x, y pairs.
    this.grid = new Float32Array(2 * MESH * MESH);
    // The training samples' features, and then those of the hidden grade, which are all that are drawn.
    this.samples = new Float32Array(0);
    // Those training samples. A slow device draws fewer while they move.
    this.training = /** @type {import("../training/learner.js").Sample[]} */ ([]);
    this.changed = changeDetector();
  }

  /** Every second point from its two neighbours: along the rows, and then down. */
  fillBetween() {
    const { grid } = this;
    for (let row = 0; row < MESH; row += 2) {
      for (let at = 2 * (MESH * row + 1); at < 2 * MESH * (row + 1); at += 4) {
        grid[at] = (grid[at - 2] + grid[at + 2]) / 2;
        grid[at + 1] = (grid[at - 1] + grid[at + 3]) / 2;
      }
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
    const stride = isHurried ? 2 : 1;
    for (let row = 0; row < MESH; row += stride) {
      for (let column = 0; column < MESH; column += stride) {
        const features = network.forward(column * step - REACH, REACH - row * step);
        this.grid[2 * (row * MESH + column)] = features[0];
        this.grid[2 * (row * MESH + column) + 1] = features[1];
      }
    }
    if (isHurried) this.fillBetween();
    const every = isHurried ? Math.ceil(training.length / HURRIED_SAMPLES) : 1;
    this.training = training.filter((_, at) => at % every === 0);
    const drawn = [...this.training, ...heldOut.filter(({ label }) => label === session.setup.hidden)];
    const samples = (this.samples = new Float32Array(2 * drawn.length));
    drawn.forEach(({ x, y }, at) => {
      const features = network.forward(x, y);
      samples[2 * at] = features[0];
      samples[2 * at + 1] = features[1];
    });
    return this;
  }
}
