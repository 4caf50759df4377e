// The player inside Streamlit, which calls this again at every change of data or theme.
import { Player } from "../player/player.js";
import { readScene } from "../player/scene.js";

const MOST_KEPT = 6;

/** @param {{data: Uint8Array, parentElement: HTMLElement}} component */
export default function mountPlayer({ data, parentElement }) {
  // On the window, because Streamlit may load this module anew. The last entry is the newest.
  /** @type {{header: string, player: Player}[]} */
  const kept = /** @type {any} */ ((window).cplPlayers ??= []);
  // The header names every run and snapshot, so an equal header is an equal scene.
  const header = new TextDecoder().decode(
    data.subarray(8, 8 + new DataView(data.buffer, data.byteOffset).getUint32(0, true)),
  );
  let entry = kept.find((one) => one.header === header);
  if (!entry) {
    const scene = readScene(data);
    const earlier = kept.find((one) => one.player.store.scene.config.key === scene.config.key);
    earlier?.player.show(scene);
    entry = Object.assign(earlier ?? { player: new Player(scene) }, { header });
  }
  kept.splice(0, kept.length, ...kept.filter((one) => one !== entry), entry);
  while (kept.length > MOST_KEPT) kept.shift()?.player.listeners.abort();
  entry.player.attach(parentElement);
}
