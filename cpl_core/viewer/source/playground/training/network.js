// The MLP of cpl_core, from two inputs through two hidden layers to two features. It takes one sample at a time.
import { Weights } from "./weights.js";

/** @import {Random} from "./random.js" */

export class Linear {
  /** @param {number} inputs @param {number} outputs @param {Random} random */
  constructor(inputs, outputs, random) {
    const start = () => (2 * random.uniform() - 1) / Math.sqrt(inputs);
    this.weight = new Weights(outputs * inputs, start);
    this.bias = new Weights(outputs, start);
    this.output = new Float64Array(outputs);
    this.inputGradient = new Float64Array(inputs);
  }

  /** The next call overwrites what it returns. @param {Float64Array} input @param {boolean} [rectifies] */
  forward(input, rectifies = false) {
    const { output } = this;
    const weights = this.weight.values;
    const biases = this.bias.values;
    const inputs = input.length;
    let row = 0;
    // Four sums at once, since a processor waits for each addition to a single one.
    for (; row + 3 < output.length; row += 4) {
      let a = biases[row],
        b = biases[row + 1],
        c = biases[row + 2],
        d = biases[row + 3];
      for (let column = 0, at = row * inputs; column < inputs; column++, at++) {
        const value = input[column];
        a += weights[at] * value;
        b += weights[at + inputs] * value;
        c += weights[at + 2 * inputs] * value;
        d += weights[at + 3 * inputs] * value;
      }
      output[row] = a;
      output[row + 1] = b;
      output[row + 2] = c;
      output[row + 3] = d;
    }
    for (; row < output.length; row++) {
      let sum = biases[row];
      for (let column = 0; column < inputs; column++) sum += weights[row * inputs + column] * input[column];
      output[row] = sum;
    }
    if (rectifies) for (row = 0; row < output.length; row++) output[row] = (output[row] + Math.abs(output[row])) / 2;
    return output;
  }

  /** Adds to the gradients, and returns the input's. @param {Float64Array} input @param {Float64Array} outputGradient @param {boolean} [rectified] */
  backward(input, outputGradient, rectified = false) {
    const { inputGradient, output } = this;
    const { values, gradient } = this.weight;
    inputGradient.fill(0);
    for (let row = 0; row < output.length; row++) {
      if (rectified && output[row] === 0) continue;
      const own = outputGradient[row];
      this.bias.gradient[row] += own;
      for (let column = 0, at = row * input.length; column < input.length; column++, at++) {
        gradient[at] += own * input[column];
        inputGradient[column] += own * values[at];
      }
    }
    return inputGradient;
  }
}

export class Network {
  /** @param {number} width @param {Random} random */
  constructor(width, random) {
    this.layers = [new Linear(2, width, random), new Linear(width, width, random), new Linear(width, 2, random)];
    this.weights = this.layers.flatMap((layer) => [layer.weight, layer.bias]);
    this.input = new Float64Array(2);
  }

  /** The next call overwrites the two features that it returns. @param {number} x @param {number} y */
  forward(x, y) {
    const { layers, input } = this;
    input[0] = x;
    input[1] = y;
    return layers[2].forward(layers[1].forward(layers[0].forward(input, true), true));
  }

  /** For the sample that last went forward. @param {Float64Array} featureGradient */
  backward(featureGradient) {
    const { layers } = this;
    const second = layers[2].backward(layers[1].output, featureGradient);
    layers[0].backward(this.input, layers[1].backward(layers[0].output, second, true), true);
  }
}
