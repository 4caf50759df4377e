// A dropped CSV file, to samples in the plane. It is read in the page, and sent nowhere.
/*! Papa Parse: Copyright 2015 Matthew Holt. MIT licence: https://github.com/mholt/PapaParse/blob/master/LICENSE */
// @ts-expect-error It ships no types.
import Papa from "papaparse";
import { mean, range } from "../../common/maths.js";
import { Random } from "../training/random.js";
import { cellsIn, holdsIds, isMissing, looksLikeData, numbersIn, numberShare } from "./cells.js";
import { REACH } from "./shapes.js";

/**
 * @typedef {{name: string, columns: string[], rows: string[][], separator: string, note: string}} Table
 * @typedef {{x: number, y: number, grade: number, order: string[]}} Picks Places among the columns, and the grades from lowest to highest.
 */

const MOST_BYTES = 10e6;
const MOST_ROWS = 1000;
const MOST_GRADES = 12;
const SUMMARY = /^((grand |sub)?totals?|sum|mean|average|median|summe|gesamt):?$/i;

/** The text, and what to tell of its encoding. @param {ArrayBuffer} bytes */
function decoded(bytes) {
  try {
    return [new TextDecoder("utf-8", { fatal: true }).decode(bytes), ""];
  } catch {
    const note = "It is not UTF-8, and is read as Windows-1252. If letters look wrong, save it as “CSV UTF-8”.";
    return [new TextDecoder("windows-1252").decode(bytes), note];
  }
}

/** @param {File} file @returns {Promise<Table>} */
export async function readTable(file) {
  if (file.size > MOST_BYTES) throw new Error(`${file.name} is over 10 MB. Keep fewer rows, or use cpl train.`);
  const [whole, note] = decoded(await file.arrayBuffer());
  const text = whole.normalize().replace(/^sep=.\r?\n/, "");
  if (text.includes("\0")) throw new Error(`${file.name} is no CSV file in UTF-8. Save it as “CSV UTF-8”.`);
  const { data, meta, errors } = Papa.parse(text, { skipEmptyLines: "greedy" });
  const open = errors.find((/** @type {{type: string}} */ error) => error.type === "Quotes");
  if (open) throw new Error(`A quotation mark in row ${open.row + 1} of ${file.name} is not closed.`);
  /** @type {string[][]} */
  const [header = [], ...rows] = data.map((/** @type {string[]} */ row) =>
    row.map((cell) => cell.trim().replace(/\s+/g, " ")),
  );
  if (header.length < 3 || rows.length < 8)
    throw new Error(
      `${file.name} needs a header and at least eight rows, with two columns of numbers and one of grades.`,
    );
  const repeat = rows.findIndex((row) => String(row) === String(header));
  if (repeat >= 0) throw new Error(`Row ${repeat + 2} of ${file.name} repeats the first. Keep one header, at the top.`);
  const long = rows.findIndex((row) => row.slice(header.length).some(Boolean));
  if (long >= 0) throw new Error(`Row ${long + 2} of ${file.name} has more cells than the header.`);
  const columns = header.map((name, place) => name || `column ${place + 1}`);
  const table = { name: file.name, columns, rows, separator: meta.delimiter, note };
  if (looksLikeData(header, table))
    throw new Error(`The first row of ${file.name} looks like data. Add a row with the columns' names.`);
  const opening = rows[rows.length - 1].find(Boolean) ?? "";
  if (SUMMARY.test(opening) && rows.filter((row) => row.includes(opening)).length === 1)
    throw new Error(`The last row of ${file.name} opens with “${opening}”, and seems to sum up the others. Remove it.`);
  return table;
}

