// The proxy methods: the control, Hard-CPL and Soft-CPL, as in cpl_core/methods/proxy.py.
import { divergence, logSoftmax, logTarget, range } from "../../common/maths.js";
import { freeLayout } from "./layouts.js";
import { Random } from "./random.js";
import { SIMILARITIES } from "./similarities.js";

/** @import {Constants, Head, ProxyRecipe} from "./methods.js" */

/** @implements {Head} */
export class ProxyHead {
  /** @param {ProxyRecipe} recipe @param {number} K @param {Random} random @param {Constants} constants */
  constructor(recipe, K, random, constants) {
    this.recipe = recipe;
    this.K = K;
    this.constants = constants;
    this.similarity = SIMILARITIES[recipe.similarity];
    this.layout = constants.pins.length ? freeLayout(K, random, constants.pins) : recipe.layout(K, random);
    this.proxies = /** @type {number[][]} */ ([]);
    this.proxyGradients = /** @type {number[][]} */ ([]);
    this.logQ = /** @type {number[][]} */ ([]);
    this.logU = /** @type {number[][]} */ ([]);
    this.configure(constants);
  }

  get weights() {
    return this.layout.weights;
  }

  /** Proxies that are freed go on from where they stand. @param {Constants} constants */
  configure(constants) {
    const { recipe, K } = this;
    if (this.proxies.length && constants.pins.length && constants.pins !== this.constants.pins) {
      this.layout = freeLayout(K, new Random(0, 0), constants.pins);
      this.layout.weights[0].values.set(this.proxies.flat());
    }
    this.constants = constants;
    const { target } = recipe;
    this.logU = target ? range(K).map((y) => logTarget(target, K, y, constants.tau)) : [];
    this.begin();
  }

  /** After its weights have changed, and before a batch. */
  begin() {
    this.proxies = this.layout.proxies();
    this.proxyGradients = this.proxies.map(() => [0, 0]);
    this.logQ = this.proxies.map((proxy) => this.logShares(proxy));
  }

  /** log P for a sample, and log Q for a proxy. @param {ArrayLike<number>} point */
  logShares(point) {
    return logSoftmax(this.proxies.map((proxy) => this.similarity.score(point, proxy, this.constants.scale)));
  }

  /** @param {Float64Array} features */
  probabilities(features) {
    return this.logShares(features).map(Math.exp);
  }

  /** @param {number} y */
  aims(y) {
    return { q: this.logQ[y].map(Math.exp), u: this.logU[y]?.map(Math.exp) ?? null };
  }

  regions() {
    return this.proxies.map(this.similarity.region);
  }

  /** Passes the gradient of a point's K scores on to the proxies, and to `own`. @param {ArrayLike<number>} point @param {number[]} scoreGradient @param {number} share @param {number[] | Float64Array} own */
  pull(point, scoreGradient, share, own) {
    const [{ slope }, { scale }] = [this.similarity, this.constants];
    this.proxies.forEach((proxy, k) => {
      const [onPoint, onProxy] = [slope(point, proxy, scale), slope(proxy, point, scale)];
      for (let axis = 0; axis < 2; axis++) {
        own[axis] += share * scoreGradient[k] * onPoint[axis];
        this.proxyGradients[k][axis] += share * scoreGradient[k] * onProxy[axis];
      }
    });
  }

  /** @type {Head["learn"]} */
  learn(features, y, share, featureGradient) {
    const [logP, logQ, logU] = [this.logShares(features), this.logQ[y], this.logU[y]];
    const [isControl, { alpha, throughQ }, q] = [
      this.recipe.loss === "cross-entropy",
      this.constants,
      logQ.map(Math.exp),
    ];
    // Both losses draw P towards a target: the label, or Q.
    const ofP = logP.map((log, k) => Math.exp(log) - (isControl ? Number(k === y) : q[k]));
    this.pull(features, ofP, share, featureGradient);
    if (isControl) return { cross_entropy: -logP[y] };
    const basic = divergence(logQ, logP);
    if (logU || throughQ) {
      const ofQ = q.map(
        (own, k) => (throughQ ? own * (logQ[k] - logP[k] - basic) : 0) + (logU ? alpha * (own - Math.exp(logU[k])) : 0),
      );
      this.pull(this.proxies[y], ofQ, share, this.proxyGradients[y]);
    }
    return { basic, ...(logU && { unimodal: alpha * divergence(logU, logQ) }) };
  }

  end() {
    this.layout.backward(this.proxyGradients);
  }
}
