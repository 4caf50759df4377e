// What the parts of one player share, and the questions that they all ask of it.
import { clamp } from "../common/maths.js";
import { frameAt, steppedEpoch } from "./clock.js";
import { NEW_PART } from "./scene.js";
import { sidePlaces, sidesOf } from "./sides.js";

/**
 * @import {Run, SampleSet, Scene} from "./scene.js"
 * @import {State} from "./state.js"
 *
 * @typedef {object} Shown What the filters leave of a set of samples.
 * @property {string[]} sides One for each picture.
 * @property {Int8Array} places Each sample's place among those, or -1.
 * @property {Uint8Array} levels 0 for a sample that is not shown, 1 outside the selection, and else 2.
 * @property {boolean} hasSelection
 * @property {Uint32Array[]} members Each side's shown samples, shuffled.
 * @property {Uint32Array[]} graded The same without new samples.
 */

// The clock runs only at the features.
const IN_TIME = { best: false, depth: 1, unrolling: false };

export class Store {
  /** @param {Scene} scene @param {State} state @param {import("./player.js").Host} host @param {import("../common/widget.js").Widget} widget */
  constructor(scene, state, host, widget) {
    this.scene = scene;
    this.state = state;
    this.widget = widget;
    this.redraw = widget.redraw;
    this.host = host;
    this.hover = "";
    /** @type {any} */
    this.library = undefined;
    // The stage says whether it has room for P against Q.
    this.showsDistributions = true;
    /** @type {Map<SampleSet, {filters: unknown[], shown: Shown}>} */
    this.filtered = new Map();
  }

  get theme() {
    return this.widget.theme;
  }

  /** @param {Partial<State>} patch */
  change(patch) {
    Object.assign(this.state, patch);
    this.redraw();
  }

