// The sandbox: one sample and K proxies in the plane, all computed in the browser.
import { el } from "../common/dom.js";
import { makeSandboxControls, snapped } from "./controls.js";
import { makeSandboxNumbers } from "./numbers.js";
import { SandboxPlane } from "./plane.js";
import { readTheme } from "../common/theme.js";

export class Sandbox {
  /** @param {Record<number, number[][]>} palettes By the number of classes. @param {(on: boolean) => void} [present] */
  constructor(palettes, present) {
    this.present = present;
    this.palettes = palettes;
    const constants = { similarity: "euclidean", scale: 6, target: "binomial", tau: 0.13, alpha: 6 };
    this.state = { ...constants, K: 5, label: 2, layout: "Line", proxies: snapped("Line", 5), sample: [0.5, 1] };
    this.root = el("div", { class: "cpl cpl-sandbox", "data-testid": "cpl-sandbox" });
    this.theme = readTheme(this.root);
    this.plane = new SandboxPlane(this);
    this.parts = [makeSandboxControls(this), makeSandboxNumbers(this)];
    this.root.append(this.parts[0].element, this.plane.surface.element, this.parts[1].element);
    this.frameRequest = 0;
  }

  get classes() {
    const colours = this.palettes[this.state.K];
    return { colours, marks: colours.map((_, k) => String(k)) };
  }

  restyle() {
    this.theme = readTheme(this.root);
    this.redraw();
  }

  redraw() {
    this.frameRequest ||= requestAnimationFrame(() => {
      this.frameRequest = 0;
      for (const part of [this.plane, ...this.parts]) part.draw();
    });
  }
}
