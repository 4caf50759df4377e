// The lesson, the same in the app and on the site. cpl_core/viewer/lesson/course.py writes its steps.
import { button, div, dropdown, el, presentButtons, refresh } from "../common/dom.js";
import { makePicture } from "./figures.js";

/**
 * All markup in a step is the lesson's own, and none of it is a user's.
 * @typedef {object} Step
 * @property {string} name In the address.
 * @property {number} number The one that it had in addresses before steps had names, or 0.
 * @property {string} title
 * @property {string} text
 * @property {string} formula
 * @property {{text: string, options: string[], right: number, answer: string} | null} question
 * @property {(import("../playground/playground.js").Figure & {reveals: string[], ring_ends_at: number[] | null}) | null} figure
 * @property {{name: string, last: number} | null} scene
 * @property {string} html
 *
 * @typedef {object} LessonHost
 * @property {Record<number, number[][]>} palettes
 * @property {(name: string, file: Blob) => void} save
 * @property {(on: boolean) => void} present
 * @property {(name: string) => Promise<Uint8Array>} scene
 * @property {(setup: string) => string} playground The address of a set-up.
 * @property {(name: string) => void} onMove
 */

/** @type {Record<string, number | undefined>} */
const WAYS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const KEYS_HELP = "→ or a clicker shows the answer, and then moves on. Space plays.";

/** @param {string} name A class. @param {string} html */
const written = (name, html) => Object.assign(div(name), { innerHTML: html });

export class Lesson {
  /** @param {Step[]} steps @param {LessonHost} host */
  constructor(steps, host) {
    this.steps = steps;
    this.host = host;
    this.place = -1;
    this.isRevealed = false;
    this.wasHurried = false;
    this.picture = /** @type {import("./figures.js").Picture | null} */ (null);
    const titles = steps.map(({ name, title }, place) => [name, `${place + 1}. ${title}`]);
    this.chooser = dropdown("Step", titles, (name) => this.go(steps.findIndex((step) => step.name === name)));
    const action = () => (this.step.question && !this.isRevealed ? "Show" : "Next");
    this.bar = el(
      "nav",
      { class: "cpl-bar", "aria-label": "Lesson steps" },
      button("Back", () => this.go(this.place - 1, true), { disabled: () => this.place === 0 }),
      this.chooser,
      button(action, () => this.forward(), { class: "cpl-ask", disabled: () => this.place === steps.length - 1 }),
      el("span", { class: "cpl-faint cpl-keys" }, KEYS_HELP),
      div("cpl-spacer"),
      ...presentButtons(host.present),
    );
    this.words = el("div", { class: "cpl-step-words", tabindex: -1 });
    this.stage = el("div");
    this.root = el("div", { class: "cpl cpl-lesson", "data-testid": "cpl-lesson" }, this.bar, this.words, this.stage);
    this.root.onpointerover = ({ target }) => {
      if (target instanceof Element && !target.matches("canvas"))
        this.picture?.light?.(target.closest("[data-mark]")?.getAttribute("data-mark") ?? "");
    };
  }

  get step() {
    return this.steps[this.place];
  }

  /** A number is an address from before steps had names and questions, and so opens with the answer. @param {string | null} asked */
  open(asked) {
    const place = this.steps.findIndex(({ name, number }) => name === asked || (number && String(number) === asked));
    if (Math.max(0, place) !== this.place)
      this.show(Math.max(0, place), place >= 0 && this.steps[place].name !== asked);
  }

  /** @param {number} place @param {boolean} [revealed] */
  go(place, revealed = false) {
    if (!this.steps[place]) return;
    this.show(place, revealed);
    this.host.onMove(this.step.name);
    // From here the step's own controls are the next stops of Tab.
    if (!this.chooser.matches(":focus")) this.words.focus({ preventScroll: true });
    if (this.root.getBoundingClientRect().top < 0) this.root.scrollIntoView();
  }

  /** The answer starts; it is finished, if it still plays; the next step comes. */
  forward() {
    if (this.step.question && !this.isRevealed) this.reveal();
    else if (this.step.question && !this.picture?.isDone() && !this.wasHurried) {
      // Only once, so that a picture that cannot load does not hold the lesson up.
      this.wasHurried = true;
      this.picture?.finish();
    } else this.go(this.place + 1);
    this.refresh();
  }

  /** @param {HTMLElement} [chosen] The option that the student predicts. */
  reveal(chosen) {
    if (this.isRevealed) return;
    this.isRevealed = true;
    chosen?.setAttribute("aria-pressed", "true");
    this.picture?.reveal();
    this.refresh();
  }

  /** @param {number} place @param {boolean} revealed */
  show(place, revealed) {
    this.picture?.destroy?.();
    [this.place, this.isRevealed, this.wasHurried, this.picture] = [place, revealed, false, null];
    const { name, title, text, formula, question, figure } = this.step;
    this.words.replaceChildren(el("h2", {}, title), written("cpl-text", text), written("cpl-formula", formula));
    if (question) {
      /** @type {HTMLElement[]} */
      const options = question.options.map((option, at) =>
        button(option, () => this.reveal(options[at]), { "data-right": at === question.right }),
      );
      const answer = Object.assign(written("cpl-answer", question.answer), { role: "status" });
      this.words.append(written("cpl-question", question.text), div("cpl-options", ...options), answer);
    }
    const href = () => this.host.playground(this.picture?.setup?.() ?? "");
    if (figure) this.words.append(el("a", { class: "cpl-control", href }, "Open this in the playground"));
    this.stage.replaceWith((this.stage = div("cpl-step-picture")));
    this.root.dataset.name = this.chooser.value = name;
    this.picture = makePicture(this.stage, this.step, this.host, () => this.refresh());
    if (revealed) this.picture.finish();
    this.refresh();
  }

  /** The answer stands only while the picture shows it, with the picture's own numbers. */
  refresh() {
    const { picture, root } = this;
    if (!picture) return;
    const isAnswered = this.isRevealed && picture.isDone();
    root.dataset.answered = String(isAnswered);
    for (const part of [this.bar, this.words]) refresh(part);
    for (const slot of isAnswered ? root.querySelectorAll("[data-reading]") : []) {
      const reading = picture.reading?.(slot.getAttribute("data-reading") ?? "") ?? "";
      if (slot.textContent !== reading) slot.textContent = reading;
    }
    for (const symbol of root.querySelectorAll("[data-mark]"))
      symbol.classList.toggle("cpl-lit", symbol.getAttribute("data-mark") === picture.lit?.());
  }

  /** A clicker's keys work wherever the focus is. The arrows are left to a control that has a use for them. @param {KeyboardEvent} event */
  pressKey(event) {
    const target = event.target instanceof Element ? event.target : null;
    if (!this.root.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
    const isTaken =
      target?.matches("select, input:focus-visible, canvas:focus-visible") && !event.key.startsWith("Page");
    const way = WAYS[event.key];
    const act = way
      ? () => (way > 0 ? this.forward() : this.go(this.place - 1, true))
      : event.key === " " && this.picture?.toggle;
    if (!act || (isTaken && (way || target?.matches("select")))) return;
    event.preventDefault();
    event.stopPropagation();
    if (!way && target?.matches("button")) this.words.focus({ preventScroll: true });
    act();
  }

  restyle() {
    this.picture?.restyle?.();
  }
}