  /** @param {number} epoch */
  seek(epoch) {
    this.change({ ...IN_TIME, epoch, playing: false });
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
        this.library = (await this.host.plotly?.()) ?? null;
        this.redraw();
      });
    }
    return this.library;
  }

  /** The clock goes to the first run's, so that a step or Play goes on from there. */
  showBest() {
    this.change({ epoch: this.scene.runs[0].bestEpoch, best: true, playing: false });
  }

  /** @param {number} depth @param {boolean} [unrolling] Whether it goes on to the features by itself. */
  descend(depth, unrolling = false) {
    this.showBest();
    this.change({ depth, unrolling, view: "linear" });
  }

  /** Whether the tabs and the experts' figures are shown. */
  get hasDetails() {
    return Boolean(this.state.tab || this.scene.config.tabs?.length);
  }

  get isAtBest() {
    return this.state.best || this.state.depth < 1;
  }

  /** Those of the run that has the most. */
  get layerNames() {
    const all = this.scene.runs.map((run) => run.layers?.names ?? []);
    return all.reduce((most, own) => (own.length > most.length ? own : most));
  }

  /** Whether this run shows a layer before its features. @param {Run} run */
  isDeep(run) {
    return this.state.depth < 1 && run.layers !== undefined;
  }

  /** The one that a tab of one run is about, or the one that it is put against. @param {"run" | "against"} field */
  chosenRun(field = "run") {
    const [{ runs }, id] = [this.scene, this.state[field]];
    return runs.find((run) => run.id === id) ?? runs[/^\d$/.test(id) ? Number(id) : Number(field === "run")] ?? runs[0];
  }

  /** P against Q of this grade, or at -1 of all. Details that take its room close. @param {number} focusClass */
  showGrade(focusClass) {
    this.hover = "";
    this.change({ focusClass, sample: "", ...(this.showsDistributions || focusClass < 0 ? {} : { tab: "" }) });
  }

  /** The column that colours and groups, if the scene has it. */
  get column() {
    return this.scene.columns.find((column) => column.name === this.state.by);
  }

  /** Each sample's group in a column. @param {SampleSet} set */
  groupsOf({ groups, keys }, column = this.column) {
    const place = column ? this.scene.columns.indexOf(column) : -1;
    return place < 0 ? null : groups.subarray(place * keys.length, (place + 1) * keys.length);
  }

  /** @param {{name: string}} column @returns {number[]} */
  hiddenGroups({ name }) {
    return Object.hasOwn(this.state.without, name) ? this.state.without[name] : [];
  }

  /** @param {{name: string}} column @param {number[]} codes */
  hideGroups({ name }, codes) {
    const entries = Object.entries({ ...this.state.without, [name]: codes });
    this.change({ without: Object.fromEntries(entries.filter(([, own]) => own.length)) });
  }

  /** Selects these, or clears the selection if they are just that. @param {string[]} keys */
  select(keys) {
    this.change({ lasso: new Set(this.hasSelected(keys) ? [] : keys) });
  }

  /** @param {string[]} keys */
  hasSelected(keys) {
    const { lasso } = this.state;
    return keys.length > 0 && keys.length === lasso.size && keys.every((key) => lasso.has(key));
  }

  /** All on which `shown` depends. */
  get filters() {
    const { part, hidden, lasso, by, without } = this.state;
    return [part, hidden, lasso, by, without];
  }

  togglePlay() {
    if (this.state.unrolling) return this.change({ unrolling: false });
    const { playing, epoch } = this.state;
    const ended = epoch >= this.lastEpoch && !this.isLive;
    this.change({ ...IN_TIME, playing: !playing, epoch: !playing && ended ? this.scene.ticks[0] : epoch });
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
    const frame = frameAt(run.epochs, this.isAtBest ? run.bestEpoch : this.state.epoch);
    return this.state.playing ? frame : { low: frame.low, high: frame.low, share: 0 };
  }

  /** Changes whenever some run reaches another snapshot. */
  get snapshots() {
    return this.scene.runs.map((run) => this.frame(run).low).join();
  }

  /** The epoch that the clock reads. */
  get tick() {
    return this.scene.ticks[frameAt(this.scene.ticks, this.state.epoch).low];
  }

  /** The class that is chosen, or -1. @param {Run} run */
  classOf(run) {
    return clamp(this.state.focusClass, -1, run.K - 1);
  }

  /** The split whose metrics are shown. @param {Run} run */
  measuredPart(run) {
    return [this.state.part, "test", "val", "train"].find((part) => Object.hasOwn(run.curves, part)) ?? "train";
  }

  /** @param {SampleSet} set @returns {Shown} */
  shown(set) {
    const [{ part, hidden, lasso }, { filters }, known] = [this.state, this, this.filtered.get(set)];
    if (known?.filters.every((filter, place) => filter === filters[place])) return known.shown;
    const sides = sidesOf(part, set);
    const sieves = this.scene.columns
      .map((column) => ({ codes: this.hiddenGroups(column), groups: this.groupsOf(set, column) ?? [] }))
      .filter(({ codes }) => codes.length);
    const places = sidePlaces(sides, set);
    const isSieved = (/** @type {number} */ at) => sieves.some(({ codes, groups }) => codes.includes(groups[at]));
    const passes = Array.from(places, (place, at) => place >= 0 && !hidden.includes(set.labels[at]) && !isSieved(at));
    // A selection whose samples are all hidden dims nothing.
    const hasSelection = set.keys.some((key, index) => passes[index] && lasso.has(key));
    const levels = Uint8Array.from(set.keys, (key, at) => (!passes[at] ? 0 : hasSelection && !lasso.has(key) ? 1 : 2));
    const members = sides.map((_, side) => set.order.filter((index) => levels[index] && places[index] === side));
    const graded = members.map((own) => own.filter((index) => set.parts[index] !== NEW_PART));
    const shown = { sides, places, levels, hasSelection, members, graded };
    this.filtered.set(set, { filters, shown });
    return shown;
  }

  /** @param {SampleSet} set */
  levels(set) {
    return this.shown(set).levels;
  }
}
