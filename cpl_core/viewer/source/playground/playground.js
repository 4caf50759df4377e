// The playground: a small network that trains in the page. The lesson's live figures are the same, with parts left out.
import { changeDetector, div, isTyping, refresh } from "../common/dom.js";
import { Widget } from "../common/widget.js";
import { challengeOf, CHECKED_STEPS, isFree, setupOf } from "./challenges.js";
import { makeBar } from "./controls/bar.js";
import { makeChallenge } from "./controls/challenge.js";
import { ChosenFile } from "./controls/file.js";
import { makeSettings } from "./controls/settings.js";
import { Session } from "./session.js";
import { hasOwnSecond, readSetup, setupText } from "./setup.js";
import { makeCurves } from "./views/curves.js";
import { makePanel } from "./views/panel.js";

/**
 * @import {Setup, Side} from "./setup.js"
 *
 * @typedef {object} Host
 * @property {Record<number, number[][]>} palettes By the number of grades.
 * @property {(name: string, file: Blob) => void} save
 * @property {(on: boolean) => void} [present]
 * @property {(setup: string) => string} [link] The whole address of a set-up.
 * @property {(setup: string) => void} [onState]
 * @property {() => void} [onFrame]
 *
 * @typedef {object} Figure
 * @property {string} setup
 * @property {string[]} shows Of input, features, bars, regions, proxies, ring, stripes, q, u, loss, pull and score.
 * @property {number} [panels]
 * @property {string[]} [titles]
 * @property {string[]} [controls] The constants that have one, and "pins" if the proxies can be dragged.
 * @property {number} [steps] Where training stops. Without it there is no Train button.
 */

// A frame trains for no longer, so that a slow device takes fewer steps and still moves smoothly.
const TRAINING_MILLISECONDS = 9;
// Once so many frames in a row have taken so long, the moving pictures are drawn coarsely. At rest they are always fine.
const [SLOW_FRAME_MILLISECONDS, SLOW_FRAMES] = [30, 5];
// Words, bars and curves are then renewed only so often, since each new word lays the page out again.
const WRITING_MILLISECONDS = 250;
const CHECKING_SPEED = 1000;

export class Playground extends Widget {
  /** @param {HTMLElement} element @param {Host} host @param {string} text A set-up, as an address has it. @param {Figure} [figure] */
  constructor(element, host, text, figure) {
    const [name, label] = figure ? ["cpl-figure", "Figure"] : ["cpl-playground", "Playground"];
    super(element, { class: "cpl cpl-playground", "aria-label": label, tabindex: -1, "data-testid": name });
    this.root.classList.add(name);
    this.host = host;
    this.figure = figure;
    this.file = new ChosenFile(this);
    this.session = new Session(readSetup(""), null, 0);
    this.isRearranged = changeDetector();
    this.running = false;
    this.isChecking = false;
    this.hasStepped = false;
    this.verdict = /** @type {[string, boolean][] | null} */ (null);
    // The set-up from before a challenge, to come back to.
    this.own = /** @type {Setup | null} */ (null);
    // The name of a file that was dropped during one.
    this.refusedFile = "";
    this.brush = 0;
    // The mark that is pointed at, or whose symbol is.
    this.lit = "";
    // The steps that are due.
    this.owed = 0;
    // In milliseconds, since the words were renewed.
    this.unwritten = 0;
    this.frames = 0;
    this.slowFrames = 0;
    this.open(text);
    if (figure) return;
    this.root.onkeydown = (event) => this.pressKey(event);
    this.root.ondragover = (event) => event.preventDefault();
    this.root.ondrop = (event) => {
      event.preventDefault();
      const file = event.dataTransfer?.files[0];
      if (isFree(this.setup, "data")) this.file.open(file);
      else this.refusedFile = file?.name ?? "";
      this.redraw();
    };
  }

  get setup() {
    return this.session.setup;
  }

  get palette() {
    return this.host.palettes[this.session.K];
  }

  get canDraw() {
    return this.figure ? Boolean(this.figure.controls?.includes("pins")) : isFree(this.setup, "pins");
  }

  get isHurried() {
    return this.running && this.slowFrames >= SLOW_FRAMES;
  }

  get showsPull() {
    return this.shows("pull") && (!this.setup.network || (this.hasStepped && !this.running));
  }

  /** @param {string} part */
  shows(part) {
    return (
      this.figure?.shows.includes(part) ??
      (part !== "stripes" || !this.setup.network || this.hasStepped || this.session.steps > 0)
    );
  }

  /** @param {Setup} setup */
  start(setup) {
    const hasSecond = !setup.challenge && (setup.network || hasOwnSecond(setup));
    const count = this.figure ? (this.figure.panels ?? 1) : 1 + Number(hasSecond);
    this.session = new Session(setup, this.file.data, count);
    this.isChecking = this.hasStepped = false;
    this.redraw();
  }

