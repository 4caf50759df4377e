// The page's colours and type size.

/**
 * @typedef {number[]} Rgb
 * @typedef {{paper: Rgb, ink: Rgb, accent: Rgb, font: string, scale: number}} Theme
 */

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
