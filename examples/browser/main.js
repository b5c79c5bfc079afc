// The page: a person against the model.

import { Network } from "./network.js";
import { search } from "./search.js";

const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
let network, game; // `game` is { position, person }, and a new game replaces it

function draw() {
  const { rules } = network;
  const { position, person } = game;
  const playable = position.mover === person ? rules.moves(position) : [];
  [...element("board").children].forEach((button, column) => {
    button.ariaDisabled = String(!playable.includes(column));
    [...button.children].forEach((disc, row) => {
      const cell = row * rules.columns + column;
      disc.className = ["yellow", "", "red"][position.cells[cell] + 1];
      disc.classList.toggle("marked", position.won?.includes(cell) ?? cell === position.last);
    });
  });
  if (position.won) say(position.mover === person ? "The model wins." : "You win.");
  else if (!rules.moves(position).length) say("A draw.");
  else say(position.mover === person ? "Your move." : "The model is thinking.");
}

/** Draws the position, and plays the model's move if it is its turn. */
async function goOn() {
  draw();
  const own = game;
  if (own.position.mover === own.person || !network.rules.moves(own.position).length) return;
  await new Promise((resume) => setTimeout(resume, 30)); // lets the browser paint first
  const { move } = await search(network, own.position, Number(element("strength").value));
  own.position = network.rules.play(own.position, move);
  if (own === game) draw();
}

function begin(person) {
  game = { position: network.rules.start(), person };
  return goOn();
}

function columnButton(column) {
  const button = document.createElement("button");
  button.ariaLabel = `Column ${column + 1}`;
  for (let row = 0; row < network.rules.rows; row++) button.append(document.createElement("span"));
  button.onclick = () => {
    if (button.ariaDisabled === "true") return;
    game.position = network.rules.play(game.position, column);
    goOn();
  };
  return button;
}

try {
  network = await Network.load("model");
  for (let n = 0; n < network.rules.columns; n++) element("board").append(columnButton(n));
  element("first").onclick = () => begin(1);
  element("second").onclick = () => begin(-1);
  begin(1);
} catch (error) {
  say(`The model cannot be loaded: ${error.message}.`);
}
