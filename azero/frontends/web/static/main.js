// Starts the page, and shows the view that its address names.

import { readAddress } from "./address.js";
import { Analyse } from "./analyse.js";
import { get, takeToken, warn } from "./api.js";
import { put } from "./dom.js";
import { Library } from "./library.js";
import { entryOf, firstBoard } from "./menus.js";
import { Play } from "./play.js";
import { Watch } from "./watch.js";

async function start() {
  takeToken();
  addEventListener("hashchange", () => takeToken() && location.reload());
  const library = new Library();
  const [{ games, runs, newest }] = await Promise.all([get("games"), library.load().catch(warn)]);
  const first = newest && entryOf(games, newest.game) ? newest : { game: firstBoard(games) };
  const analyse = (record) =>
    views.analyse.open(record).then(() => (location.hash = "analyse"), warn);
  const views = {
    play: new Play(games, first, analyse),
    analyse: new Analyse(games, first, library),
    watch: new Watch(analyse),
  };
  let view;

  function show() {
    const [name, query] = readAddress(Object.keys(views), runs.length ? "watch" : "play");
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    }
    view?.leave();
    view = views[name];
    put(document.querySelector("main"), view.element);
    scrollTo(0, 0);
    view.enter(query);
  }

  addEventListener("hashchange", show);
  show();
}

start().catch(warn);
