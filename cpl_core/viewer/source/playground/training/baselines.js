// The heads without proxies, as in cpl_core/methods/baselines.
import { logSoftmax, range, sum } from "../../common/maths.js";
import { Linear } from "./network.js";
import { Weights } from "./weights.js";

/** @import {Constants, Head} from "./methods.js" @import {Random} from "./random.js" */

/** What they share: one linear layer on the features. */
class Baseline {
  /** @param {number} K @param {number} outputs @param {Random} random @param {Constants} constants */
  constructor(K, outputs, random, constants) {
    this.K = K;
    this.classes = range(K);
    this.constants = constants;
    this.linear = new Linear(2, outputs, random);
    this.weights = [this.linear.weight, this.linear.bias];
    this.proxies = /** @type {number[][]} */ ([]);
    this.proxyGradients = /** @type {number[][]} */ ([]);
  }

  /** @param {Constants} constants */
  configure(constants) {
    this.constants = constants;
  }

  /** @type {Head["aims"]} */
  aims() {
    return { q: [], u: null };
  }

  /** @param {Float64Array} features @param {number[]} outputGradient @param {number} share @param {Float64Array} featureGradient */
  backward(features, outputGradient, share, featureGradient) {
    const shared = Float64Array.from(outputGradient, (part) => share * part);
    featureGradient.set(this.linear.backward(features, shared));
  }

  begin() {}

  end() {}
}

/** @implements {Head} */
export class Classification extends Baseline {
  /** @param {number} K @param {Random} random @param {Constants} constants */
  constructor(K, random, constants) {
    super(K, K, random, constants);
  }

  /** @param {number} y */
  label(y) {
    return this.classes.map((k) => Number(k === y));
  }

  /** @param {Float64Array} features */
  probabilities(features) {
    return logSoftmax([...this.linear.forward(features)]).map(Math.exp);
  }

  regions() {
    const { weight, bias } = this.linear;
    return this.classes.map((k) => [weight.values[2 * k], weight.values[2 * k + 1], bias.values[k]]);
  }

  /** @type {Head["learn"]} */
  learn(features, y, share, featureGradient) {
    const [logP, label] = [logSoftmax([...this.linear.forward(features)]), this.label(y)];
    const misses = logP.map((log, k) => Math.exp(log) - label[k]);
    this.backward(features, misses, share, featureGradient);
    return { cross_entropy: -sum(label.map((own, k) => own * logP[k])) };
  }
}

export class SoftLabels extends Classification {
  /** @param {number} y */
  label(y) {
    return logSoftmax(this.classes.map((k) => -this.constants.sharpness * Math.abs(k - y))).map(Math.exp);
  }

  /** @param {number} y */
  aims(y) {
    return { q: [], u: this.label(y) };
  }
}

/** Its P is a bell around the output, as wide as the recent training error. @implements {Head} */
export class Regression extends Baseline {
  /** @param {number} K @param {Random} random @param {Constants} constants */
  constructor(K, random, constants) {
    super(K, 1, random, constants);
    this.linear.bias.values[0] = (K - 1) / 2;
    this.variance = 1;
    this.batchError = 0;
  }

  /** @param {Float64Array} features */
  probabilities(features) {
    const [[output], spread] = [this.linear.forward(features), 2 * Math.max(0.01, this.variance)];
    return logSoftmax(this.classes.map((k) => -((output - k) ** 2) / spread)).map(Math.exp);
  }

  regions() {
    const [[x, y], [bias]] = [this.linear.weight.values, this.linear.bias.values];
    return this.classes.map((k) => [k * x, k * y, k * bias - (k * k) / 2]);
  }

  begin() {
    this.batchError = 0;
  }

  /** @type {Head["learn"]} */
  learn(features, y, share, featureGradient) {
    const error = this.linear.forward(features)[0] - y;
    this.backward(features, [2 * error], share, featureGradient);
    this.batchError += share * error ** 2;
    return { squared_error: error ** 2 };
  }

  end() {
    this.variance += 0.05 * (this.batchError - this.variance);
  }
}

/** One score, and K - 1 thresholds on it. @implements {Head} */
export class Coral extends Baseline {
  /** @param {number} K @param {Random} random @param {Constants} constants */
  constructor(K, random, constants) {
    super(K, 1, random, constants);
    this.linear.bias.values.fill(0);
    this.biases = new Weights(K - 1, (k) => (K - 2) / 2 - k, true);
    this.weights = [this.linear.weight, this.biases];
  }

  /** Thresholds that have crossed are put back in order. */
  get falling() {
    return [...this.biases.values].sort((one, other) => other - one);
  }

  /** @param {Float64Array} features */
  probabilities(features) {
    const [score] = this.linear.forward(features);
    const above = [1, ...this.falling.map((bias) => 1 / (1 + Math.exp(-score - bias))), 0];
    return this.classes.map((k) => above[k] - above[k + 1]);
  }

  regions() {
    const [x, y] = this.linear.weight.values;
    let passed = 0;
    return [[0, 0, 0], ...this.falling.map((bias, k) => [(k + 1) * x, (k + 1) * y, (passed += bias)])];
  }

  /** @type {Head["learn"]} */
  learn(features, y, share, featureGradient) {
    const [score] = this.linear.forward(features);
    let [loss, scoreGradient] = [0, 0];
    this.biases.values.forEach((bias, k) => {
      const [logit, answer] = [score + bias, Number(y > k)];
      const miss = 1 / (1 + Math.exp(-logit)) - answer;
      loss += Math.max(0, logit) - logit * answer + Math.log1p(Math.exp(-Math.abs(logit)));
      scoreGradient += miss;
      this.biases.gradient[k] += share * miss;
    });
    this.backward(features, [scoreGradient], share, featureGradient);
    return { binary_cross_entropy: loss };
  }
}
