// Requests to the public API.
import { askForKey, authorization, storedKey, wantsKey } from "./key.js";

const ADVICE = {
  promote: "A version can be made live under Versions.",
  load_catalogue: "Upload one under Catalogue.",
};

/** The server's refusal. `option` names the field that would mend it. */
export class Problem extends Error {
  constructor(document) {
    const advice = ADVICE[document.advice?.action];
    super([document.message ?? document.detail, advice].filter(Boolean).join(" "));
    this.document = document;
    this.status = document.status;
    this.option = document.option;
  }
}

export class Unreachable extends Error {
  constructor() {
    super("The server can't be reached.");
  }
}

/** Whether the same request may well work in a moment. */
export const isPassing = (error) =>
  error instanceof Unreachable || [429, 502, 503, 504].includes(error.status);

export const segment = encodeURIComponent;

/** A list becomes a repeated parameter. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, one]),
  );
  const given = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

function cutOff() {
  throw new Unreachable();
}

/** A `quiet` request is one that the user didn't ask for, so it never asks for a key. */
export async function request(method, path, body, { quiet = false } = {}) {
  const key = storedKey();
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(path, { method, headers: authorization(key), body: sent }).catch(
    cutOff,
  );
  const { ok, status } = response;
  if (ok) return response;
  if (wantsKey(status) && !quiet && (key !== storedKey() || (await askForKey(status)))) {
    return request(method, path, body);
  }
  const unexplained = { status, message: `The server answered ${status}.` };
  throw new Problem(await response.json().catch(() => unexplained));
}

export async function send(method, path, body, options) {
  const response = await request(method, path, body, options);
  return response.status === 204 ? null : response.json().catch(cutOff);
}

export const get = (path, values = {}, options = {}) =>
  send("GET", path + query(values), undefined, options);
export const post = (path, body) => send("POST", path, body);

let description = null;

/** The API's own description, which the forms take their options from. */
export async function openApi() {
  description ??= await get("openapi.json");
  return description;
}

const KNOWN_ANALOGIES = [
  ["man", "king", "woman"],
  ["read", "reader", "write"],
];

/** Three words of a model that make an analogy: a known one if it has those. */
export async function exampleWords(model) {
  for (const words of KNOWN_ANALOGIES) {
    const found = await post("vectors", { words, model });
    const isCommon = (count, at) => found.vectors[at] && (count === null || count >= 50);
    if (found.counts.every(isCommon)) return found.words;
  }
  const { words } = await get("words", { limit: 200, model });
  const a = words.at(-1).word;
  const c = words[words.length >> 1].word;
  const { results } = await post("neighbors", { words: [a], k: 1, deny: [c], model });
  return [a, results[0][0]?.word ?? a, c];
}
