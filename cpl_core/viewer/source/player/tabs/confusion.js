// Each run's confusion matrix, in numbers. A click on a cell selects its samples.
import { div, el, rebuilt } from "../../common/dom.js";
import { ratingsOf } from "../ratings.js";
import { judgedSides, shownTitle } from "../readings.js";
import { ofSnapshot } from "../scene.js";
import { runLabel } from "../stage/panel.js";
import { countMatrix } from "./parts.js";

/** @import {Store} from "../store.js" @import {Run} from "../scene.js" @import {Tab} from "./deck.js" */

/** @param {Store} store @param {Run} run */
function confusionMatrix(store, run) {
  const [{ votes, keys, classes, marks }, ratings] = [run.samples, ratingsOf(run.samples)];
  const predicted = ofSnapshot(run, "predicted", store.frame(run).low);
  /** @type {(row: number, column: number) => string} */
  const describe = (row, column) => `${votes ? "rated" : "true"} ${classes[row]}, predicted ${classes[column]}`;
  const matrices = judgedSides(store, run).map(({ name, members }) => {
    const entries = members.flatMap((at) =>
      ratings[at].map(({ grade, share }) => ({ row: grade, column: predicted[at], key: keys[at], share })),
    );
    return countMatrix(store, name, marks, entries, describe);
  });
  return div("cpl-columns", ...matrices);
}

/** @param {Store} store @returns {Tab} */
export function makeConfusion(store) {
  const { runs } = store.scene;
  const rows = runs.some((run) => run.samples.votes) ? "Rows are the ratings" : "Rows are true classes,";
  const causes = () => [store.snapshots, ...store.filters];
  const matrices = rebuilt(div("cpl-columns"), causes, () => runs.map((run) => confusionMatrix(store, run)));
  return {
    hint: el("span", {}, () => `${rows} of the tracked ${shownTitle(store)}. Click a cell.`),
    element: div("cpl-stack", div("cpl-columns", ...runs.map((run) => runLabel(run.name))), matrices),
  };
}
