// The player: it owns the clock and the state, and outlives every scene that it is shown.
import { changeDetector, refresh } from "../common/dom.js";
import { clamp } from "../common/maths.js";
import { Widget } from "../common/widget.js";
import { epochAfter } from "./clock.js";
import { makeCard } from "./controls/card.js";
import { pressKey } from "./controls/keys.js";
import { makeLegend } from "./controls/legend.js";
import { makeTransport } from "./controls/transport.js";
import { readScene, releaseScene } from "./scene.js";
import { makeStage } from "./stage/stage.js";
import { arrivalState, ofOtherData, startingState, stateFragment } from "./state.js";
import { Store } from "./store.js";
import { makeDeck } from "./tabs/deck.js";

/**
 * What a player asks of the page around it. Any number can be on one page.
 * @typedef {object} Host
 * @property {string} [state] To start from.
 * @property {(state: string) => void} [onState] The state is text that is fit for an address.
 * @property {(name: string, file: Blob) => void} save
 * @property {() => Promise<any>} [plotly] Asked for when curves first show. A scene with no tabs does without it.
 * @property {(on: boolean) => void} [present] Without it there is no Present button.
 * @property {(run: number, row: number) => void} [explain] Asks for a scene that explains this sample in the run at that place.
 * @property {() => void} [computeUmap] Asks for a scene in which every run has its UMAP view.
 * @property {boolean} [embedded] The page has other content, so the wheel zooms only once the player has the focus.
 */

const LOOP_REST_SECONDS = 1;
const SECONDS_A_LAYER = 1.5;
// While it plays, nothing else changes between two snapshots.
const MOVING = ".cpl-layout, .cpl-chances, .cpl-chances [data-live], .cpl-scrubber input, .cpl-axes";

export class Player extends Widget {
  /** @param {HTMLElement} element @param {Uint8Array} bytes A scene, as cpl_core/viewer/scene.py packs it. @param {Host} host */
  constructor(element, bytes, host) {
    const scene = readScene(bytes);
    super(element, { class: "cpl cpl-player", "aria-label": "Player", tabindex: 0, "data-testid": "cpl-player" });
    this.root.onkeydown = (event) => pressKey(this.store, event);
    this.store = new Store(scene, arrivalState(scene, host.state ?? ""), host, this);
    this.reported = /** @type {string | null} */ (null);
    this.rested = 0;
    this.changed = changeDetector();
    // A live run sends new scenes all the time. One waits while a control is in use.
    this.latest = scene;
    this.isWaiting = true;
    this.observer = new ResizeObserver(this.restyle);
    this.observer.observe(this.root);
    this.redraw();
  }

  /** @param {Uint8Array} bytes */
  showScene(bytes) {
    const [scene, before] = [readScene(bytes), this.latest.sampleSets.map((set) => set.data)];
    if (!scene.sampleSets.some((set) => before.includes(set.data))) this.store.change(ofOtherData(scene));
    if (this.latest !== this.store.scene) releaseScene(this.latest);
    [this.latest, this.isWaiting, this.reported] = [scene, true, null];
    this.restyle();
  }

  get state() {
    return stateFragment(this.store.state, startingState(this.latest), this.latest.keys);
  }

  set state(text) {
    this.store.change(arrivalState(this.latest, text));
  }

  destroy() {
    this.observer.disconnect();
    this.frame.remove();
    [this.store.scene, this.latest].forEach(releaseScene);
  }

  rebuild() {
    const { store, root, latest: scene } = this;
    this.isWaiting = false;
    if (store.scene !== scene) releaseScene(store.scene);
    store.scene = scene;
    store.filtered.clear();
    store.state.epoch = clamp(store.state.epoch, scene.ticks[0], store.lastEpoch);
    const { still, tabs } = scene.config;
    const isBare = tabs?.length === 0;
    const makers = [makeStage, makeLegend, ...(still ? [] : [makeTransport]), ...(isBare ? [] : [makeCard, makeDeck])];
    this.fill(...makers.map((make) => make(store)));
    root.style.setProperty("--runs", String(scene.runs.length));
    root.classList.toggle("cpl-bare", isBare);
    root.classList.toggle("cpl-crowded", scene.runs.length > 5);
  }

  /** @param {number} elapsed */
  drawFrame(elapsed) {
    if (this.isWaiting && !this.root.matches(":is(:active, :has(select:open, :popover-open))")) this.rebuild();
    const { state } = this.store;
    // After a stall the clock goes on from where it was, instead of leaping.
    const seconds = Math.min(0.25, elapsed / 1000);
    if (state.playing) this.advance(seconds);
    else if (state.unrolling) this.unroll(seconds);
    this.root.classList.toggle("cpl-calm", !this.store.hasDetails);
    const isSame = !this.changed(this.version, this.store.scene, this.store.tick);
    refresh(this.root, isSame && state.playing ? MOVING : undefined);
    Object.assign(this.root.dataset, { epoch: state.epoch, depth: state.depth });
    this.report();
    return state.playing || state.unrolling || this.isWaiting;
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

  sendState() {
    const { state } = this;
    if (state === this.reported) return;
    this.root.dataset.state = this.reported = state;
    this.store.host.onState?.(state);
  }
}
