// Building elements. A string always becomes text, and nothing on the page is parsed as HTML.

/** An HTML element. `name` is a tag with classes, such as "div.card.stack". */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

/** Likewise for SVG. */
export function s(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

function fill(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key.slice("on".length), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  return put(element, children);
}

/**
 * Replaces the children. Arrays are flattened, and false, null and "" are left out. If a control
 * had the focus, the new one of the same name gets it.
 */
export function put(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused && focused !== document.activeElement) {
    const nameOf = (control) => control.getAttribute("aria-label") ?? control.textContent;
    const controls = [...element.querySelectorAll(focused.localName)];
    controls.find((each) => nameOf(each) === nameOf(focused))?.focus({ preventScroll: true });
  }
  return element;
}

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const swatch = (colour) => h("span.swatch", { style: { background: colour } });

/** A labelled menu. An option is [value, label, group?]. */
export function menu(label, options, value, choose, attributes = {}) {
  const select = h("select", { "aria-label": label, ...attributes });
  const groups = new Map([[undefined, select]]);
  for (const [own, text, group] of options) {
    if (!groups.has(group)) groups.set(group, select.appendChild(h("optgroup", { label: group })));
    groups.get(group).append(h("option", { value: own, selected: own === value }, text));
  }
  select.onchange = () => choose(options.find(([own]) => `${own}` === select.value)[0]);
  return h("label.field", {}, h("span", {}, label), select);
}

/** A row of buttons, of which one is pressed. An option is [value, label]. */
export function segments(options, value, choose) {
  const buttons = options.map(([own, text]) =>
    button(text, () => {
      press(own);
      choose(own);
    }),
  );
  const press = (chosen) =>
    buttons.forEach((each, n) => each.setAttribute("aria-pressed", options[n][0] === chosen));
  press(value);
  return h("div.segments", { role: "group" }, buttons);
}

export function toggle(label, checked, choose) {
  const onchange = (event) => choose(event.target.checked);
  const box = h("input", { type: "checkbox", checked, onchange, "aria-label": label });
  return h("label.toggle", {}, box, label);
}

/** A table. A column is [its cells' classes, its title, the cell of a row]. */
export function table(name, columns, rows, attributesOf = () => ({})) {
  const titles = columns.map(([style, title]) => h(`th${style}`, {}, title));
  const cells = (row) =>
    columns.map(([style, title, cell]) => h(`td${style}`, { "data-title": title }, cell(row)));
  const body = rows.map((row) => h("tr", attributesOf(row), cells(row)));
  return h(name, {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, body));
}

export const whole = (number) => Math.round(number).toLocaleString("en");

export const percent = (share) => `${Math.round(100 * share)}%`;

/** A score of any size. */
export const points = (score) => (Math.abs(score) < 100 ? `${+score.toPrecision(3)}` : whole(score));

export const counted = (number, thing) => `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;

/** Such as 45s, 3m 20s, 2h or 1d 6h. */
export function duration(seconds) {
  const total = Math.round(seconds);
  const parts = [
    [Math.floor(total / 86400), "d"],
    [Math.floor(total / 3600) % 24, "h"],
    [Math.floor(total / 60) % 60, "m"],
    [total % 60, "s"],
  ];
  const first = parts.findIndex(([count]) => count);
  const shown = parts.slice(first, first + 2).filter(([count]) => count);
  return shown.map((part) => part.join("")).join(" ") || "0s";
}
