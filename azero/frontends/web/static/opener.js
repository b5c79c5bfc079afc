// The dialog that opens a game's file, or pasted text.

import { sentence, upload, warn } from "./api.js";
import { button, h } from "./dom.js";

export class Opener {
  #game;
  #opened;
  #text = h("textarea", {
    "aria-label": "Text to open",
    placeholder: "A game record, or a set-up position",
    spellcheck: "false",
  });
  #fault = h("p.bad", { role: "alert" });
  #file = h("input", {
    type: "file",
    hidden: true,
    onchange: () => this.read(this.#file.files[0]),
  });

  /** `game()` is the one to try first, and `opened` takes the server's reply and the file's name. */
  constructor(game, opened) {
    [this.#game, this.#opened] = [game, opened];
    const buttons = [
      button("Cancel", () => this.element.close()),
      button("Open the text", () => this.read(new Blob([this.#text.value])), { class: "primary" }),
    ];
    const body = [
      h("h2", {}, "Open a game or a position"),
      h("p.faint", {}, "Paste it here, choose a file, or drop one on the board."),
      this.#text,
      this.#fault,
      h(
        "div.row.spread",
        {},
        button("Choose a file", () => this.#file.click()),
        h("div.row", {}, buttons),
      ),
    ];
    this.element = h("dialog.card", {}, h("div.stack", {}, body), this.#file);
  }

  show() {
    this.#fault.textContent = "";
    this.element.showModal();
  }

  async read(file) {
    if (!file) return;
    try {
      const reply = await upload("open", { game: this.#game(), name: file.name ?? "" }, file);
      this.element.close();
      this.#text.value = "";
      this.#opened(reply, file.name);
    } catch (error) {
      if (this.element.open) this.#fault.textContent = sentence(error.message);
      else warn(error);
    }
    this.#file.value = "";
  }
}
