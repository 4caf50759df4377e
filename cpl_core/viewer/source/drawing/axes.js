// Plotly draws what stands still: axes and curves. A canvas over it takes what moves.
import { changeDetector, div } from "../common/dom.js";
import { clamp } from "../common/maths.js";
import { css } from "../common/theme.js";
import { Surface } from "./surface.js";

/**
 * @import {Store} from "../player/store.js" @import {Box} from "./pen.js"
 * @typedef {{box: Box, x: object, y: object, title: string, remark?: string, traces: object[]}} Subplot
 */

const TITLE = { xref: "paper", yref: "paper", xanchor: "center", yanchor: "bottom", showarrow: false, borderpad: 0 };

/** Plotly reads tags and entities in any text. @param {string} text */
export function plotlyText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");
}

export class Axes {
  /** @param {Store} store @param {(width: number, height: number) => Subplot[]} arrange */
  constructor(store, arrange) {
    this.store = store;
    this.arrange = arrange;
    this.surface = new Surface(store.redraw, {});
    this.plot = div("cpl-plot");
    this.element = this.surface.element;
    this.element.classList.add("cpl-axes");
    this.element.prepend(this.plot);
    this.boxes = /** @type {Box[]} */ ([]);
    this.changed = changeDetector();
  }

  /** Gives a pen for the canvas, if there is room. @param {unknown} variant Anything else on which the subplots depend. */
  begin(variant) {
    const pen = this.surface.begin(this.store.theme);
    if (!pen) return null;
    const { width, height } = pen;
    const { plotly } = this.store;
    if (this.changed(width, height, this.store.theme, plotly, variant)) {
      const subplots = this.arrange(width, height);
      this.boxes = subplots.map((subplot) => subplot.box);
      const config = { displayModeBar: false, showSendToCloud: false, doubleClick: false };
      plotly?.react(this.plot, ...this.figure(subplots), config);
    }
    return pen;
  }

  /** @param {Subplot[]} subplots */
  figure(subplots) {
    const [{ width, height }, { ink, paper, font, scale }] = [this.surface, this.store.theme];
    const within = (/** @type {number[]} */ shares) => shares.map((share) => clamp(share, 0, 1));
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
      const text = remark ? `<b>${plotlyText(title)}</b><br>${plotlyText(remark)}` : plotlyText(title);
      layout.annotations.push({ ...TITLE, text, x: (across[0] + across[1]) / 2, y: up[1], font: { color: css(ink) } });
      return own.map((trace) => ({ type: "scatter", ...trace, xaxis: `x${id}`, yaxis: `y${id}` }));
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
