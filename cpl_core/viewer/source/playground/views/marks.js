// The colour of each mark, which its symbol in a formula shares. playground.css has the same.
import { clamp, distance } from "../../common/maths.js";
import { css } from "../../common/theme.js";

/** @import {Playground} from "../playground.js" @import {Pen} from "../../drawing/pen.js" */

export const MARK_COLOURS = { f: [226, 56, 120], P: [104, 128, 168], Q: [232, 104, 28], U: [166, 112, 78] };

/** While another mark is pointed at, this one is dimmed. @param {Playground} ground @param {string} mark */
export const opacityOf = ({ lit }, mark) => (lit && lit !== mark ? 0.22 : 1);

/** All dots of one class in one path. @param {Pen} pen @param {{label: number}[]} samples @param {number[][]} places @param {number[][]} colours @param {number} radius */
export function drawDots({ context }, samples, places, colours, radius, opacity = 1) {
  const paths = colours.map(() => new Path2D());
  samples.forEach(({ label }, at) => {
    const [x, y] = places[at];
    // A square this small looks round, and is far quicker to paint.
    if (radius < 2) paths[label].rect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
    else paths[label].roundRect(x - radius, y - radius, 2 * radius, 2 * radius, radius);
  });
  paths.forEach((path, k) => {
    context.fillStyle = css(colours[k], opacity);
    context.fill(path);
  });
}

/** Larger where there are few. @param {number} side In pixels. @param {number} count */
export const dotRadius = (side, count) => clamp(side / Math.sqrt(count + 1) / 7, 1.4, 4.5);

/**
 * Follows a drag that starts on something. A finger that touches nothing may be about to scroll the page.
 * @param {import("../../drawing/surface.js").Surface} surface
 * @param {(pixels: number[], isTouch: boolean) => ((pixels: number[]) => void) | null} grab @param {(moved: boolean) => void} [release]
 */
export function followDrags(surface, grab, release) {
  const { canvas } = surface;
  /** @type {{move: (pixels: number[]) => void, start: number[], moved: boolean} | null} */
  let held = null;
  const inside = (/** @type {PointerEvent} */ event) =>
    surface.locate(event).map((at, axis) => clamp(at, 6, [surface.width, surface.height][axis] - 6));
  canvas.addEventListener("pointerdown", (event) => {
    const move = grab(inside(event), event.pointerType === "touch");
    held = move && { move, start: inside(event), moved: false };
    if (held) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("touchstart", (event) => held && event.preventDefault(), { passive: false });
  canvas.addEventListener("pointermove", (event) => {
    if (!held) return;
    held.moved ||= distance(inside(event), held.start) > 3;
    if (held.moved) held.move(inside(event));
  });
  canvas.addEventListener("lostpointercapture", () => {
    if (held) release?.(held.moved);
    held = null;
  });
}

/** The arrow keys move the ringed sample. @param {HTMLElement} element @param {Playground} ground @param {number} step @param {(point: number[]) => void} move */
export function followArrows(element, ground, step, move) {
  element.tabIndex = 0;
  element.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!way || !element.matches(":focus-visible")) return;
    event.preventDefault();
    event.stopPropagation();
    move(ground.session.point.map((at, axis) => at + step * way[axis]));
  });
}