  /** A painting stays under Data, unless the address has another. @param {string} text */
  open(text) {
    const [setup, before] = [setupOf(text), this.setup];
    if (!before.challenge) this.own = setupText(before) ? before : null;
    [this.running, this.verdict, this.refusedFile] = [false, null, ""];
    this.start(setup.data === "paint" ? setup : { ...setup, painted: before.painted });
    if (this.setup.check) this.check();
  }

  /** @param {Partial<Setup>} patch */
  change(patch) {
    const touchesTraining = Object.keys(patch).some((name) => name !== "point" && name !== "speed");
    const setup = { ...this.setup, ...patch, ...(touchesTraining && { check: false }) };
    if (touchesTraining && this.isChecking) this.running = this.isChecking = false;
    if (touchesTraining) this.verdict = null;
    const isFinished = this.session.steps === this.figure?.steps;
    if (!touchesTraining) Object.assign(this.session, { setup }, patch.point && { point: patch.point });
    else if (setup.network !== this.setup.network || isFinished) this.start(setup);
    else this.session = this.session.changed(setup, this.file.data);
    // What a figure's text says of its end is then said of the new constants.
    if (touchesTraining && isFinished) this.running = true;
    if (this.brush >= this.session.K) this.brush = 0;
    this.report();
    this.redraw();
  }

  /** @param {number} place @param {Partial<Side>} patch */
  changeSide(place, patch) {
    const side = this.session.sides[place];
    this.change({ [side]: { ...this.setup[side], ...patch } });
  }

  /** @param {string} name Or "". */
  takeChallenge(name) {
    this.open(name ? `challenge=${name}` : setupText(this.own ?? { ...this.setup, challenge: "" }));
    this.report();
  }

  check() {
    this.start({ ...this.setup, check: true });
    [this.running, this.isChecking, this.verdict] = [true, true, null];
    this.report();
  }

  reset() {
    this.running = false;
    this.start(this.setup);
  }

  /** A figure that has ended starts again. */
  toggle() {
    if (this.session.steps === this.figure?.steps) this.start(this.setup);
    [this.running, this.hasStepped] = [!this.running && this.session.canTrain, false];
    this.session.record();
    this.redraw();
  }

  stepOnce() {
    [this.running, this.hasStepped] = [false, true];
    this.advance(1);
    this.session.record();
    this.redraw();
  }

  /** A figure's or a check's last step stops it. @param {number} count */
  advance(count) {
    const { session } = this;
    const last = this.isChecking ? CHECKED_STEPS : (this.figure?.steps ?? Infinity);
    session.advance(Math.min(count, last - session.steps));
    if (session.steps < last && session.canTrain) return;
    session.record();
    if (this.isChecking) this.verdict = challengeOf(this.setup)?.judge(session) ?? null;
    this.running = this.isChecking = false;
    this.redraw();
  }

  /** Only a figure has symbols to share this with. @param {string} mark */
  light(mark) {
    if (!this.figure || mark === this.lit) return;
    this.lit = mark;
    this.redraw();
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const onControl = event.target instanceof Element && event.target.closest("button, [type=checkbox], dialog");
    if (event.key !== " " || isTyping(event) || onControl) return;
    event.preventDefault();
    event.stopPropagation();
    this.toggle();
  }

  sendState() {
    this.host.onState?.(setupText(this.setup));
  }

  arrange() {
    const [{ session, setup, figure }, challenge] = [this, challengeOf(this.setup)];
    this.fill(
      !figure || figure.steps ? makeBar(this) : "",
      challenge ? makeChallenge(this, challenge) : "",
      ...(figure ? [] : [setup.network ? makeCurves(this) : "", makeSettings(this)]),
      div("cpl-sides", ...session.sides.map((_, place) => makePanel(this, place))),
    );
    this.root.classList.toggle("cpl-single", session.sides.length === 1);
  }

  /** @param {number} elapsed In milliseconds. */
  train(elapsed) {
    if (!this.isHurried) this.slowFrames = elapsed > SLOW_FRAME_MILLISECONDS ? this.slowFrames + 1 : 0;
    const speed = this.isChecking ? CHECKING_SPEED : this.setup.speed;
    // After a stall it goes on from where it was, instead of leaping.
    this.owed = Math.min(1 + speed / 5, this.owed + (speed * elapsed) / 1000);
    const end = performance.now() + TRAINING_MILLISECONDS / (this.isHurried ? 2 : 1);
    for (; this.running && this.owed >= 1 && performance.now() < end; this.owed--) this.advance(1);
  }

  /** @param {number} elapsed */
  drawFrame(elapsed) {
    this.frames++;
    if (this.running) this.train(elapsed);
    if (!this.running) this.slowFrames = 0;
    const { setup, session, root } = this;
    if (this.isRearranged(setup.network, setup.challenge, session.sides.length, this.figure?.shows)) this.arrange();
    if (this.isHurried && (this.unwritten += elapsed) < WRITING_MILLISECONDS) refresh(root, ".cpl-plane");
    else {
      this.unwritten = 0;
      refresh(root);
      Object.assign(root.dataset, { step: session.steps, accuracy: session.measures[0]?.accuracy ?? 0 });
      this.host.onFrame?.();
    }
    return this.running;
  }
}
