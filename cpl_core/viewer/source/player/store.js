// What the parts of one player share, and the questions that they all ask of it.
import { frameAt, steppedEpoch } from "./clock.js";
import { NEW_PART, PARTS } from "./scene.js";

/**
 * @import {Run, SampleSet, Scene} from "./scene.js"
 * @import {State} from "./state.js"
 * @typedef {{element: HTMLElement, draw: () => void}} Part
 */

export class Store {
  /** @param {Scene} scene @param {State} state @param {import("./mount.js").Host} host @param {import("../common/theme.js").Theme} theme @param {() => void} redraw */
  constructor(scene, state, host, theme, redraw) {
    this.scene = scene;
    this.state = state;
    this.theme = theme;
    this.redraw = redraw;
    this.host = host;
    this.hover = "";
    /** @type {any} */
    this.library = undefined;
    /** @type {Map<SampleSet, {part: string, hidden: number[], lasso: Set<string>, levels: Uint8Array}>} */
    this.filtered = new Map();
  }

  /** @param {Partial<State>} patch */
  change(patch) {
    Object.assign(this.state, patch);
    this.redraw();
  }

  /** @param {number} epoch */
  seek(epoch) {
    this.change({ epoch, best: false, playing: false });
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.seek(steppedEpoch(this.scene.ticks, this.state.epoch, direction));
  }

  /** Plotly, or null until it has loaded. */
  get plotly() {
    if (this.library === undefined) {
      this.library = null;
      setTimeout(async () => {
        this.library = await this.host.plotly();
        this.redraw();
      });
    }
    return this.library;
  }

  /** The clock goes to the first run's, so that a step or Play goes on from there. */
  showBest() {
    this.change({ epoch: this.scene.runs[0].bestEpoch, best: true, playing: false });
  }

  togglePlay() {
    const { playing, epoch } = this.state;
    const ended = epoch >= this.lastEpoch && !this.isLive;
    this.change({ best: false, playing: !playing, epoch: !playing && ended ? this.scene.ticks[0] : epoch });
  }

  get lastEpoch() {
    return this.scene.ticks[this.scene.ticks.length - 1];
  }

  get isLive() {
    return this.scene.runs.some((run) => run.status === "running");
  }

  /** The sample under the pointer, or else the clicked one, or "". */
  get focus() {
    const key = this.hover || this.state.sample;
    return this.scene.sampleSets.some((set) => set.places.has(key)) ? key : "";
  }

  /** At rest it is a real snapshot, and never a blend of two. @param {Run} run */
  frame(run) {
    const frame = frameAt(run.epochs, this.state.best ? run.bestEpoch : this.state.epoch);
    return this.state.playing ? frame : { low: frame.low, high: frame.low, share: 0 };
  }

  /** The epoch that the clock reads. */
  get tick() {
    return this.scene.ticks[frameAt(this.scene.ticks, this.state.epoch).low];
  }

  /** The class whose mean is shown while no sample is. @param {Run} run */
  classOf(run) {
    return this.state.focusClass < 0 ? Math.floor(run.K / 2) : Math.min(this.state.focusClass, run.K - 1);
  }

  /** The split whose metrics are shown. @param {Run} run */
  measuredPart(run) {
    return [this.state.part, "test", "val", "train"].find((part) => Object.hasOwn(run.curves, part)) ?? "train";
  }

  /** For each sample: 0 if it is filtered out, 1 if it lies outside the lasso, else 2. @param {SampleSet} set */
  levels(set) {
    const { part, hidden, lasso } = this.state;
    const known = this.filtered.get(set);
    if (known?.part === part && known.hidden === hidden && known.lasso === lasso) return known.levels;
    const [wanted, lassoed] = [PARTS.indexOf(part), set.keys.some((key) => lasso.has(key))];
    const levels = Uint8Array.from(set.keys, (key, index) => {
      const inPart = wanted < 0 || set.parts[index] === wanted || set.parts[index] === NEW_PART;
      return !inPart || hidden.includes(set.labels[index]) ? 0 : lassoed && !lasso.has(key) ? 1 : 2;
    });
    this.filtered.set(set, { part, hidden, lasso, levels });
    return levels;
  }
}
