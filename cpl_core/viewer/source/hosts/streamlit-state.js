// Tells the server the player's state just before the Export menu opens, and while it is open.
// At other times it stays in the browser.
import { isTyping } from "../common/dom.js";

/** @param {{data: {menu: string, player: string}, setStateValue: (name: string, value: string) => void}} component */
export default function reportState({ data, setStateValue }) {
  const page = /** @type {any} */ (window);
  page.cplReporting?.abort();
  const { signal } = (page.cplReporting = new AbortController());
  const report = () => {
    const player = page.cplPlayers?.kept.get(data.player)?.player;
    if (!player) return;
    player.store.change({ playing: false, unrolling: false });
    setStateValue("state", player.state);
  };
  const atClick = (/** @type {Event} */ { target }) =>
    target instanceof Element && target.closest(data.menu) && report();
  const atKey = (/** @type {KeyboardEvent} */ event) =>
    !isTyping(event) && document.querySelector(`${data.menu} [aria-expanded=true]`) && report();
  document.addEventListener("click", atClick, { signal, capture: true });
  document.addEventListener("keyup", atKey, { signal, capture: true });
}
