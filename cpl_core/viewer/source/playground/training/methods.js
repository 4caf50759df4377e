// The methods on offer, by their names in cpl_core. A test holds each one's numbers to PyTorch's.
import { Classification, Coral, Regression, SoftLabels } from "./baselines.js";
import { centredLine, freeLayout, lineFromOrigin, semicircle, spacedLine } from "./layouts.js";
import { ProxyHead } from "./proxy-head.js";

/**
 * @import {Random} from "./random.js" @import {Weights} from "./weights.js" @import {Layout} from "./layouts.js"
 *
 * @typedef {object} Constants
 * @property {number} scale
 * @property {number} alpha
 * @property {number} tau
 * @property {number} sharpness
 * @property {boolean} throughQ
 * @property {(number[] | null)[]} pins Empty for the method's own layout. Else each proxy's place, or null if it is free.
 *
 * What stands between two features and a loss.
 * @typedef {object} Head
 * @property {Weights[]} weights
 * @property {number[][]} proxies Empty for a baseline.
 * @property {number[][]} proxyGradients Since `begin`.
 * @property {(constants: Constants) => void} configure
 * @property {(features: Float64Array) => number[]} probabilities
 * @property {(y: number) => {q: number[], u: number[] | null}} aims Q(y), and the target U(y), where it has them.
 * @property {() => number[][]} regions For each class a row. The prediction is that whose product with (x, y, 1) is highest.
 * @property {() => void} begin
 * @property {(features: Float64Array, y: number, share: number, featureGradient: Float64Array) => Record<string, number>} learn
 *   Gives one sample's losses, and adds this share of their gradients.
 * @property {() => void} end
 *
 * @typedef {object} ProxyRecipe
 * @property {(K: number, random: Random) => Layout} layout
 * @property {"euclidean" | "cosine" | "bell"} similarity
 * @property {"basic" | "cross-entropy"} loss
 * @property {string} [target]
 *
 * @typedef {object} Method
 * @property {string} title
 * @property {string} python Its module in cpl_core.methods, and its class.
 * @property {(keyof Constants)[]} constants
 * @property {ProxyRecipe} [recipe]
 * @property {(K: number, random: Random, constants: Constants) => Head} head
 */

/** @param {string} title @param {string} python @param {Partial<ProxyRecipe>} own @returns {Method} */
function withProxies(title, python, own) {
  /** @type {ProxyRecipe} */
  const recipe = { layout: freeLayout, similarity: "euclidean", loss: "basic", ...own };
  const reads = {
    alpha: recipe.target,
    tau: recipe.target,
    scale: recipe.similarity === "cosine",
    throughQ: recipe.loss === "basic",
  };
  const constants = /** @type {(keyof typeof reads)[]} */ (Object.keys(reads)).filter((name) => reads[name]);
  return { title, python, constants, recipe, head: (...sizes) => new ProxyHead(recipe, ...sizes) };
}

/** @param {string} title @param {new (K: number, random: Random, constants: Constants) => Head} Kind @param {Method["constants"]} [constants] @returns {Method} */
function baseline(title, Kind, constants = []) {
  return { title, python: "", constants, head: (...sizes) => new Kind(...sizes) };
}

const COSINE = /** @type {const} */ ({ similarity: "cosine" });
const CONTROL = /** @type {const} */ ({ loss: "cross-entropy" });
const [POISSON, BINOMIAL] = [{ target: "poisson" }, { target: "binomial" }];
const SPACED = /** @type {const} */ ({ ...CONTROL, layout: spacedLine, similarity: "bell" });

/** @type {Record<string, Method>} */
export const METHODS = {
  "upl-euclidean": withProxies("Free proxies (UPL)", "proxy.Unconstrained", CONTROL),
  "upl-cosine": withProxies("Free proxies, cosine", "proxy.UnconstrainedCosine", { ...CONTROL, ...COSINE }),
  "hard-linear": withProxies("Hard-Linear", "proxy.HardLinear", { layout: lineFromOrigin }),
  "centred-linear": withProxies("Centred line", "proxy.HardLinear", { layout: centredLine }),
  "spaced-linear": withProxies("Spaced line", "lines.SpacedLinear", SPACED),
  "hard-semicircular": withProxies("Hard-Semicircular", "proxy.HardSemicircular", { ...COSINE, layout: semicircle }),
  "soft-poisson-euclidean": withProxies("Soft-Poisson", "proxy.SoftPoisson", POISSON),
  "soft-poisson-cosine": withProxies("Soft-Poisson, cosine", "proxy.SoftPoissonCosine", { ...COSINE, ...POISSON }),
  "soft-binomial-euclidean": withProxies("Soft-Binomial", "proxy.SoftBinomial", BINOMIAL),
  "soft-binomial-cosine": withProxies("Soft-Binomial, cosine", "proxy.SoftBinomialCosine", { ...COSINE, ...BINOMIAL }),
  classification: baseline("Classification", Classification),
  sord: baseline("Soft labels (SORD)", SoftLabels, ["sharpness"]),
  regression: baseline("Regression", Regression),
  coral: baseline("Thresholds (CORAL)", Coral),
};
