// The player: it owns the clock and the state, and outlives every scene that it is shown.
import { el, refresh } from "../common/dom.js";
import { readTheme } from "../common/theme.js";
import { epochAfter } from "./clock.js";
import { makeCard } from "./controls/card.js";
import { pressKey } from "./controls/keys.js";
import { makeLegend } from "./controls/legend.js";
import { makeTransport } from "./controls/transport.js";
import { releaseScene } from "./scene.js";
import { makeStage } from "./stage/stage.js";
import { arrivalState, ofOtherData, startingState, stateFragment } from "./state.js";
import { Store } from "./store.js";
import { makeDeck } from "./tabs/deck.js";

/** @import {Scene} from "./scene.js" @import {Part} from "./store.js" @import {Host} from "./mount.js" */

const LOOP_REST_SECONDS = 1;
const SECONDS_A_LAYER = 1.5;
// Browsers refuse a page that rewrites its address too often.
const REPORT_DELAY = 200;

export class Player {
  /** @param {HTMLElement} element @param {Scene} scene @param {Host} host */
  constructor(element, scene, host) {
    this.root = el("div", {
      class: "cpl cpl-player",
      role: "group",
      "aria-label": "Player",
      tabindex: "0",
      "data-testid": "cpl-player",
    });
    this.frame = el("div", { class: "cpl-frame" }, this.root);
    element.append(this.frame);
    this.root.onkeydown = (event) => this.pressKey(event);
    const state = arrivalState(scene, host.state ?? "");
    this.store = new Store(scene, state, host, readTheme(this.root), () => this.requestFrame());
    this.parts = /** @type {Part[]} */ ([]);
    this.listeners = /** @type {((state: string) => void)[]} */ ([]);
    this.reported = /** @type {string | null} */ (null);
    this.frameRequest = 0;
    this.reportTimer = 0;
    this.lastTime = 0;
    this.rested = 0;
    /** @type {Scene | null} */
    this.waiting = scene;
    this.observer = new ResizeObserver(() => this.update());
    this.observer.observe(this.root);
    this.requestFrame();
  }

  /** A live run sends new scenes all the time. One waits while a control is in use. @param {Scene} [scene] @param {string} [state] */
  update(scene, state) {
    const { store } = this;
    if (scene) {
      const before = (this.waiting ?? store.scene).sampleSets.map((set) => set.data);
      if (!scene.sampleSets.some((set) => before.includes(set.data))) store.change(ofOtherData(scene));
      if (this.waiting && this.waiting !== store.scene) releaseScene(this.waiting);
      [this.waiting, this.reported] = [scene, null];
    }
    const coming = this.waiting ?? store.scene;
    if (state !== undefined) store.change(arrivalState(coming, state));
    const theme = readTheme(this.root);
    if (JSON.stringify(theme) !== JSON.stringify(store.theme)) store.theme = theme;
    store.redraw();
  }

  destroy() {
    this.observer.disconnect();
    clearTimeout(this.reportTimer);
    this.frame.remove();
    for (const scene of new Set([this.store.scene, this.waiting])) if (scene) releaseScene(scene);
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    pressKey(this.store, event);
  }

  /** @param {Scene} scene */
  rebuild(scene) {
    const { store, root } = this;
    this.waiting = null;
    if (store.scene !== scene) releaseScene(store.scene);
    store.scene = scene;
    store.filtered.clear();
    store.state.epoch = Math.max(scene.ticks[0], Math.min(store.state.epoch, store.lastEpoch));
    const { still, tabs } = scene.config;
    const isBare = tabs?.length === 0;
    const makers = [makeStage, makeLegend, ...(still ? [] : [makeTransport]), ...(isBare ? [] : [makeCard, makeDeck])];
    const hadFocus = root.matches(":focus-within");
    this.parts = makers.map((make) => make(store));
    root.replaceChildren(...this.parts.map((part) => part.element));
    root.style.setProperty("--runs", String(scene.runs.length));
    root.classList.toggle("cpl-bare", isBare);
    root.classList.toggle("cpl-crowded", scene.runs.length > 5);
    if (hadFocus) root.focus({ preventScroll: true });
  }

  requestFrame() {
    this.frameRequest ||= requestAnimationFrame((time) => this.drawFrame(time));
  }

  /** @param {number} time In milliseconds. */
  drawFrame(time) {
    this.frameRequest = 0;
    if (!this.root.isConnected) return;
    if (this.waiting && !this.root.matches(":is(:active, :has(select:open, :popover-open))"))
      this.rebuild(this.waiting);
    const { state } = this.store;
    // After a stall the clock goes on from where it was, instead of leaping.
    const seconds = this.lastTime && Math.min(0.25, (time - this.lastTime) / 1000);
    if (state.playing) this.advance(seconds);
    else if (state.unrolling) this.unroll(seconds);
    this.lastTime = state.playing || state.unrolling ? time : 0;
    this.root.classList.toggle("cpl-calm", !this.store.hasDetails);
    for (const part of this.parts) part.draw();
    refresh(this.root);
    Object.assign(this.root.dataset, { epoch: state.epoch, depth: state.depth });
    if (this.lastTime || this.waiting) this.requestFrame();
    this.reportTimer ||= setTimeout(() => this.report(), REPORT_DELAY);
  }

  /** At the end it waits for a run that is still training, or loops, or stops. @param {number} seconds */
  advance(seconds) {
    const { state, scene, lastEpoch, isLive } = this.store;
    if (state.epoch < lastEpoch) state.epoch = epochAfter(scene.ticks, state.epoch, seconds * state.speed);
    else if (isLive) return;
    else if (!state.loop) state.playing = false;
    else if ((this.rested += seconds) > LOOP_REST_SECONDS) [state.epoch, this.rested] = [scene.ticks[0], 0];
  }

  /** @param {number} seconds */
  unroll(seconds) {
    const { state, layerNames } = this.store;
    state.depth = Math.min(
      1,
      state.depth + (seconds * state.speed) / SECONDS_A_LAYER / Math.max(1, layerNames.length - 1),
    );
    state.unrolling = state.depth < 1;
  }

  stateText() {
    const scene = this.waiting ?? this.store.scene;
    return stateFragment(this.store.state, startingState(scene), scene.keys);
  }

  report() {
    this.reportTimer = 0;
    const text = this.stateText();
    if (text === this.reported || !this.root.isConnected) return;
    this.root.dataset.state = this.reported = text;
    for (const listener of this.listeners) listener(text);
  }
}
