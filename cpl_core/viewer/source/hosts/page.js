// The player in an exported HTML file.
import { mount } from "../player/mount.js";
import { unpack } from "./browser.js";
import { addressState, giveWindow, WINDOW_HOST, writeAddress } from "./window.js";

const [main, stored] = ["main", "#scene"].map((name) => /** @type {HTMLElement} */ (document.querySelector(name)));
const scene = await unpack(stored.textContent ?? "");
const player = mount(main, scene, { ...WINDOW_HOST, state: addressState() });
giveWindow(main, player, new AbortController().signal);
player.onStateChange(writeAddress);
window.addEventListener("hashchange", () => player.update({ state: addressState() }));
