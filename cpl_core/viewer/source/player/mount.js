// The viewer's one entry. Every host shows a scene through it, and any number can be mounted on a page.
import { Player } from "./player.js";
import { readScene } from "./scene.js";

/**
 * What a player asks of the page around it. Its theme and size come from CSS variables on `element` or above it:
 * --cpl-paper, --cpl-ink, --cpl-accent and --cpl-height.
 * @typedef {object} Host
 * @property {string} [state] To start from, as `onStateChange` gave it.
 * @property {(name: string, file: Blob) => void} save
 * @property {(on: boolean) => void} [present] Without it there is no Present button.
 * @property {(run: number, row: number) => void} [explain] Asks for a scene that explains this sample in the run at that place.
 * @property {() => void} [computeUmap] Asks for a scene in which every run has its UMAP view.
 * @property {boolean} [embedded] The page has other content, so the wheel zooms only once the player has the focus.
 */

/** @param {HTMLElement} element @param {Uint8Array} scene As cpl_core/viewer/scene.py packs it. @param {Host} host */
export function mount(element, scene, host) {
  const player = new Player(element, readScene(scene), host);
  return {
    /** With neither, it only reads its theme again. @param {{scene?: Uint8Array, state?: string}} [change] */
    update({ scene: bytes, state } = {}) {
      player.update(bytes && readScene(bytes), state);
    },
    destroy: () => player.destroy(),
    /** The state is text that is fit for an address. @param {(state: string) => void} listener */
    onStateChange(listener) {
      player.listeners.push(listener);
    },
    state: () => player.stateText(),
    togglePlay: () => player.store.togglePlay(),
    pause: () => player.store.change({ playing: false, unrolling: false }),
    /** For a host that fills the page, and passes on the keys pressed outside the player. @param {KeyboardEvent} event */
    pressKey: (event) => player.pressKey(event),
  };
}

/** @typedef {ReturnType<typeof mount>} Mounted */
