// The way back to code: the data, a class for each drawn layout, and the commands that train each panel's method.
import { BATCH } from "./session.js";

/**
 * @import {Session} from "./session.js"
 * @typedef {ReturnType<typeof panelsOf>[number]} Panel
 */

const [FEWEST_STEPS, MOST_EPOCHS] = [1500, 100_000];
// cpl train may have to cut its validation and test sets from them.
const FEWEST_POINTS = 4;
const CLASS_NAMES = ["First", "Second"];

/** Six letters that change with the text. @param {string} text */
function digest(text) {
  const sum = [...text].reduce((sofar, letter) => Math.imul(sofar ^ letter.charCodeAt(0), 16777619), 0x811c9dc5);
  return (sum >>> 0).toString(36).padStart(6, "0").slice(-6);
}

/** Grades are their numbers, so that no word of the user's reaches a command. @param {Session} session */
function dataFile({ data: { training, heldOut }, setup }) {
  const shown = heldOut.filter(({ label }) => label !== setup.hidden);
  const rows = [
    ...training.map((sample) => ({ ...sample, split: "train" })),
    ...shown.map((sample, place) => ({ ...sample, split: place % 2 ? "test" : "val" })),
    ...heldOut.filter(({ label }) => label === setup.hidden).map((sample) => ({ ...sample, split: "test" })),
  ];
  const lines = rows.map(({ x, y, label, split }) => `${x.toFixed(5)},${y.toFixed(5)},${label},${split}\n`);
  return `x,y,grade,split\n${lines.join("")}`;
}

/** `options` are those of the command that the panel's method reads. @param {Session} session */
function panelsOf(session) {
  return session.learners.map(({ method, head }, place) => {
    const side = session.sideAt(place);
    const options = {
      scale: ["scale", `--scale ${side.scale}`],
      alpha: ["alpha", `--alpha ${side.alpha}`],
      tau: [`tau-${method.recipe?.target}`, `--tau-${method.recipe?.target} ${side.tau}`],
      sharpness: ["sharpness", `--sord-sharpness ${side.sharpness}`],
      throughQ: ["q-gradient", side.throughQ ? "--q-gradient" : ""],
    };
    return {
      name: side.method,
      className: CLASS_NAMES[place],
      method,
      // A free proxy starts where it stands.
      rows: side.pins.length ? head.proxies.map(([x, y], k) => ({ x, y, isPinned: Boolean(side.pins[k]) })) : [],
      options: method.constants.flatMap((name) => (name === "pins" ? [] : [options[name]])),
    };
  });
}

/** @param {Panel} panel */
function drawnClasses({ className, method, rows }) {
  return `

class ${className}Layout(Drawn):
    similarity = "${method.recipe?.similarity === "cosine" ? "cosine" : "euclidean"}"
    drawing = (
${rows.map(({ x, y, isPinned }) => `        (${x.toFixed(3)}, ${y.toFixed(3)}, ${isPinned ? "True" : "False"}),`).join("\n")}
    )


class ${className}(${method.python}):
    """That layout with the loss that it had in the playground."""

    layout_class = ${className}Layout
`;
}

/** @param {Panel[]} drawn */
function layoutFile(drawn) {
  const modules = new Set(drawn.map(({ method }) => method.python.split(".")[0]));
  return `"""What was drawn in CPL Explorer's playground."""

import torch

from cpl_core import Layout, UserError
from cpl_core.methods import ${[...modules].sort().join(", ")}


class Drawn(Layout):
    # For each class: x, y, and whether its proxy is pinned there.
    drawing: tuple[tuple[float, float, bool], ...]

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        rows = torch.tensor(self.drawing)
        if n_classes != len(rows):
            raise UserError(f"This layout was drawn for {len(rows)} classes, and the data has {n_classes}.")
        self.start = rows[:, :2] @ torch.eye(2, dim)
        self.is_free = 1 - rows[:, 2:]
        self.shift = torch.nn.Parameter(torch.zeros(n_classes, dim))

    def forward(self) -> torch.Tensor:
        return self.start + self.is_free * self.shift
${drawn.map(drawnClasses).join("")}`;
}

/** Why cpl train could not use these samples, or "". @param {Session} session */
export function pythonObstacle({ data: { training } }) {
  const points = new Set(training.map(({ x, y }) => String([x, y])));
  if (new Set(training.map(({ label }) => label)).size < 2)
    return "All the training samples have one grade, and cpl train needs at least two.";
  return points.size < FEWEST_POINTS ? `cpl train needs at least ${FEWEST_POINTS} different training samples.` : "";
}

/**
 * Files and folders are named by what they hold. A browser would else save a second playground.csv under another name,
 * and cpl train refuses a folder that holds the runs of another set-up.
 * @param {Session} session
 */
export function forPython(session) {
  const [{ setup, K, data }, panels] = [session, panelsOf(session)];
  const [table, drawn] = [dataFile(session), panels.filter(({ rows }) => rows.length)];
  const code = drawn.length ? layoutFile(drawn) : "";
  const [tableName, codeName] = [`playground-${digest(table)}.csv`, `drawn_${digest(code)}.py`];
  const passes = (Math.max(FEWEST_STEPS, session.steps) * BATCH) / Math.max(BATCH, data.training.length);
  const epochs = Math.min(MOST_EPOCHS, Math.ceil(passes));
  const commandOf = (/** @type {Panel[]} */ own) =>
    [
      `cpl train ${tableName} --label grade --classes ${[...Array(K).keys()]} --split-column split`,
      setup.hidden >= 0 && setup.hidden < K ? `--hide-class ${setup.hidden}` : "",
      ...new Set(own.map(({ name, className, rows }) => `--method ${rows.length ? `${codeName}:${className}` : name}`)),
      `--dim 2 --width ${setup.width} --lr ${setup.rate} --batch-size ${BATCH} --dropout 0 --epochs ${epochs} --seed ${setup.seed}`,
      ...new Set(own.flatMap(({ options }) => options.map(([, words]) => words))),
    ]
      .filter(Boolean)
      .join(" ");
  // One command has one value for each option, so panels that differ in one get a command each.
  const options = panels.flatMap((panel) => panel.options);
  const differ = options.some(([name, words]) => options.some((other) => other[0] === name && other[1] !== words));
  const commands = differ ? panels.map((panel) => commandOf([panel])) : [commandOf(panels)];
  const folder = `runs/playground-${digest(commands.join())}`;
  const outs = differ ? CLASS_NAMES.map((name) => `${folder}/${name.toLowerCase()}`) : [folder];
  const files = { [tableName]: table, ...(code && { [codeName]: code }) };
  return { files, code, commands: commands.map((command, place) => `${command} --out ${outs[place]}`) };
}
