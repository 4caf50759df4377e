// The player in an exported HTML file.
import { Player } from "../player/player.js";
import { unpack } from "./browser.js";
import { addressState, giveWindow, WINDOW_HOST, writeAddress } from "./window.js";

const [main, stored] = ["main", "#scene"].map((name) => /** @type {HTMLElement} */ (document.querySelector(name)));
const scene = await unpack(stored.textContent ?? "");
const player = new Player(main, scene, { ...WINDOW_HOST, onState: writeAddress, state: addressState() });
giveWindow(main, player, new AbortController().signal);
window.addEventListener("hashchange", () => (player.state = addressState()));
