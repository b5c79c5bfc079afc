// The files that Analyse has open. The browser keeps them, so that no variation is ever lost.

import { warn } from "./api.js";
import { GameTree } from "./game_tree.js";

const UNTOUCHED = 10; // files that are kept though nothing has been added to them

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const isBlank = ({ gameTrees: [{ root }], edited }) =>
  !edited && !root.children.length && !root.start;

// In the browser's store, a file's game trees are flat, and their key is `studies`.
const toStored = ({ gameTrees, ...file }) => ({
  ...file,
  studies: gameTrees.map((gameTree) => gameTree.flat()),
});
const fromStored = ({ studies, ...file }) => ({
  ...file,
  gameTrees: studies.map((flat) => new GameTree(flat)),
});

/**
 * A file is {id, name, gameTrees, skipped, edited, number, node}: the last two say where it was
 * left.
 */
export class Library {
  #database;
  /** The newest first. */
  files = [];

  async load() {
    const opening = indexedDB.open("azero");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "id" });
    this.#database = await done(opening);
    const stored = await done(this.#store().getAll());
    this.files = stored.reverse().map(fromStored);
  }

  add(gameTrees, { name = "", skipped = [], node = 0 } = {}) {
    const untouched = this.files.filter(({ edited }) => !edited);
    untouched.forEach((file, n) => (n >= UNTOUCHED || isBlank(file)) && this.remove(file));
    const id = Math.max(Date.now(), (this.files[0]?.id ?? 0) + 1);
    const file = { id, name, gameTrees, skipped, edited: false, number: 0, node };
    this.files.unshift(file);
    this.keep(file);
    return file;
  }

  keep(file) {
    if (!this.#database) return;
    const store = this.#store();
    store.put(toStored(file));
    store.transaction.onabort = () => warn(new Error("the browser cannot keep this game: save it"));
    store.transaction.commit();
  }

  remove(file) {
    this.files = this.files.filter((each) => each !== file);
    if (this.#database) this.#store().delete(file.id);
  }

  #store() {
    return this.#database.transaction("files", "readwrite").objectStore("files");
  }
}
