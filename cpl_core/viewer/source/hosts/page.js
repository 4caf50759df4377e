// The player in an exported HTML file.
import { Player } from "../player/player.js";
import { plotlyLoaded, unpack } from "./browser.js";
import { addressState, giveWindow, WINDOW_HOST, writeAddress } from "./window.js";

const [main, stored] = ["main", "#scene"].map((name) => /** @type {HTMLElement} */ (document.querySelector(name)));
const scene = await unpack(stored.textContent ?? "");
const host = { ...WINDOW_HOST, plotly: plotlyLoaded, state: addressState(), onState: writeAddress };
const player = new Player(main, scene, host);
giveWindow(main, player, new AbortController().signal);
window.addEventListener("hashchange", () => (player.state = addressState()));
