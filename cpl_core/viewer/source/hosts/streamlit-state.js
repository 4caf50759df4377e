// Tells the server the player's state just before the Export menu opens. At other times it stays in the browser.

/** @param {{data: {menu: string, player: string}, setStateValue: (name: string, value: string) => void}} component */
export default function reportState({ data, setStateValue }) {
  const page = /** @type {any} */ (window);
  page.cplReporting?.abort();
  const { signal } = (page.cplReporting = new AbortController());
  const report = (/** @type {Event} */ event) => {
    const player = page.cplPlayers?.kept.get(data.player)?.player;
    if (!player || !(event.target instanceof Element) || !event.target.closest(data.menu)) return;
    player.pause();
    setStateValue("state", player.state());
  };
  document.addEventListener("click", report, { signal, capture: true });
}
