// The view and its choices, kept in the address as #view?key=value, so that a reload shows the same.

import { recall, remember } from "./api.js";

/** The view's name and its query. A bare name goes back to where that view was left. */
export function readAddress(views, fallback) {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/s);
  const name = views.includes(asked) ? asked : fallback;
  return [name, new URLSearchParams(query || (recall(`#${name}`) ?? ""))];
}

/** An array gives its key several times, and null leaves it out. */
export function writeAddress(view, choices) {
  const pairs = Object.entries(choices).flatMap(([key, value]) =>
    [value ?? []].flat().map((each) => [key, each]),
  );
  const query = `${new URLSearchParams(pairs)}`;
  remember(`#${view}`, query);
  const current = location.hash.split("?")[0];
  if (["", `#${view}`].includes(current)) history.replaceState(null, "", `#${view}?${query}`);
}

export const isTrue = (text) => text === "true";

/** The values that the query has. `kinds` gives the function that reads each key's text. */
export function valuesIn(query, kinds) {
  const present = Object.entries(kinds).filter(([key]) => query.has(key));
  const values = present.map(([key, read]) => [key, read(query.get(key))]);
  return Object.fromEntries(values.filter(([, value]) => !Number.isNaN(value)));
}
