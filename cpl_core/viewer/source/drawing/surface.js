// A canvas that fills its holder and stays sharp on dense screens.
import { el } from "../common/dom.js";
import { Pen } from "./pen.js";

export class Surface {
  /** @param {() => void} onResize @param {import("../common/dom.js").Attributes} attributes The canvas's. */
  constructor(onResize, attributes) {
    this.canvas = el("canvas", attributes);
    this.element = el("div", { class: "cpl-surface" }, this.canvas);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.width = 0;
    this.height = 0;
    this.density = 1;
    new ResizeObserver(() => {
      this.measure();
      onResize();
    }).observe(this.element);
  }

  measure() {
    [this.width, this.height] = [this.element.clientWidth, this.element.clientHeight];
  }

  /** Clears the canvas. Gives no pen while there is no room to draw. @param {Pen["theme"]} theme */
  begin(theme, isCoarse = false) {
    // The observer reports a frame late, and a new scene would blink.
    if (!this.width) this.measure();
    this.density = Math.min(isCoarse ? 1 : 2, window.devicePixelRatio);
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * this.density));
    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
      Object.assign(this.canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    }
    this.context.setTransform(this.density, 0, 0, this.density, 0, 0);
    this.context.clearRect(0, 0, this.width, this.height);
    return width > 0 && height > 0 ? new Pen(this.context, theme, this.width, this.height) : null;
  }

  /** @param {MouseEvent} event @returns {[number, number]} */
  locate(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }
}
