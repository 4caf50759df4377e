// Random numbers that a seed repeats, which Math.random does not.

export class Random {
  /** @param {number} seed @param {number} stream One seed gives the data, the weights and the batches each their own. */
  constructor(seed, stream) {
    this.state = Math.imul(seed + 1, 0x2c1b3c6d) ^ Math.imul(stream + 1, 0x297a2d39);
  }

  /** From 0 to 1: a counter, stirred by MurmurHash3's last step. */
  uniform() {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  normal() {
    return Math.sqrt(-2 * Math.log(1 - this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  /** @param {number} count */
  below(count) {
    return Math.floor(this.uniform() * count);
  }

  /** @template Item @param {Item[]} items */
  shuffled(items) {
    const places = items.map((item) => ({ item, place: this.uniform() }));
    return places.sort((one, other) => one.place - other.place).map(({ item }) => item);
  }
}
