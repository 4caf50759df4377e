// Two learners on the same data, from the same start, with the same batches. Nothing here touches the page.
import { dataOf } from "./data/samples.js";
import { SIDES } from "./setup.js";
import { Learner } from "./training/learner.js";
import { Random } from "./training/random.js";

/**
 * @import {Setup, Side} from "./setup.js" @import {OwnData} from "./data/samples.js"
 * @typedef {ReturnType<Learner["measure"]> & {loss: number}} Measures
 */

export const BATCH = 32;
const BATCH_STREAM = 7;
// The curves take a point every so many steps. Once they have too many, they drop every second one.
const [FIRST_SPACING, MOST_POINTS] = [20, 200];
// With the network off, a step moves the sample and the proxies by this share of the pull on them.
const PLAIN_RATE = 0.05;
const START_FIELDS = /** @type {const} */ (["width", "seed", "network"]);
const DATA_FIELDS = /** @type {const} */ (["data", "K", "noise", "samples", "wrong", "hidden", "painted"]);

export class Session {
  /** @param {Setup} setup @param {OwnData | null} [file] @param {number} [count] How many of the two methods train. */
  constructor(setup, file = null, count = 2) {
    this.setup = setup;
    this.file = file;
    this.data = dataOf(setup, file);
    this.sides = SIDES.slice(0, count);
    this.learners = this.sides.map((side) => this.learnerOf(setup[side]));
    this.batches = new Random(setup.seed, BATCH_STREAM);
    this.steps = 0;
    this.spacing = FIRST_SPACING;
    this.losses = this.sides.map(() => NaN);
    // With the network off, where each method has moved the ringed sample to.
    this.points = this.sides.map(() => setup.point);
    /** @type {{step: number, measures: Measures[]}[]} */
    this.history = [];
    // Goes up with every change, so that a picture knows when it is stale.
    this.version = 0;
    this.record();
  }

  get K() {
    return this.data.classes.length;
  }

  get point() {
    return this.points[0];
  }

  set point(point) {
    this.points = this.sides.map(() => point);
  }

  get canTrain() {
    return !this.setup.network || this.data.training.length > 0;
  }

  /** Pins that were made for another number of grades are left out. @param {Side} side */
  constantsOf(side) {
    return side.pins.length === this.K ? side : { ...side, pins: [] };
  }

  /** A panel's method and constants. @param {number} place */
  sideAt(place) {
    return this.constantsOf(this.setup[this.sides[place]]);
  }

  /** @param {Side} side */
  learnerOf(side) {
    return new Learner(side.method, this.constantsOf(side), { ...this.setup, K: this.K });
  }

  /** The same session with the networks kept, or a new one where they cannot be. @param {Setup} setup @param {OwnData | null} file */
  changed(setup, file) {
    const [before, { K }] = [this.setup, this];
    const differs = (/** @type {keyof Setup} */ name) => setup[name] !== before[name];
    if (START_FIELDS.some(differs) || !this.steps) return new Session(setup, file, this.sides.length);
    if (file !== this.file || DATA_FIELDS.some(differs)) this.data = dataOf(setup, file);
    if (this.K !== K) return new Session(setup, file, this.sides.length);
    Object.assign(this, { setup, file }, setup.point !== before.point && { point: setup.point });
    this.sides.forEach((side, place) => {
      const [now, was, learner] = [setup[side], before[side], this.learners[place]];
      if (now.method === was.method && (now.pins.length || !was.pins.length))
        learner.head.configure(this.constantsOf(now));
      else this.learners[place] = Object.assign(this.learnerOf(now), { network: learner.network });
    });
    this.record();
    return this;
  }

  /** @param {number} count */
  advance(count) {
    for (let done = 0; done < count && this.canTrain; done++) {
      if (this.setup.network) this.stepNetworks();
      else this.sides.forEach((_, place) => this.stepSample(place));
      if (++this.steps % this.spacing === 0) this.record();
    }
    this.version++;
  }

  stepNetworks() {
    const { training } = this.data;
    const batch = Array.from({ length: BATCH }, () => training[this.batches.below(training.length)]);
    this.learners.forEach((learner, place) => {
      const loss = Object.values(learner.step(batch, this.setup.rate)).reduce((sum, term) => sum + term);
      this.losses[place] = Number.isNaN(this.losses[place]) ? loss : 0.9 * this.losses[place] + 0.1 * loss;
    });
  }

  /** Plain descent, so that each thing moves along its arrow. @param {number} place */
  stepSample(place) {
    const [{ head }, gradient] = [this.learners[place], new Float64Array(2)];
    head.begin();
    head.learn(Float64Array.from(this.points[place]), this.probeLabel, 1, gradient);
    head.end();
    for (const weights of head.weights) {
      weights.gradient.forEach((part, at) => (weights.values[at] -= PLAIN_RATE * part));
      weights.gradient.fill(0);
    }
    head.begin();
    this.points[place] = this.points[place].map((at, axis) => at - PLAIN_RATE * gradient[axis]);
  }

  /** The held-out measures as they are now, as the curves' last point. */
  record() {
    this.version++;
    if (!this.setup.network) return;
    const measures = this.learners.map((learner, place) => ({
      ...learner.measure(this.data.heldOut, this.setup.hidden),
      loss: this.losses[place],
    }));
    this.history = [...this.history.filter(({ step }) => step < this.steps), { step: this.steps, measures }];
    if (this.history.length <= MOST_POINTS) return;
    this.spacing *= 2;
    this.history = this.history.filter(({ step }) => step % this.spacing === 0 || step === this.steps);
  }

  /** The latest, for each learner. Empty with the network off. */
  get measures() {
    return this.history.at(-1)?.measures ?? [];
  }

  /** The ringed sample's grade: with a network, that of the nearest sample. */
  get probeLabel() {
    const [{ network, label }, [x, y]] = [this.setup, this.point];
    let nearest = { label: Math.min(label, this.K - 1), distance: Infinity };
    for (const samples of network ? [this.data.training, this.data.heldOut] : []) {
      for (const sample of samples) {
        const distance = (sample.x - x) * (sample.x - x) + (sample.y - y) * (sample.y - y);
        if (distance < nearest.distance) nearest = { label: sample.label, distance };
      }
    }
    return nearest.label;
  }

  /** The ringed sample's features. @param {number} place */
  probe(place) {
    const [x, y] = this.points[place];
    return this.setup.network ? this.learners[place].network.forward(x, y).slice() : Float64Array.of(x, y);
  }

  /** How many groups of proxies there are, where those of a group are too alike for the similarity to tell. @param {number} place */
  spots(place) {
    const { head } = this.learners[place];
    const q = head.proxies.map((proxy) => head.probabilities(Float64Array.from(proxy)));
    return new Set(q.map((row, y) => row.findIndex((share) => share > 0.9 * row[y]))).size;
  }
}
