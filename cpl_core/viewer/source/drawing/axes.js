// Plotly draws what stands still: axes and curves. A canvas over it takes what moves.
import { changeDetector, el } from "../common/dom.js";
import { Surface } from "./surface.js";
import { css } from "../common/theme.js";

/**
 * @import {Store} from "../player/store.js"
 * @typedef {{left: number, top: number, width: number, height: number}} Box In pixels.
 * @typedef {{box: Box, x: object, y: object, title?: string, remark?: string, traces?: object[]}} Subplot
 */

/** Plotly reads tags and entities in any text. @param {string} text */
export function plotlyText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");
}

export class Axes {
  /** @param {Store} store @param {(width: number, height: number) => Subplot[]} arrange */
  constructor(store, arrange) {
    this.store = store;
    this.arrange = arrange;
    this.surface = new Surface(store.redraw);
    this.plot = el("div", { class: "cpl-plot" });
    this.element = this.surface.element;
    this.element.classList.add("cpl-axes");
    this.element.prepend(this.plot);
    this.boxes = /** @type {Box[]} */ ([]);
    this.changed = changeDetector();
  }

  /** Returns whether there is room to draw. @param {unknown} [variant] Anything else on which the subplots depend. */
  begin(variant) {
    if (!this.surface.begin(this.store.theme)) return false;
    const { width, height } = this.surface;
    const { plotly } = this.store;
    if (this.changed(width, height, this.store.theme, plotly, variant)) {
      const subplots = this.arrange(width, height);
      this.boxes = subplots.map((subplot) => subplot.box);
      const config = { displayModeBar: false, showSendToCloud: false, doubleClick: false };
      plotly?.react(this.plot, ...this.figure(subplots), config);
    }
    return true;
  }

  /** @param {Subplot[]} subplots */
  figure(subplots) {
    const [{ width, height }, { ink, paper, font, scale }] = [this.surface, this.store.theme];
    const within = (/** @type {number[]} */ shares) => shares.map((share) => Math.max(0, Math.min(1, share)));
    const plain = { fixedrange: true, zeroline: false, tickangle: 0, gridcolor: css(ink, 0.09), automargin: false };
    /** @type {Record<string, any>} */
    const layout = {
      width,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: font, size: 11 * scale, color: css(ink, 0.75) },
      hoverlabel: { bgcolor: css(paper), font: { color: css(ink) } },
      showlegend: false,
      dragmode: false,
      annotations: [],
    };
    const traces = subplots.flatMap(({ box, x, y, title, remark, traces: own }, place) => {
      const id = place ? String(place + 1) : "";
      const across = within([box.left / width, (box.left + box.width) / width]);
      const up = within([1 - (box.top + box.height) / height, 1 - box.top / height]);
      layout[`xaxis${id}`] = { ...plain, ...x, domain: across, anchor: `y${id}` };
      layout[`yaxis${id}`] = { ...plain, ...y, domain: up, anchor: `x${id}` };
      if (title) {
        const above = {
          xref: "paper",
          yref: "paper",
          x: (across[0] + across[1]) / 2,
          y: up[1],
          xanchor: "center",
          yanchor: "bottom",
        };
        layout.annotations.push({
          ...above,
          text: remark ? `<b>${plotlyText(title)}</b><br>${plotlyText(remark)}` : plotlyText(title),
          showarrow: false,
          borderpad: 0,
          font: { color: css(ink) },
        });
      }
      return (own ?? [{ x: [], y: [] }]).map((trace) => ({
        type: "scatter",
        ...trace,
        xaxis: `x${id}`,
        yaxis: `y${id}`,
      }));
    });
    return [traces, layout];
  }

  /** The subplot under the pointer, and the pointer's place in it from 0 to 1. @param {MouseEvent} event */
  hit(event) {
    const [x, y] = this.surface.locate(event);
    return this.boxes
      .map((box, place) => ({ place, across: (x - box.left) / box.width, down: (y - box.top) / box.height }))
      .find(({ across, down }) => across >= 0 && across < 1 && down >= 0 && down < 1);
  }
}
