// One network with one method: a step of training, and what it makes of samples.
import { countPeaks, mean } from "../../common/maths.js";
import { METHODS } from "./methods.js";
import { Network } from "./network.js";
import { Random } from "./random.js";

/**
 * @import {Constants} from "./methods.js"
 * @typedef {{x: number, y: number, label: number}} Sample
 */

// As in the paper.
const PROXY_RATE_FACTOR = 10;
const [NETWORK_STREAM, HEAD_STREAM] = [1, 2];

/** The class whose row of `regions` wins at a point. @param {number[][]} regions @param {number} x @param {number} y */
export function classAt(regions, x, y) {
  let best = 0;
  let top = -Infinity;
  for (let k = 0; k < regions.length; k++) {
    const score = regions[k][0] * x + regions[k][1] * y + regions[k][2];
    if (score > top) ((best = k), (top = score));
  }
  return best;
}

export class Learner {
  /** One seed gives every method the same network. @param {string} method @param {Constants} constants @param {{K: number, width: number, seed: number}} sizes */
  constructor(method, constants, { K, width, seed }) {
    this.network = new Network(width, new Random(seed, NETWORK_STREAM));
    this.method = METHODS[method];
    this.head = this.method.head(K, new Random(seed, HEAD_STREAM), constants);
    this.featureGradient = new Float64Array(2);
  }

  get weights() {
    return [...this.network.weights, ...this.head.weights];
  }

  /** The batch's mean losses. Their gradients are left with the weights. @param {Sample[]} batch */
  backward(batch) {
    const { network, head, featureGradient } = this;
    /** @type {Record<string, number>} */
    const losses = {};
    head.begin();
    for (const { x, y, label } of batch) {
      const terms = head.learn(network.forward(x, y), label, 1 / batch.length, featureGradient.fill(0));
      for (const name in terms) losses[name] = (losses[name] ?? 0) + terms[name] / batch.length;
      network.backward(featureGradient);
    }
    head.end();
    return losses;
  }

  /** @param {Sample[]} batch @param {number} rate */
  step(batch, rate) {
    const losses = this.backward(batch);
    for (const weights of this.weights) weights.step(weights.isFast ? PROXY_RATE_FACTOR * rate : rate);
    this.head.begin();
    return losses;
  }

  /** One sample's losses, and which way they draw it and each proxy. Nothing learns. @param {ArrayLike<number>} features @param {number} label */
  pulls(features, label) {
    const [{ head }, gradient] = [this, new Float64Array(2)];
    head.begin();
    const losses = head.learn(Float64Array.from(features), label, 1, gradient);
    const [onSample, ...onProxies] = [[...gradient], ...head.proxyGradients].map((own) => own.map((part) => -part));
    for (const weights of head.weights) weights.gradient.fill(0);
    return { losses, onSample, onProxies };
  }

  /** @param {Sample[]} samples */
  predictions(samples) {
    const regions = this.head.regions();
    return samples.map(({ x, y }) => {
      const features = this.network.forward(x, y);
      return classAt(regions, features[0], features[1]);
    });
  }

  /** `found` is the share of the hidden grade's samples that get it. @param {Sample[]} samples @param {number} hidden */
  measure(samples, hidden) {
    const errors = this.predictions(samples).map((predicted, place) => Math.abs(predicted - samples[place].label));
    const peaks = samples.map(({ x, y }) => countPeaks(this.head.probabilities(this.network.forward(x, y))));
    const rights = errors.map((error) => Number(error === 0));
    return {
      accuracy: mean(rights),
      mae: mean(errors),
      onePeak: mean(peaks.map((count) => Number(count === 1))),
      found: mean(rights.filter((_, place) => samples[place].label === hidden)),
    };
  }
}
