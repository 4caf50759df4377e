// Numbers that learn, by Adam as PyTorch has it.

const [BETA_1, BETA_2, EPSILON] = [0.9, 0.999, 1e-8];

export class Weights {
  /** @param {number} count @param {(place: number) => number} start @param {boolean} [isFast] Whether they learn at the proxies' rate. */
  constructor(count, start, isFast = false) {
    this.values = Float64Array.from({ length: count }, (_, place) => start(place));
    this.gradient = new Float64Array(count);
    this.mean = new Float64Array(count);
    this.square = new Float64Array(count);
    this.isFast = isFast;
    this.steps = 0;
  }

  /** It uses the gradient up. @param {number} rate */
  step(rate) {
    const { values, gradient, mean, square } = this;
    this.steps++;
    const [size, root] = [rate / (1 - BETA_1 ** this.steps), Math.sqrt(1 - BETA_2 ** this.steps)];
    for (let at = 0; at < values.length; at++) {
      // The means of a dead unit would sink among the subnormal numbers, on which a processor crawls.
      mean[at] = BETA_1 * mean[at] + (1 - BETA_1) * gradient[at] + 1e-200;
      square[at] = BETA_2 * square[at] + (1 - BETA_2) * gradient[at] ** 2 + 1e-200;
      values[at] -= (size * mean[at]) / (Math.sqrt(square[at]) / root + EPSILON);
      gradient[at] = 0;
    }
  }
}
