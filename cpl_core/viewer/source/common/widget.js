// What the player and the playground share: their place and theme on a page, their frames, and reporting their state.
import { div, el } from "./dom.js";
import { readTheme } from "./theme.js";

// Browsers refuse a page that rewrites its address too often.
const REPORT_DELAY = 200;

/** Its theme and height come from CSS variables on its element or above it: --cpl-paper, -ink, -accent and -height. */
export class Widget {
  /** @param {HTMLElement} element @param {import("./dom.js").Attributes} attributes */
  constructor(element, attributes) {
    this.root = el("div", { role: "group", ...attributes });
    this.frame = element.appendChild(div("cpl-frame", this.root));
    this.theme = readTheme(this.root);
    this.frameRequest = 0;
    this.reportTimer = 0;
    // That of the last frame, while it moves.
    this.lastTime = 0;
    // Goes up whenever something other than its own motion asks for a frame.
    this.version = 0;
  }

  /** Returns whether it goes on moving. @param {number} _elapsed Milliseconds since the last frame, or 0 at a start. */
  drawFrame(_elapsed) {
    return false;
  }

  /** Tells the host what is chosen. */
  sendState() {}

  redraw = () => {
    this.version++;
    this.requestFrame();
  };

  requestFrame() {
    this.frameRequest ||= requestAnimationFrame((time) => {
      this.frameRequest = 0;
      const isMoving = this.root.isConnected && this.drawFrame(this.lastTime && time - this.lastTime);
      this.lastTime = isMoving ? time : 0;
      if (isMoving) this.requestFrame();
    });
  }

  report() {
    this.reportTimer ||= setTimeout(() => {
      this.reportTimer = 0;
      if (this.root.isConnected) this.sendState();
    }, REPORT_DELAY);
  }

  restyle = () => {
    const theme = readTheme(this.root);
    if (JSON.stringify(theme) !== JSON.stringify(this.theme)) this.theme = theme;
    this.redraw();
  };

  /** The keys go on reaching it, though the control that had the focus is gone. @param {(Node | string)[]} parts */
  fill(...parts) {
    const hadFocus = this.root.matches(":focus-within");
    this.root.replaceChildren(...parts);
    if (hadFocus) this.root.focus({ preventScroll: true });
  }
}
