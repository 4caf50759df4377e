// The classes: their colours, a filter, and the choice of the one whose distribution is shown.
import { button, checkbox, div, dropdown, el, rebuilt, swatch } from "../../common/dom.js";
import { COUNTS } from "../../common/text.js";
import { css } from "../../common/theme.js";
import { MOST_CURVES, poolSize } from "../../drawing/densities.js";
import { thinnedClasses } from "../../drawing/marks.js";
import { COLOURINGS } from "../state.js";
import { describeSample } from "./card.js";
import { makeSearch } from "./search.js";

/** @import {Store} from "../store.js" @import {SampleSet, Scene} from "../scene.js" */

export const COLUMN = "column:";
// More classes make a ramp, on which only some are named.
const MOST_LISTED = 16;
const RAMP_HEIGHT = 190;
const UNCOLOURED = [128, 132, 142];
const LANES_HELP = "A lane has the colour of the grade that its rater gives there. The strictest comes first.";
const CONFUSION_HELP = "What the other raters say of a sample to which one gives this grade.";

/** @param {string} text */
const heading = (text, title = text) => el("strong", { class: "cpl-clipped", title }, text);

/** @param {Store} store */
function colourList(store) {
  const { state, scene } = store;
  const truth = { class: scene.sampleSets.every((set) => set.votes) ? "median rating" : COLOURINGS.class };
  const offered = scene.runs.every((run) => run.hasPredictions) ? { ...COLOURINGS, ...truth } : truth;
  const choose = (/** @type {string} */ colour) =>
    store.change(colour.startsWith(COLUMN) ? { colour: "column", by: colour.slice(COLUMN.length) } : { colour });
  const value = () => (state.colour !== "column" ? state.colour : store.column ? COLUMN + state.by : "class");
  const list = dropdown("Colour", offered, choose, { value });
  const columns = scene.columns.map(({ name }) => el("option", { value: COLUMN + name }, name));
  if (columns.length) list.append(el("optgroup", { label: "Columns" }, ...columns));
  return el("label", { class: "cpl-faint cpl-control" }, "Colour by", list);
}

/** @param {() => number[]} hidden @param {(codes: number[]) => void} hide @param {number} code @param {string} name @param {() => number[]} colour */
function filterBox(hidden, hide, code, name, colour) {
  const show = (/** @type {boolean} */ isOn) =>
    hide(isOn ? hidden().filter((own) => own !== code) : [...hidden(), code]);
  const look = { "aria-label": `Show ${name}`, style: () => `--colour: ${css(colour())}` };
  return checkbox(() => !hidden().includes(code), show, look);
}

/** The groups of a column, while it colours or hides any. @param {Store} store @param {Scene["columns"][number]} column */
function groupList(store, column) {
  const hidden = () => store.hiddenGroups(column);
  const hide = (/** @type {number[]} */ codes) => store.hideGroups(column, codes);
  // Only the column that colours the dots shows its colours.
  const colours = () => store.state.colour === "column" && store.column === column;
  const isShown = () => colours() || hidden().length > 0;
  const make = () => {
    if (!isShown()) return [];
    const rows = column.key.map(([name, rgb], code) => {
      const box = filterBox(hidden, hide, code, name, () => (colours() ? rgb : UNCOLOURED));
      return el("li", {}, box, el("span", { class: "cpl-clipped", title: name }, name));
    });
    return [heading(column.name), el("ul", {}, ...rows)];
  };
  return rebuilt(el("div"), () => [isShown()], make);
}

/** @param {Store} store @param {SampleSet} set */
function classList(store, { classes, marks, colours }) {
  const [{ state }, isRamp, named] = [store, classes.length > MOST_LISTED, [0, ...thinnedClasses(marks, 10)]];
  const [hidden, hide] = [() => state.hidden, (/** @type {number[]} */ codes) => store.change({ hidden: codes })];
  const rows = classes.map((name, k) => {
    const box = filterBox(hidden, hide, k, name, () => colours[k]);
    if (isRamp && !named.includes(k)) return el("li", {}, box);
    const isChosen = () => state.focusClass === k && !store.focus;
    const text = marks[k] === name ? `class ${name}` : `${marks[k]} · ${name}`;
    const chooser = button(text, () => store.showGrade(isChosen() ? -1 : k), {
      class: "cpl-clipped",
      title: name,
      "aria-current": isChosen,
    });
    return el("li", {}, box, chooser);
  });
  return el("ul", isRamp ? { class: "cpl-ramp", style: `--row: ${RAMP_HEIGHT / rows.length}px` } : {}, ...rows);
}

