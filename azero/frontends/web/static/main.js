// Starts the page, and shows the view that its address names.

import { readAddress } from "./address.js";
import { Analyse } from "./analyse.js";
import { get, takeToken, warn } from "./api.js";
import { put } from "./dom.js";
import { Play } from "./play.js";
import { Watch } from "./watch.js";

async function start() {
  takeToken();
  addEventListener("hashchange", () => takeToken() && location.reload());
  const { games, runs } = await get("games");
  const analyse = (record) => {
    views.analyse.open(record);
    location.hash = "analyse";
  };
  const views = {
    play: new Play(games, analyse),
    analyse: new Analyse(games),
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
