// Beside the board in Analyse: the open files, the comment, and what can be done with a variation.

import { button, h, menu, put } from "./dom.js";
import { branchOf } from "./game_tree.js";

export class Notes {
  element = h("div.card.stack.notes");

  #host;

  /** `host` has select(file, number), go(node), edited(node), forget(file) and titleOf(game). */
  constructor(host) {
    this.#host = host;
  }

  show(files, file, node, opener) {
    const host = this.#host;
    const { gameTrees, skipped, number } = file;
    const gameTree = gameTrees[number];
    const label = ({ facts: { names = [], title } }) => {
      const pair = (opener ? names.toReversed() : names).filter(Boolean).join(" v ");
      return [pair, title].filter(Boolean).join("; ");
    };
    const named = ({ id, name, gameTrees: [first] }) => {
      const time = new Date(id).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
      return [id, name || first.facts.title || `${host.titleOf(first.game)}, ${time}`];
    };
    const games = gameTrees.map((each, n) => [n, `${n + 1}. ${label(each)}`]);
    const fault = node.children.find((child) => child.fault)?.fault;
    const comment = h("p.comment", { hidden: !node.comment }, node.comment);
    const open = (id) => host.select(files.find((each) => each.id === id));
    put(
      this.element,
      files.length > 1 &&
        h(
          "div.row.files",
          {},
          menu("Open games", files.map(named), file.id, open),
          button("Close", () => this.#close(file)),
        ),
      games.length > 1 && menu("In this file", games, number, (n) => host.select(file, n)),
      games.length < 2 && gameTree.facts.title && h("h3", {}, gameTree.facts.title),
      skipped.length > 0 && h("p.faint.aside", {}, `Left out: ${skipped.join("; ")}.`),
      comment,
      fault && h("p.bad.aside", {}, `The file goes on with a move that cannot be shown. ${fault}.`),
      h(
        "div.row.small",
        {},
        button("Comment", () => this.#edit(node, comment)),
        this.#actions(gameTree, node),
      ),
    );
  }

  #actions(gameTree, node) {
    const [host, branch, main] = [this.#host, branchOf(node), gameTree.path()];
    const back = () => host.go(gameTree.path(node).findLast((each) => main.includes(each)));
    const promote = () => {
      const siblings = branch.parent.children;
      siblings.unshift(...siblings.splice(siblings.indexOf(branch), 1));
      host.edited(node);
    };
    const cut = () => {
      if (node.children.length && !confirm(`Delete ${node.name} and all the moves after it?`))
        return;
      node.parent.children.splice(node.parent.children.indexOf(node), 1);
      host.edited(node.parent);
    };
    // A game's result belongs to its own moves, so those stay its main line.
    const fixed = (each) => gameTree.hasResult && main.includes(each);
    return [
      branch && button("Back to the game", back),
      branch && !fixed(branch.parent) && button("Promote", promote),
      node.parent && !fixed(node) && button("Delete move", cut),
    ];
  }

  #edit(node, shown) {
    const box = h("textarea", { "aria-label": "Comment" }, node.comment);
    box.oninput = () => {
      node.comment = box.value.trim();
      this.#host.edited();
    };
    shown.replaceWith(box);
    box.focus();
  }

  #close(file) {
    if (!file.edited || confirm("Close it, and lose what you have added unless it is saved?"))
      this.#host.forget(file);
  }
}
