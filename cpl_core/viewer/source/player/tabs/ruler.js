// Real samples along the path through the proxies, from the lowest grade to the highest.
import { div, el, rebuilt } from "../../common/dom.js";
import { clamp, range, sum } from "../../common/maths.js";
import { css } from "../../common/theme.js";
import { describeSample, sampleTile } from "../controls/card.js";
import { shownTitle } from "../readings.js";
import { ofSnapshot } from "../scene.js";
import { runChooser } from "./parts.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

const MOST_STOPS = { images: 13, text: 7 };
const SAMPLES_A_STOP = 3;

/** The place on the path that is nearest to a point, in classes from 0, and how far that is. @param {number[]} point @param {number[][]} proxies */
function placeOnPath(point, proxies) {
  let nearest = { along: 0, distance: Infinity };
  proxies.slice(1).forEach((end, k) => {
    const [way, offset] = [end, point].map((to) => to.map((value, axis) => value - proxies[k][axis]));
    const reach = sum(way.map((value, axis) => value * offset[axis])) / (Math.hypot(...way) ** 2 || 1);
    const share = clamp(reach, 0, 1);
    const distance = Math.hypot(...offset.map((value, axis) => value - share * way[axis]));
    if (distance < nearest.distance) nearest = { along: k + share, distance };
  });
  return nearest;
}

/** For each stop, the shown samples that lie by it, those nearest to the path first. @param {Store} store @param {Run} run @param {number} count */
function stopsOf(store, run, count) {
  const [points, proxies] = ["points", "proxies"].map((name) => {
    const values = ofSnapshot(run, name, store.frame(run).low);
    return range(values.length / 3).map((at) => [...values.subarray(3 * at, 3 * at + 3)]);
  });
  const stops = range(count).map(() => /** @type {{index: number, distance: number}[]} */ ([]));
  store.levels(run.samples).forEach((level, index) => {
    if (level < 2) return;
    const { along, distance } = placeOnPath(points[index], proxies);
    stops[Math.round((along / (run.K - 1)) * (count - 1))].push({ index, distance });
  });
  return stops.map((own) => own.sort((one, other) => one.distance - other.distance).map(({ index }) => index));
}

/** @param {Store} store @param {Run} run */
function ruler(store, run) {
  const { K, samples } = run;
  const most = samples.blocks[0].tile ? MOST_STOPS.images : MOST_STOPS.text;
  // As many between two proxies as there is room for.
  const count = K > most ? most : 1 + (K - 1) * Math.floor((most - 1) / (K - 1));
  return stopsOf(store, run, count).map((members, stop) => {
    const along = (stop * (K - 1)) / (count - 1);
    const [k, isProxy] = [Math.round(along), Number.isInteger(along) || K > most];
    const proxy = el("b", { style: `color: ${css(samples.colours[k])}` }, run.hasProxies ? "▲ " : "● ");
    const look = { class: "cpl-clipped cpl-centred", title: `${members.length} samples lie here` };
    const tiles = members
      .slice(0, SAMPLES_A_STOP)
      .map((index) => sampleTile(store, describeSample(store.scene, samples.keys[index]), !samples.blocks[0].tile));
    return div("cpl-stop", el("div", look, ...(isProxy ? [proxy, samples.classes[k]] : ["·"])), ...tiles);
  });
}

/** @param {Store} store @returns {Tab} */
export function makeRuler(store) {
  const words = () => `The ${shownTitle(store)} along the proxies' path, each marked with its true class`;
  const element = el("div", { class: "cpl-columns cpl-ruler", "data-testid": "cpl-ruler" });
  const causes = () => [store.chosenRun(), store.frame(store.chosenRun()).low, ...store.filters];
  return {
    hint: div("cpl-bar", words, runChooser(store, "run", "Ruler of")),
    element: rebuilt(element, causes, () => ruler(store, store.chosenRun())),
  };
}
