// Choosing a game, a board, a player and its strength.

import { counted, menu, whole } from "./dom.js";

const KINDS = {
  shipped: "Pretrained",
  run: "Runs",
  named: "Named models",
  file: "Files",
  checkpoint: "Checkpoints",
};
const STRENGTHS = [0, 8, 32, 128, 512, 2048, 8192];

export const familyOf = (game) => game.split("(")[0];

export const entryOf = (games, game) => games.find(({ family }) => family === familyOf(game));

/** The board to open on: that of a pretrained model, if there is one. */
export const firstBoard = (games) => (games.find((game) => game.pretrained) ?? games[0]).board;

export function gameMenus(games, game, choose) {
  const { family, boards } = entryOf(games, game);
  const group = (entry) => (entry.drawn ? "Main games" : "More from OpenSpiel");
  const families = games.map((entry) => [entry.family, entry.title, group(entry)]);
  const offered = boards.some(([name]) => name === game) ? boards : [...boards, [game, game]];
  return [
    menu("Game", families, family, (other) => choose(entryOf(games, other).board)),
    menu("Size", offered, game, choose, { disabled: offered.length < 2 }),
  ];
}

/** Options for a menu, whose values are the models' names. */
export function modelOptions(models) {
  const label = ({ name, kind, steps }) => {
    if (kind === "shipped") return name.split("/").at(-1);
    return kind === "run" ? `${name} (newest, step ${whole(steps)})` : name;
  };
  return Object.entries(KINDS).flatMap(([kind, group]) =>
    models.filter((model) => model.kind === kind).map((model) => [model.name, label(model), group]),
  );
}

/** For analysis, which can also do without a network. */
export const modelMenu = (models, model, choose) =>
  menu("Model", [...modelOptions(models), ["", "search alone", "No network"]], model, choose);

/** The one that is wanted if it can play this board, or else the first that can. "" is none. */
export function modelAmong(models, wanted) {
  if (wanted === "") return "";
  const able = models.filter(({ fits }) => fits);
  return (able.find(({ name }) => name === wanted) ?? able[0])?.name ?? "";
}

export function strengthMenu(simulations, choose, attributes) {
  const label = (count) => (count ? counted(count, "simulation") : "policy alone");
  return menu(
    "Strength",
    STRENGTHS.map((count) => [count, label(count)]),
    simulations,
    choose,
    attributes,
  );
}
