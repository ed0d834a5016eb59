// The address names the view, the question and the model, so every answer can be linked to.
import { query } from "./api.js";
import { root } from "./key.js";

const MEMORY = `questions of ${root}`;

export const nameOf = (ref) => ref.split("@")[0];
export const numberOf = (ref) => Number(ref.split("@")[1]);

/** The view's name, and its parameters. */
export function route(hash = location.hash) {
  const [, view, search] = hash.match(/^#\/(\w*)\??(.*)$/s) ?? [];
  return { view: view || "explore", parameters: new URLSearchParams(search) };
}

/** An address without its question. */
export function placeOf(hash) {
  const { view, parameters } = route(hash);
  return `${view} ${parameters.get("model")}`;
}

const recalled = () => JSON.parse(sessionStorage.getItem(MEMORY)) ?? { questions: {} };

export const lastModel = () => recalled().model;

/** What a view was last asked, as a list of values for each parameter. */
export const lastQuestion = (view) => recalled().questions[view] ?? {};

/**
 * Keeps the address's question for the next visit to its view, and writes the model into the
 * address.
 */
export function remember(model) {
  const { view, parameters } = route();
  parameters.delete("model");
  const question = Object.fromEntries(
    [...parameters.keys()].map((name) => [name, parameters.getAll(name)]),
  );
  const questions = { ...recalled().questions, [view]: question };
  sessionStorage.setItem(MEMORY, JSON.stringify({ model, questions }));
  history.replaceState(null, "", address(view, question));
}

/** It stays in the model in use, unless `values` names another. */
export function address(view, values = {}) {
  return `#/${view}${query({ ...values, model: values.model ?? lastModel() })}`;
}

export const redraw = () => dispatchEvent(new Event("hashchange"));

export function go(view, values) {
  const wanted = address(view, values);
  if (location.hash === wanted) redraw();
  else location.hash = wanted;
}

/** Goes to a view's last question, with some changes. */
export const revise = (view, changes) => go(view, { ...lastQuestion(view), ...changes });