/** What the marks on the screen stand for. @param {Store} store */
function markList({ scene, state: { view, focusClass, part, depth }, focus, showsDistributions: hasP }) {
  const [{ runs, ticks }, sample] = [scene, focus ? describeSample(scene, focus) : null];
  const [most, isOfOne] = [Math.max(...runs.map((run) => run.K)), sample || focusClass >= 0];
  // Q is that of the true class, which a new sample lacks.
  const hasQ = hasP && (sample?.isGraded ?? true);
  const hasR = hasP && !sample && runs.some((run) => run.arrays.confusion?.some(Boolean));
  const hasLanes = part !== "all" && part !== "train" && depth === 1 && runs.some((run) => run.raters.length);
  /** @type {(isShown: unknown, kind: string, text: string, title?: string) => HTMLElement | ""} */
  const entry = (isShown, kind, text, title = "") =>
    isShown ? el("li", { title }, el("i", { class: `cpl-key-${kind}` }), text) : "";
  const lines = hasR ? "Q or R lies between its lines" : "Q lies between the lines";
  const band = most > MOST_CURVES ? `P is the shade, and 80% of ${lines}. ` : "";
  const densities = poolSize(most) > 1 ? `densities, ${poolSize(most)} grades each` : "grades' densities";
  return [
    entry(view === "linear", "density", densities),
    entry(hasLanes, "lanes", "raters' thresholds", LANES_HELP),
    entry(hasP, "p", "P, sample to proxies"),
    entry(hasQ, "q", "Q, proxy to proxies"),
    entry(hasR, "r", "R, rater to raters", CONFUSION_HELP),
    entry(hasP && sample?.ratings, "votes", "R, the raters' votes"),
    entry(hasQ && isOfOne && runs.some((run) => run.arrays.u), "u", "U, the target of Q"),
    entry(sample && ticks.length > 1, "path", "the sample's path"),
    el("li", { class: "cpl-faint" }, hasP && !isOfOne ? `${band}Click a true grade to see it alone.` : ""),
  ];
}

/** The key to the marks, and the ways back from a grade, a sample or a selection. @param {Store} store */
function makeMarks(store) {
  const { state, scene } = store;
  const causes = () => [
    state.view,
    state.focusClass,
    state.part,
    state.depth < 1,
    store.focus,
    store.showsDistributions,
  ];
  const isOfAll = () => !store.showsDistributions || scene.config.still || !(state.sample || state.focusClass >= 0);
  const clearing = () => `Clear ${COUNTS.format(state.lasso.size)} selected`;
  return div(
    "cpl-marks",
    rebuilt(el("ul", { style: `--raters: ${scene.ratersColour}` }), causes, () => markList(store)),
    button("All grades", () => store.showGrade(-1), { hidden: isOfAll }),
    button(clearing, () => store.select([]), { hidden: () => !state.lasso.size }),
  );
}

/** @param {Store} store */
export function makeLegend(store) {
  const [{ state }, { sampleSets, config, columns, colourKeys }] = [store, store.scene];
  const hasProse = sampleSets.some((set) => set.blocks[0].is_prose);
  const distinct = [...new Map(sampleSets.map((set) => [JSON.stringify(set.classes), set])).values()];
  const key = () => (colourKeys[state.colour] ?? []).map(([text, rgb]) => el("li", {}, swatch(css(rgb)), text));
  return el(
    "aside",
    { class: "cpl-legend", "aria-label": "Legend" },
    ...(config.lesson ? [] : [colourList(store), hasProse ? makeSearch(store) : ""]),
    rebuilt(el("ul"), () => [state.colour], key),
    ...columns.map((column) => groupList(store, column)),
    ...distinct.flatMap((set) => [
      heading(distinct.length > 1 ? `${set.name}, K = ${set.classes.length}` : set.name, set.credit),
      classList(store, set),
    ]),
    makeMarks(store),
  );
}
