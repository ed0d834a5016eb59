// The public API, and the key that it may ask for. The explorer and the API page share that key.
import { ask, h } from "./elements.js";

const ADVICE = { promote: "A version can be made live under Versions.", load_catalogue: "Upload one under Catalogue." };

export class Problem extends Error {
  constructor(document) {
    super([document.message ?? document.detail, ADVICE[document.advice?.action]].filter(Boolean).join(" "));
    this.document = document;
  }
}

/** Where this server is. A proxy may put it under a path, beside others that must not get its key. */
export const root = new URL(".", location.href).href.slice(0, -1);
const keyName = `key of ${root}`;

export const storedKey = () => sessionStorage.getItem(keyName);
export const storeKey = (key) => sessionStorage.setItem(keyName, key.trim());
export const forgetKey = () => sessionStorage.removeItem(keyName);

let asking = null;

/** Whether a key was given. Requests that are refused together share one dialog. */
export function askForKey(status) {
  const refusal = status === 403 ? "That key is read-only, and this needs the admin key." : storedKey() && "That key was refused.";
  asking ??= ask(
    "This server needs a key",
    "Use key",
    h("p", {}, "On the server, ", h("code", {}, "wordkin key"), " shows it. It is kept until this tab closes."),
    refusal && h("p", { class: "error", role: "alert" }, refusal),
    h("label", {}, "Key", h("input", { name: "key", type: "password", autocomplete: "off", required: true, pattern: "[ -~]+" })),
  ).then((given) => {
    if (given) storeKey(given.key);
    asking = null;
    return Boolean(given);
  });
  return asking;
}

/** A list becomes a repeated parameter. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const given = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export async function request(method, path, body) {
  const key = storedKey();
  const response = await fetch(path, {
    method,
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server can't be reached.");
  });
  if (response.ok) return response;
  const needsKey = response.status === 401 || (response.status === 403 && key);
  if (needsKey && (key !== storedKey() || (await askForKey(response.status)))) return request(method, path, body);
  throw new Problem(await response.json().catch(() => ({ detail: `The server answered ${response.status}.` })));
}

export async function send(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path, values = {}) => send("GET", path + query(values));
export const post = (path, body) => send("POST", path, body);
export const segment = encodeURIComponent;

/** Three words of a model that make an analogy: the famous one if it has those. */
export async function exampleWords(model) {
  const famous = await post("vectors", { words: ["man", "king", "woman"], model });
  if (famous.counts.every((count, at) => famous.vectors[at] && (count === null || count >= 50))) return famous.words;
  const { words } = await get("words", { limit: 200, model });
  const [a, c] = [words.at(-1).word, words[words.length >> 1].word];
  const { results } = await post("neighbors", { words: [a], k: 1, deny: [c], model });
  return [a, results[0][0]?.word ?? a, c];
}
