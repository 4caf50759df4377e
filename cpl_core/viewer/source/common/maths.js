// CPL's equations, for what must follow the pointer. A test holds these numbers to cpl_core's.

/** @typedef {{similarity: string, scale: number, target: string, tau: number, alpha: number}} Constants */

/** @param {number[]} scores */
function logSoftmax(scores) {
  const top = Math.max(...scores);
  const logSum = Math.log(scores.reduce((sum, score) => sum + Math.exp(score - top), 0));
  return scores.map((score) => score - top - logSum);
}

/** log P for a sample, log Q for a proxy. @param {number[]} point @param {number[][]} proxies @param {Constants} constants */
export function logShares([x, y], proxies, { similarity, scale }) {
  return logSoftmax(
    proxies.map(([px, py]) =>
      similarity === "cosine"
        ? (scale * (x * px + y * py)) / (Math.max(1e-12, Math.hypot(x, y)) * Math.max(1e-12, Math.hypot(px, py)))
        : -Math.log1p((x - px) ** 2 + (y - py) ** 2),
    ),
  );
}

/** log U(y). Terms that are the same for every class drop out in the softmax. @param {string} target @param {number} K @param {number} y @param {number} tau */
export function logTarget(target, K, y, tau) {
  const logFactorial = [0];
  for (let k = 1; k < K; k++) logFactorial.push(logFactorial[k - 1] + Math.log(k));
  const chance = (2 * y + 1) / (2 * K);
  const logMass = logFactorial.map((own, k) =>
    target === "poisson"
      ? k * Math.log(y + 0.5) - own
      : k * Math.log(chance / (1 - chance)) - own - logFactorial[K - 1 - k],
  );
  return logSoftmax(logMass.map((value) => value / tau));
}

/** KL(target ‖ model) of two log-distributions. @param {number[]} target @param {number[]} model */
function divergence(target, model) {
  return Math.max(
    0,
    target.reduce((sum, log, k) => sum + Math.exp(log) * (log - model[k]), 0),
  );
}

/** The mean of absolute errors and its 95% interval, as cpl_core/analysis/groups.py has it. @param {number[]} errors */
export function errorInterval(errors) {
  const sum = errors.reduce((total, error) => total + error, 0);
  const mean = sum / errors.length;
  const squares = errors.reduce((total, error) => total + (error - mean) ** 2, 0);
  const reach = (1.959964 ** 2 * (squares + 2)) / (sum + 2) / errors.length;
  const half = Math.sqrt(reach * mean + reach ** 2 / 4);
  return { mean, low: Math.max(0, mean + reach / 2 - half), high: mean + reach / 2 + half };
}

/** A plateau is one peak, and rounding noise is none. @param {number[]} p */
export function countPeaks(p) {
  let [peaks, falling] = [1, false];
  for (let k = 1; k < p.length; k++) {
    const [step, noise] = [p[k] - p[k - 1], 1e-7 + 1e-5 * p[k]];
    if (step > noise && falling) peaks++;
    falling = step < -noise || (falling && step <= noise);
  }
  return peaks;
}

/** @param {number[]} sample @param {number} y Its true class. @param {number[][]} proxies @param {Constants} constants */
export function evaluate(sample, y, proxies, constants) {
  const logP = logShares(sample, proxies, constants);
  const logQ = logShares(proxies[y], proxies, constants);
  const logU = logTarget(constants.target, proxies.length, y, constants.tau);
  const [p, q, u] = [logP, logQ, logU].map((logs) => logs.map(Math.exp));
  const [basic, unimodal] = [divergence(logQ, logP), divergence(logU, logQ)];
  const soft = basic + constants.alpha * unimodal;
  return {
    p,
    q,
    u,
    basic,
    unimodal,
    soft,
    crossEntropy: -logP[y],
    peaks: countPeaks(p),
    predicted: p.findIndex((share) => share > Math.max(...p) - 1e-12),
  };
}
