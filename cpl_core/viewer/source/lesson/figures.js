// A step's picture: a network that trains, a recorded run, or a table that Python has written.
import { loadInto } from "../common/dom.js";
import { fixed, percent } from "../common/text.js";
import { mean, straightness } from "../common/maths.js";
import { Player } from "../player/player.js";
import { Playground } from "../playground/playground.js";
import { setupText } from "../playground/setup.js";

/**
 * @import {LessonHost, Step} from "./lesson.js"
 *
 * @typedef {object} Picture
 * @property {() => void} reveal Starts to show the answer.
 * @property {() => void} finish Shows all of it at once.
 * @property {() => boolean} isDone Whether the picture now shows what the answer says.
 * @property {() => void} [toggle]
 * @property {(mark: string) => void} [light]
 * @property {() => string} [lit]
 * @property {(name: string) => string} [reading] One of the answer's numbers, such as a.accuracy.
 * @property {() => string} [setup] What trains in it now, as the playground's address has it.
 * @property {() => void} [restyle]
 * @property {() => void} [destroy]
 */

/** @param {Playground} ground @param {string} name */
function readingOf({ session }, name) {
  const [side, measure] = name.split(".");
  const place = Number(side === "b");
  const [measures, { head, network }, { heldOut }] = [session.measures[place], session.learners[place], session.data];
  /** The mean share of a held-out sample's true grade. @param {(sample: typeof heldOut[number]) => number[]} shares */
  const ofTruth = (shares) => percent(mean(heldOut.map((sample) => shares(sample)[sample.label])));
  /** @type {Record<string, () => string>} */
  const readings = {
    accuracy: () => percent(measures.accuracy),
    mae: () => fixed(measures.mae, 2),
    trueP: () => ofTruth(({ x, y }) => head.probabilities(network.forward(x, y))),
    trueU: () => ofTruth(({ label }) => head.aims(label).u ?? []),
    severalPeaks: () => percent(1 - measures.onePeak),
    spots: () => String(session.spots(place)),
    straightness: () => fixed(straightness(head.proxies), 2),
  };
  return readings[measure]();
}

/** @param {HTMLElement} element @param {NonNullable<Step["figure"]>} described @param {LessonHost} host @param {() => void} onChange @returns {Picture} */
function livePicture(element, described, { palettes, save }, onChange) {
  const figure = { ...described };
  const ground = new Playground(element, { palettes, save, onFrame: onChange }, figure.setup, figure);
  const uncover = () => {
    figure.shows = [...described.shows, ...described.reveals];
    if (described.ring_ends_at) ground.change({ point: described.ring_ends_at });
    ground.redraw();
  };
  return {
    reveal() {
      uncover();
      if (figure.steps && !ground.running && ground.session.steps < figure.steps) ground.toggle();
    },
    finish() {
      uncover();
      if (figure.steps) ground.advance(figure.steps);
    },
    isDone: () => ground.session.steps === (figure.steps ?? 0),
    toggle: figure.steps ? () => ground.toggle() : undefined,
    light: (mark) => ground.light(mark),
    lit: () => ground.lit,
    reading: (name) => readingOf(ground, name),
    setup: () => setupText(ground.setup),
    restyle: ground.restyle,
  };
}

/** @param {HTMLElement} element @param {NonNullable<Step["scene"]>} scene @param {LessonHost} host @param {() => void} onChange @returns {Picture} */
function recordedPicture(element, { name, last }, host, onChange) {
  /** @type {Player | undefined} */
  let player;
  let state = "";
  const show = (/** @type {string} */ wanted) => void (player ? (player.state = wanted) : (state = wanted));
  const start = (/** @type {Uint8Array} */ bytes) =>
    (player = new Player(element, bytes, { state, save: host.save, onState: onChange, embedded: true }));
  loadInto(element, () => host.scene(name), start);
  return {
    reveal: () => show("playing=true"),
    finish: () => show(`epoch=${last}`),
    isDone: () => player?.store.state.epoch === last,
    toggle: () => player?.store.togglePlay(),
    restyle: () => player?.restyle(),
    destroy: () => player?.destroy(),
  };
}

/** @param {HTMLElement} element @param {Step} step @param {LessonHost} host @param {() => void} onChange @returns {Picture} */
export function makePicture(element, step, host, onChange) {
  if (step.figure) return livePicture(element, step.figure, host, onChange);
  if (step.scene) return recordedPicture(element, step.scene, host, onChange);
  element.innerHTML = step.html;
  for (const link of element.querySelectorAll("a")) link.href = host.playground(link.dataset.setup ?? "");
  const uncover = () => element.classList.add("cpl-revealed");
  return { reveal: uncover, finish: uncover, isDone: () => true };
}
