// The page's colours and type size, and the presenting switch that enlarges them.
import { button } from "./dom.js";

/**
 * @typedef {number[]} Rgb
 * @typedef {{paper: Rgb, ink: Rgb, accent: Rgb, font: string, scale: number}} Theme
 */

const PRESENTING = "cpl-presenting";

/** @param {Rgb} colour @param {number} [alpha] */
export function css(colour, alpha = 1) {
  return `rgba(${colour[0]}, ${colour[1]}, ${colour[2]}, ${alpha})`;
}

/** @param {HTMLElement} root @returns {Theme} */
export function readTheme(root) {
  const style = getComputedStyle(root);
  const [paper, ink, accent] = [style.backgroundColor, style.color, style.accentColor].map((colour) =>
    (colour.match(/[\d.]+/g) ?? ["128", "128", "128"]).slice(0, 3).map(Number),
  );
  return { paper, ink, accent, font: style.fontFamily, scale: Number(style.getPropertyValue("--cpl-scale")) || 1 };
}

/** @param {boolean} on */
function present(on) {
  const page = document.documentElement;
  page.classList.toggle(PRESENTING, on);
  page.onfullscreenchange = () => document.fullscreenElement || present(false);
  // A browser may refuse the full screen. The large type holds all the same.
  if (on) page.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
  window.dispatchEvent(new Event("resize"));
}

/** The style sheet shows whichever of the two buttons applies. */
export function presentButtons() {
  return [
    button("Present", () => present(true), { class: "cpl-control", title: "Large type on the full screen" }),
    button("Exit", () => present(false), { class: "cpl-exit" }),
  ];
}

/**
 * Lets `root` reach down to the window's lower edge, and calls `onChange` when its room or its theme may have changed.
 * @param {HTMLElement} root @param {() => void} onChange @param {AbortSignal} signal
 */
export function fillWindow(root, onChange, signal) {
  const fit = () => {
    const scrolled = (root.closest("[data-testid=stMain]") ?? document.documentElement).scrollTop;
    const room = window.innerHeight - root.getBoundingClientRect().top - scrolled - 10;
    root.style.setProperty("--cpl-room", `${Math.floor(room)}px`);
    onChange();
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  observer.observe(root.closest("[data-testid=stMainBlockContainer]") ?? document.body);
  signal.addEventListener("abort", () => observer.disconnect());
  window.addEventListener("resize", fit, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", fit, { signal });
  fit();
}
