// Talking to the server, and what the page keeps through a reload.

const POLL = 5000; // milliseconds

const alert = document.querySelector("#alert");
export const calm = () => (alert.hidden = true);
alert.onclick = calm;

export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
export const recall = (key) => JSON.parse(sessionStorage.getItem(key));

/** The token comes after # in the address, where no server's log sees it. All tabs share it. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return false;
  localStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
  return true;
}

async function call(route, query, options) {
  const token = localStorage.getItem("token") ?? "";
  const headers = { Authorization: `Bearer ${token}`, ...options.headers };
  const address = `api/v1/${route}?${new URLSearchParams(query)}`;
  const response = await fetch(address, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("cannot reach the server: is azero ui running?");
  });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const reply = isJson ? await response.json() : { error: response.statusText };
  options.signal?.throwIfAborted();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

export const get = (route, query = {}, signal) => call(route, query, { signal });

export function post(route, content, signal) {
  const headers = { "Content-Type": "application/json" };
  return call(route, {}, { method: "POST", headers, body: JSON.stringify(content), signal });
}

export const upload = (route, query, body) => call(route, query, { method: "POST", body });

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function warn(error) {
  if (error.name === "AbortError") return;
  alert.textContent = sentence(error.message);
  alert.hidden = false;
}

/** Runs one task at a time. A new one aborts the last, so that no late reply is ever shown. */
export class Latest {
  #controller = new AbortController();

  abort() {
    this.#controller.abort();
  }

  async run(task, failed = () => {}) {
    this.abort();
    const { signal } = (this.#controller = new AbortController());
    calm();
    try {
      await task(signal);
    } catch (error) {
      if (signal.aborted) return;
      warn(error);
      failed();
    }
  }
}

export function pause(milliseconds, signal) {
  return new Promise((resolve, reject) =>
    setTimeout(() => (signal.aborted ? reject(signal.reason) : resolve()), milliseconds),
  );
}

/** Refreshes for as long as the signal allows, while the tab is in view. */
export async function poll(refresh, signal) {
  await refresh().then(calm, warn);
  for (;;) {
    await pause(POLL, signal);
    if (!document.hidden) await refresh().then(calm, warn);
  }
}

/** Saves games in their own format: under the name of their `source`, if it is of that kind. */
export async function download(route, games, source = "") {
  const { name: usual, text } = await post(route, games);
  const name = source.toLowerCase().endsWith(usual.slice(usual.indexOf("."))) ? source : usual;
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
