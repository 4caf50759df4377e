// Equations that the player and the playground share. Tests hold their numbers to cpl_core's.

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
/** 0 of no values. @param {number[]} values */
export const mean = (values) => sum(values) / (values.length || 1);
/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
/** From 0 to count - 1. @param {number} count */
export const range = (count) => [...Array(count).keys()];
/** In the plane. @param {number[]} a @param {number[]} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {number[]} scores */
export function logSoftmax(scores) {
  const top = Math.max(...scores);
  const logSum = Math.log(scores.reduce((sum, score) => sum + Math.exp(score - top), 0));
  return scores.map((score) => score - top - logSum);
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
export function divergence(target, model) {
  return Math.max(0, sum(target.map((log, k) => Math.exp(log) * (log - model[k]))));
}

/** The row whose product with (x, y, 1) is highest for the nearest proxy. @param {number[]} proxy */
export const nearnessRow = ([x, y]) => [x, y, -(x * x + y * y) / 2];

/** The mean of absolute errors and its 95% interval, as cpl_core/analysis/subgroups.py has it. @param {{error: number, share: number}[]} errors Each with how much of a sample it stands for. */
export function errorInterval(errors) {
  const [count, total] = [sum(errors.map(({ share }) => share)), sum(errors.map(({ error, share }) => share * error))];
  const mean = total / count;
  const squares = sum(errors.map(({ error, share }) => share * (error - mean) ** 2));
  const reach = (1.959964 ** 2 * (squares + 2)) / (total + 2) / count;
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

/** The distance from end to end, over the length of the path. 1 is a line. @param {number[][]} chain */
export function straightness(chain) {
  const path = sum(chain.slice(1).map((point, k) => distance(point, chain[k])));
  return distance(chain[0], chain[chain.length - 1]) / (path || 1);
}
