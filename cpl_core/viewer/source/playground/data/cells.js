// What a table's cells mean. These are the rules of cpl_core/data/tables, and a test holds the two together.

/** @import {Table} from "./table.js" */

const MISSING = /^(|na|n\/a|n\.a\.|nan|null|\?|<na>|\\n|#(n\/a|div\/0!|value!|num!|null!|ref!|name\?))$/i;
// In a column of words these may be real values, such as the grade "none".
const MISSING_NUMBER = /^(none|-|--|–|—|\.|missing|unknown|nil)$/i;
/** @type {Record<string, RegExp>} By the decimal mark. */
const NUMBERS = {
  ".": /^[+\-−]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i,
  ",": /^[+\-−]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?$/i,
};
const ID_NAME = /^((.*[\s_.-])?(id|uuid)|index|idx|row|no\.?|#|unnamed: 0|column 1)$/i;

/** @param {string} cell */
export const isMissing = (cell) => MISSING.test(cell);
/** @param {string} cell */
const isNumber = (cell) => NUMBERS["."].test(cell) || NUMBERS[","].test(cell);
/** @param {string} cell */
const lacksNumber = (cell) => MISSING.test(cell) || MISSING_NUMBER.test(cell);

/** @param {Table} table @param {number} column */
export const cellsIn = ({ rows }, column) => rows.map((row) => row[column] ?? "");

/** The share of a column's filled cells that are numbers. @param {Table} table @param {number} column */
export function numberShare(table, column) {
  const filled = cellsIn(table, column).filter((cell) => !lacksNumber(cell));
  return filled.filter(isNumber).length / (filled.length || 1);
}

/** Whether it is named like an id, and hardly ever repeats. @param {Table} table @param {number} column */
export function holdsIds(table, column) {
  const name = table.columns[column];
  const isNamed = ID_NAME.test(name) || /[a-z]I[dD]$/.test(name);
  return isNamed && new Set(cellsIn(table, column)).size > 0.9 * table.rows.length;
}

/** Whether each of these cells would fit into its column. @param {string[]} header @param {Table} table */
export function looksLikeData(header, table) {
  const pattern = (/** @type {string} */ cell) => cell.replace(/\d+/g, "9");
  const fits = (/** @type {string} */ name, /** @type {number} */ column) =>
    lacksNumber(name) ||
    (isNumber(name) && numberShare(table, column) >= 0.8) ||
    cellsIn(table, column).some((cell) => pattern(cell) === pattern(name));
  return header.every((name) => !name || isNumber(name)) || header.every(fits);
}

/** The decimal marks without which one of these cells is no number. @param {string[]} cells */
function marksIn(cells) {
  return [".,", ",."]
    .filter(([mark, other]) => cells.some((cell) => NUMBERS[mark].test(cell) && !NUMBERS[other].test(cell)))
    .map(([mark]) => mark);
}

/** Where the column leaves it open, the rest of the table may tell. @param {Table} table @param {number} column */
function decimalMark(table, column) {
  const [cells, name] = [cellsIn(table, column).filter(isNumber), table.columns[column]];
  const [own, open] = [marksIn(cells), cells.filter((cell) => /[.,]/.test(cell))];
  if (own.length > 1) throw new Error(`${name} has both points and commas as decimal marks. Write them one way.`);
  if (own.length || !open.length) return own[0] ?? ".";
  const others = marksIn(table.rows.flat());
  if (others.length === 1) return others[0];
  // Semicolons go with points between thousands, and 850 beside 1.200 is no rounding.
  const isPadded = open.length < cells.length && open.some((cell) => cell.endsWith("0"));
  if (!open.some((cell) => cell.includes(",")) && table.separator !== ";" && !isPadded) return ".";
  throw new Error(
    `“${open[0]}” in ${name} could have a decimal mark or a thousands separator. Save it without separators.`,
  );
}

/** NaN for a missing cell. Any other that is no number is an error. @param {Table} table @param {number} column */
export function numbersIn(table, column) {
  const mark = decimalMark(table, column);
  return cellsIn(table, column).map((cell, row) => {
    if (lacksNumber(cell)) return NaN;
    const ungrouped = cell.replaceAll(mark === "." ? "," : ".", "");
    const number = Number(ungrouped.replace(",", ".").replace("−", "-"));
    if (NUMBERS[mark].test(cell) && Number.isFinite(number)) return number;
    throw new Error(`Row ${row + 2} has “${cell}” in ${table.columns[column]}, which is no plain number.`);
  });
}
