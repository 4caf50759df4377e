// Tasks that check themselves: the set-up is trained afresh from its seed, and what comes out is judged.
import { straightness } from "../common/maths.js";
import { drawing, readSetup, setupText, sideOf } from "./setup.js";

/**
 * @import {Session} from "./session.js" @import {Setup} from "./setup.js"
 * @typedef {object} Challenge
 * @property {string} title
 * @property {string} task
 * @property {string} start A set-up, as an address has it.
 * @property {string[]} free The fields that the student may change, of the set-up and of its first panel.
 * @property {(session: Session) => [string, boolean][]} judge Each condition with what was measured, and whether it holds.
 */

export const CHECKED_STEPS = 1000;
// The fields that change nothing of what is trained.
const ALWAYS_FREE = ["speed", "point", "challenge", "check"];
const CONSTANTS = ["alpha", "tau", "scale", "sharpness", "throughQ"];

/** Rounded down, so that a share that just misses never reads as enough. @param {number} share */
const percent = (share) => `${Math.floor(1000 * share + 1e-6) / 10}%`;
/** @param {string} what @param {number} share @param {number} least @returns {[string, boolean]} */
const atLeast = (what, share, least) => [`${what}: ${percent(share)}, of at least ${percent(least)}`, share >= least];
/** Rounded up. @param {string} what @param {number} value @param {number} most @returns {[string, boolean]} */
function atMost(what, value, most) {
  return [`${what}: ${(Math.ceil(100 * value) / 100).toFixed(2)}, of at most ${most.toFixed(2)}`, value <= most];
}
/** @param {Session} session @param {number} least */
const accurate = ({ measures }, least) => atLeast("Right", measures[0].accuracy, least);
/** @param {Session} session @returns {[string, boolean]} */
function allPinned({ setup, K }) {
  const count = setup.a.pins.length === K ? setup.a.pins.filter(Boolean).length : 0;
  return [`Pinned proxies: ${count}, of ${K}`, count === K];
}
const ON_A_LINE = setupText({
  ...readSetup("data=wave&K=5"),
  a: { ...sideOf("hard-linear"), pins: drawing("Line", 5) },
});

/** @type {Record<string, Challenge>} */
export const CHALLENGES = {
  "one-peak": {
    title: "One peak for all",
    task: "Free proxies give most samples a P with several peaks. Choose a method that gives every sample one, and stays accurate.",
    start: "a=upl-euclidean",
    free: ["method", ...CONSTANTS],
    judge: (session) => [atLeast("With one peak", session.measures[0].onePeak, 1), accurate(session, 0.85)],
  },
  "two-peaks": {
    title: "Draw two peaks",
    task: "Drag the proxies into a layout on which most samples get a P with several peaks, and are still graded well.",
    start: ON_A_LINE,
    free: ["pins"],
    judge: (session) => [
      allPinned(session),
      atLeast("With several peaks", 1 - session.measures[0].onePeak, 0.5),
      accurate(session, 0.7),
    ],
  },
  bend: {
    title: "Bend the line",
    task: "Drag the proxies into a clear bend, on which every sample still gets one peak. A line has a straightness of 1.",
    start: ON_A_LINE,
    free: ["pins"],
    judge: (session) => [
      allPinned(session),
      atMost("Straightness", straightness(session.learners[0].head.proxies), 0.7),
      atLeast("With one peak", session.measures[0].onePeak, 0.98),
      accurate(session, 0.8),
    ],
  },
  collapse: {
    title: "Collapse the proxies",
    task: "Change the constants so that training itself draws the six proxies onto three spots or fewer.",
    start: "a=soft-binomial-euclidean",
    free: CONSTANTS,
    judge: (session) => [[`Spots: ${session.spots(0)}, of at most 3`, session.spots(0) <= 3]],
  },
  "hidden-grade": {
    title: "Find a grade never seen",
    task: "No training sample has grade 2. Choose a method, or place the proxies, so that its held-out samples, the ◇, get it all the same.",
    start: "data=wave&K=5&hidden=2&a=upl-euclidean",
    free: ["method", "pins", ...CONSTANTS],
    judge: (session) => [atLeast("Found of grade 2", session.measures[0].found, 0.5), accurate(session, 0.75)],
  },
  "few-samples": {
    title: "Sixteen samples",
    task: "There are only two samples of each of eight grades. Choose a method that makes the most of them.",
    start: "data=wave&K=8&samples=16&a=classification",
    free: ["method", "pins", "rate", ...CONSTANTS],
    judge: ({ measures }) => [atMost("MAE", measures[0].mae, 0.5)],
  },
  "small-network": {
    title: "A tiny network",
    task: "Two units in a layer cannot close a ring. Find how few can: grade the rings with at most four.",
    start: "data=rings&K=4&width=2&a=spaced-linear",
    free: ["method", "width", "rate", "seed", ...CONSTANTS],
    judge: (session) => [
      [`Width: ${session.setup.width}, of at most 4`, session.setup.width <= 4],
      accurate(session, 0.85),
    ],
  },
};

/** @param {Setup} setup */
export const challengeOf = ({ challenge }) => (Object.hasOwn(CHALLENGES, challenge) ? CHALLENGES[challenge] : null);

/** @param {Setup} setup @param {string} field */
export function isFree(setup, field) {
  return ALWAYS_FREE.includes(field) || (challengeOf(setup)?.free.includes(field) ?? true);
}

/** An address that names only a challenge is its start. All that a challenge fixes is put back, whatever the address says. @param {string} text */
export function setupOf(text) {
  const [setup, challenge] = [readSetup(text), challengeOf(readSetup(text))];
  if (!challenge) return { ...setup, challenge: "", check: false };
  const start = { ...readSetup(challenge.start), challenge: setup.challenge };
  if (text === `challenge=${setup.challenge}`) return start;
  const freeOf = (/** @type {object} */ fields) =>
    Object.fromEntries(Object.entries(fields).filter(([name]) => isFree(setup, name)));
  return { ...start, ...freeOf(setup), a: { ...start.a, ...freeOf(setup.a) } };
}
