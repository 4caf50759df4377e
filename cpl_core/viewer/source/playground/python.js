// The way back to code: the data, a Layout class and the command that trains on both.
import { BATCH } from "./session.js";
import { drawing } from "./setup.js";

/** @import {Session} from "./session.js" */

export const [DATA_FILE, LAYOUT_FILE] = ["playground.csv", "drawn.py"];
const FEWEST_STEPS = 1500;

/** Grades are their numbers, so that no word of the user's reaches a command. @param {Session} session */
export function dataFile({ data: { training, heldOut } }) {
  const rows = [
    ...training.map((sample) => ({ ...sample, split: "train" })),
    ...heldOut.map((sample, place) => ({ ...sample, split: place % 2 ? "test" : "val" })),
  ];
  return [
    "x,y,grade,split",
    ...rows.map(({ x, y, label, split }) => [x.toFixed(5), y.toFixed(5), label, split].join()),
    "",
  ].join("\n");
}

/** The first panel whose layout is drawn, or else the first that has proxies. @param {Session} session */
function drawnPlace({ learners, sides, setup, K }) {
  const withProxies = [...learners.keys()].filter((place) => learners[place].method.recipe);
  return withProxies.find((place) => setup[sides[place]].pins.length === K) ?? withProxies[0];
}

/** A layout that was not drawn is pinned where it stands. @param {Session} session */
export function layoutFile(session) {
  const [place, { K }] = [drawnPlace(session), session];
  const { head, method } = session.learners[place] ?? {};
  const pins = place === undefined ? [] : session.setup[session.sides[place]].pins;
  const rows = (head?.proxies ?? drawing("Line", K)).map(([x, y], k) => {
    const isFree = pins.length === K && !pins[k];
    return `    (${x.toFixed(3)}, ${y.toFixed(3)}, ${isFree ? "False" : "True"}),`;
  });
  const [module, base] = (method?.python ?? "proxy.HardLinear").split(".");
  return `"""A layout from CPL Explorer's playground."""

import torch

from cpl_core import Layout, UserError
from cpl_core.methods.${module} import ${base}

# For each class: x, y, and whether its proxy is pinned there.
PROXIES = [
${rows.join("\n")}
]


class Drawn(Layout):
    """By itself it trains with the basic loss."""

    similarity = "${method?.recipe?.similarity === "cosine" ? "cosine" : "euclidean"}"

    def __init__(self, dim: int, n_classes: int) -> None:
        super().__init__()
        if n_classes != len(PROXIES):
            raise UserError(f"This layout was drawn for {len(PROXIES)} classes, and the data has {n_classes}.")
        drawn = torch.tensor(PROXIES)
        self.start = drawn[:, :2] @ torch.eye(2, dim)
        self.is_free = 1 - drawn[:, 2:]
        self.shift = torch.nn.Parameter(torch.zeros(n_classes, dim))

    def forward(self) -> torch.Tensor:
        return self.start + self.is_free * self.shift


class DrawnMethod(${base}):
    """The same layout with the loss that it had in the playground."""

    layout_class = Drawn
`;
}

/** @param {Session} session */
export function command(session) {
  const [{ setup, sides, learners, K }, drawn] = [session, drawnPlace(session)];
  const methods = new Set([`${LAYOUT_FILE}:DrawnMethod`]);
  /** @type {Record<string, string>} */
  const constants = {};
  learners.forEach(({ method }, place) => {
    const side = setup[sides[place]];
    if (place !== drawn || side.pins.length !== K) methods.add(side.method);
    const flags = { scale: "scale", alpha: "alpha", tau: `tau-${method.recipe?.target}`, sharpness: "sord-sharpness" };
    for (const name of method.constants) {
      // One command has one value for each constant, so the first panel's holds.
      if (name === "throughQ") constants.q ??= side.throughQ ? "--q-gradient" : "";
      else if (name !== "pins") constants[flags[name]] ??= `--${flags[name]} ${side[name]}`;
    }
  });
  const epochs = Math.ceil(
    (Math.max(FEWEST_STEPS, session.steps) * BATCH) / Math.max(BATCH, session.data.training.length),
  );
  return [
    `cpl train ${DATA_FILE} --label grade --split-column split`,
    ...[...methods].map((method) => `--method ${method}`),
    `--dim 2 --width ${setup.width} --lr ${setup.rate} --batch-size ${BATCH} --dropout 0 --epochs ${epochs} --seed ${setup.seed}`,
    ...Object.values(constants).filter(Boolean),
    "--out runs/playground",
  ].join(" ");
}
