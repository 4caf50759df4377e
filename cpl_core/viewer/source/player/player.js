// The player: it owns the clock and the state, and outlives every scene that it is shown.
import { makeCard } from "./controls/card.js";
import { epochAfter } from "./clock.js";
import { makeDeck } from "./tabs/deck.js";
import { el } from "../common/dom.js";
import { makeLegend } from "./controls/legend.js";
import { releaseScene } from "./scene.js";
import { makeStage } from "./stage/stage.js";
import { defaultState, readFragment, stateFragment } from "./state.js";
import { Store } from "./store.js";
import { fillWindow, readTheme } from "../common/theme.js";
import { makeToolbar } from "./controls/toolbar.js";
import { makeTransport, pressKey } from "./controls/transport.js";

/** @import {Scene} from "./scene.js" @import {Part} from "./store.js" */

const LOOP_REST_SECONDS = 1;
// Browsers refuse a page that rewrites its address too often.
const LINK_DELAY = 350;
const IN_USE = ":is(:active, :has(select:open))";

export class Player {
  /** @param {Scene} scene */
  constructor(scene) {
    this.root = el("div", { class: "cpl cpl-player", "data-testid": "cpl-player" });
    this.start = { ...defaultState(), ...scene.config.initial };
    const linked = scene.config.link ? readFragment(location.hash.slice(1), scene.keys) : {};
    this.store = new Store(scene, { ...this.start, ...linked }, readTheme(this.root), () => this.requestFrame());
    this.parts = /** @type {Part[]} */ ([]);
    this.listeners = new AbortController();
    this.frameRequest = 0;
    this.linkTimer = 0;
    this.lastTime = 0;
    this.rested = 0;
    /** @type {Scene | null} */
    this.waiting = scene;
  }

  /** A live run sends new scenes all the time. One waits while a control is in use. @param {Scene} scene */
  show(scene) {
    if (this.waiting && this.waiting !== this.store.scene) releaseScene(this.waiting);
    this.waiting = scene;
  }

  /** @param {Scene} scene */
  rebuild(scene) {
    const { store, root } = this;
    this.waiting = null;
    if (store.scene !== scene) releaseScene(store.scene);
    store.scene = scene;
    store.filtered.clear();
    store.state.epoch = Math.max(scene.ticks[0], Math.min(store.state.epoch, store.lastEpoch));
    const { lesson, still } = scene.config;
    const makers = [
      ...(lesson ? [] : [makeToolbar]),
      makeLegend,
      makeStage,
      ...(still ? [] : [makeTransport]),
      makeCard,
      makeDeck,
    ];
    this.parts = makers.map((make) => make(store));
    root.replaceChildren(...this.parts.map((part) => part.element));
    root.classList.toggle("cpl-crowded", scene.runs.length > 5);
  }

  /** Safe to call again and again. @param {Element | ShadowRoot} parent */
  attach(parent) {
    const { store, root } = this;
    if (root.parentNode !== parent) {
      parent.querySelector(".cpl-player")?.remove();
      parent.append(root);
    }
    this.listeners.abort();
    const { signal } = (this.listeners = new AbortController());
    document.addEventListener("keydown", (event) => root.isConnected && pressKey(store, event), { signal });
    window.addEventListener("cpl-plotly", store.redraw, { signal });
    if (store.scene.config.link) {
      const follow = () =>
        root.isConnected && store.change({ ...this.start, ...readFragment(location.hash.slice(1), store.scene.keys) });
      window.addEventListener("hashchange", follow, { signal });
    }
    const restyle = () => {
      const theme = readTheme(root);
      if (JSON.stringify(theme) !== JSON.stringify(store.theme)) store.theme = theme;
      store.redraw();
    };
    fillWindow(root, restyle, signal);
  }

  requestFrame() {
    this.frameRequest ||= requestAnimationFrame((time) => this.drawFrame(time));
  }

  /** @param {number} time In milliseconds. */
  drawFrame(time) {
    this.frameRequest = 0;
    if (!this.root.isConnected) return;
    if (this.waiting && !this.root.matches(IN_USE)) this.rebuild(this.waiting);
    const { state, scene } = this.store;
    // After a stall the clock goes on from where it was, instead of leaping.
    if (state.playing && this.lastTime) this.advance(Math.min(0.25, (time - this.lastTime) / 1000));
    this.lastTime = state.playing ? time : 0;
    for (const part of this.parts) part.draw();
    this.root.dataset.epoch = String(state.epoch);
    if (state.playing || this.waiting) this.requestFrame();
    if (scene.config.link) this.linkTimer ||= setTimeout(() => this.writeLink(), LINK_DELAY);
  }

  /** At the end it waits for a run that is still training, or loops, or stops. @param {number} seconds */
  advance(seconds) {
    const { state, scene, lastEpoch, isLive } = this.store;
    if (state.epoch < lastEpoch) state.epoch = epochAfter(scene.ticks, state.epoch, seconds * state.speed);
    else if (isLive) return;
    else if (!state.loop) state.playing = false;
    else if ((this.rested += seconds) > LOOP_REST_SECONDS) [state.epoch, this.rested] = [scene.ticks[0], 0];
  }

  writeLink() {
    this.linkTimer = 0;
    const fragment = stateFragment(this.store.state, this.start, this.store.scene.keys);
    if (this.root.isConnected && fragment !== location.hash.slice(1)) {
      history.replaceState(history.state, "", location.href.split("#")[0] + (fragment && `#${fragment}`));
    }
  }
}
