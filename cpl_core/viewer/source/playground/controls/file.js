// Choosing a CSV file, and its two input columns and its grade.
import { button, div, el, note, rebuilt } from "../../common/dom.js";
import { firstPicks, readTable, samplesOf, wordsIn } from "../data/table.js";
import { listField } from "./fields.js";

/** @import {Playground} from "../playground.js" @import {Picks, Table} from "../data/table.js" */

const ROLES = { x: "Across", y: "Up", grade: "Grade" };

export class ChosenFile {
  /** @param {Playground} ground */
  constructor(ground) {
    this.ground = ground;
    this.table = /** @type {Table | null} */ (null);
    this.picks = /** @type {Picks} */ ({ x: 0, y: 1, grade: 2, order: [] });
    this.data = /** @type {ReturnType<typeof samplesOf> | null} */ (null);
    this.error = "";
  }

  /** @param {File | undefined} file */
  async open(file) {
    if (!file) return;
    try {
      this.table = await readTable(file);
      this.pick(firstPicks(this.table));
    } catch (error) {
      this.table = null;
      this.show(null, error);
    }
  }

  /** @param {Partial<Picks>} patch */
  pick(patch) {
    this.picks = { ...this.picks, ...patch };
    try {
      this.show(this.table && samplesOf(this.table, this.picks, this.ground.setup.K), null);
    } catch (error) {
      this.show(null, error);
    }
  }

  /** @param {ChosenFile["data"]} data @param {unknown} error */
  show(data, error) {
    [this.data, this.error] = [data, error instanceof Error ? error.message : ""];
    this.ground.change({ data: "file", network: true });
    this.ground.reset();
  }

  /** Whether its grades are ranges, of which the set-up says how many. */
  get isCut() {
    return this.data?.classes[0].startsWith("≤") && !this.picks.order.length;
  }

  /** Each word is moved up by a click, so that no word has to be typed. */
  orderList() {
    const { order } = this.picks;
    const items = order.map((word, place) => {
      const raise = () => this.pick({ order: order.with(place, order[place - 1]).with(place - 1, word) });
      return el("li", {}, button("↑", raise, { "aria-label": `Move ${word} up`, disabled: !place }), word);
    });
    return div("cpl-order", "Put the grades in order, the lowest first:", el("ul", {}, ...items));
  }

  columnLists() {
    const { table } = this;
    if (!table) return [];
    return /** @type {const} */ (["x", "y", "grade"]).map((role) =>
      listField(ROLES[role], table.columns, {
        get: () => this.picks[role],
        set: (place) => this.pick({ [role]: place, ...(role === "grade" && { order: wordsIn(table, place) }) }),
      }),
    );
  }

  outcome() {
    const { table, picks, data, error } = this;
    if (error) return [el("p", { role: "alert" }, error)];
    if (!data) return [note("Or drop one here. It stays in this page, so a link does not carry it.")];
    return [picks.order.length ? this.orderList() : "", note(`${table?.name}: ${data.note}`)];
  }

  controls() {
    const input = el("input", { type: "file", accept: ".csv,.tsv,.txt", "aria-label": "CSV file" });
    // Emptied, so that the same file can be chosen again once it is mended.
    input.onchange = () => this.open(input.files?.[0]).then(() => (input.value = ""));
    const [ofTable, ofData] = [() => [this.table], () => [this.data, this.error]];
    return [
      input,
      rebuilt(div("cpl-group"), ofTable, () => this.columnLists()),
      rebuilt(div("cpl-group"), ofData, () => this.outcome()),
    ];
  }
}