/** A column's different words, in the order of the alphabet. Empty for one of numbers. @param {Table} table @param {number} column */
export function wordsIn(table, column) {
  const cells = cellsIn(table, column).filter((cell) => !isMissing(cell));
  const words = new Map(cells.map((cell) => /** @type {const} */ ([cell.toLowerCase(), cell])).reverse());
  // A word among many different numbers is a damaged cell, and among a few it is a grade such as 2+.
  const share = numberShare(table, column);
  if (share === 1 || (share > 0.5 && words.size > MOST_GRADES)) return [];
  return [...words.values()].sort(new Intl.Collator("en", { numeric: true }).compare);
}

/** The grade is the column named like one, or the last. @param {Table} table @returns {Picks} */
export function firstPicks(table) {
  const named = table.columns.findIndex((name) => /^(label|class|grade|target|quality|rating)$/i.test(name));
  const grade = named < 0 ? table.columns.length - 1 : named;
  const [x = -1, y = -1] = [...table.columns.keys()].filter(
    (column) => column !== grade && numberShare(table, column) > 0.5 && !holdsIds(table, column),
  );
  return { x, y, grade, order: wordsIn(table, grade) };
}

/** Many different numbers are cut into K grades of about equal size. @param {Table} table @param {Picks} picks @param {number} K */
function gradesOf(table, { grade, order }, K) {
  if (order.length) {
    const words = order.map((word) => word.toLowerCase());
    return { classes: order, labels: table.rows.map((row) => words.indexOf(row[grade]?.toLowerCase())) };
  }
  const numbers = numbersIn(table, grade);
  const rising = numbers.filter(Number.isFinite).sort((one, other) => one - other);
  const isCut = new Set(rising).size > MOST_GRADES;
  const cuts = range(K).map((k) => rising[Math.ceil(((k + 1) * rising.length) / K) - 1]);
  const tops = [...new Set(isCut ? cuts : rising)];
  return {
    classes: tops.map((top) => `${isCut ? "≤ " : ""}${top}`),
    labels: numbers.map((number) => tops.findIndex((top) => number <= top)),
  };
}

/** @param {number[]} values */
function standardised(values) {
  const centre = mean(values);
  const spread = Math.sqrt(mean(values.map((value) => (value - centre) ** 2))) || 1;
  return values.map((value) => (value - centre) / spread);
}

/** The samples, and what to tell of the rows that are not among them. @param {Table} table @param {Picks} picks @param {number} K */
export function samplesOf(table, picks, K) {
  if (Math.min(picks.x, picks.y) < 0) throw new Error("Pick two columns of numbers, under Across and Up.");
  if (new Set([picks.x, picks.y, picks.grade]).size < 3) throw new Error("Pick three different columns.");
  const { classes, labels } = gradesOf(table, picks, K);
  if (classes.length < 2 || classes.length > MOST_GRADES)
    throw new Error(
      `${table.columns[picks.grade]} has ${classes.length} different grades. It needs from 2 to ${MOST_GRADES}.`,
    );
  const columns = [picks.x, picks.y].map((column) => numbersIn(table, column));
  const whole = [...labels.keys()].filter(
    (row) => labels[row] >= 0 && columns.every((own) => Number.isFinite(own[row])),
  );
  if (whole.length < 8) throw new Error("Fewer than eight rows have all three cells.");
  const rows = new Random(0, 0).shuffled(whole).slice(0, MOST_ROWS);
  const [xs, ys] = columns.map((own) => standardised(rows.map((row) => own[row])));
  const samples = rows.map((row, place) => ({ x: xs[place], y: ys[place], label: labels[row] }));
  const outside = samples.filter(({ x, y }) => Math.max(Math.abs(x), Math.abs(y)) > REACH).length;
  const notes = [
    rows.length < whole.length
      ? `It uses ${rows.length} of the ${whole.length} whole rows, at random.`
      : `${rows.length} rows.`,
    whole.length < labels.length ? `${labels.length - whole.length} lack a cell.` : "",
    outside ? `${outside} lie outside the picture.` : "",
    table.note,
  ];
  const names = [picks.x, picks.y].map((column) => table.columns[column]);
  return { samples, classes, columns: names, note: notes.filter(Boolean).join(" ") };
}
