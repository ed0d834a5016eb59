// Builds elements. Strings only ever become text nodes, so a word can't become markup.
import { query } from "./api.js";

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const address = (view, values = {}) => `#/${view}${query(values)}`;
export const reload = () => dispatchEvent(new Event("hashchange"));
export const go = (view, values) => (location.hash === address(view, values) ? reload() : (location.hash = address(view, values)));
export const whole = (number) => number?.toLocaleString("en") ?? "–";
export const fixed = (number, digits = 3) => number?.toFixed(digits) ?? "–";
export const muted = (...text) => h("p", { class: "muted" }, text);
export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const wordLink = (word, model) => h("a", { href: address("explore", { word, model }) }, word);
export const chips = (items) => h("ul", { class: "chips" }, items.map((item) => h("li", {}, item)));

export function field(label, control, hint) {
  return h("label", { class: control.type === "search" ? "grow" : null }, label, control, hint && h("small", {}, hint));
}

export function select(name, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { name }, pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/** Columns from `numbersFrom` on are aligned as numbers. */
export function table(headings, rows, numbersFrom = 1) {
  const cell = (tag) => (content, at) => h(tag, { class: at >= numbersFrom ? "number" : null }, content);
  return h(
    "table",
    {},
    h("thead", {}, h("tr", {}, headings.map(cell("th")))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map(cell("td"))))),
  );
}

/** Words with their scores, which also show as bars. `more` maps a heading to a function of the result. */
export function ranking(results, model, { heading = "Cosine", format = fixed, full = 1, more = {} } = {}) {
  if (!results.length) return muted("None.");
  const rows = results.map((hit, at) => [wordLink(hit.word, model), format(hit.score), ...Object.values(more).map((make) => make(hit, at))]);
  const element = table(["Word", heading, ...Object.keys(more)], rows);
  [...element.tBodies[0].rows].forEach(({ cells: [first] }, at) => {
    first.classList.add("bar");
    first.style.setProperty("--share", `${Math.max(0, (100 * results[at].score) / full)}%`);
  });
  return element;
}

export function failure(error, suggest = (word) => word) {
  const unknown = error.document?.unknown ?? [];
  const explain = ({ word, reason, suggestions }) => [
    h("p", { class: "error" }, `“${word}” is ${reason === "stop_word" ? "a stop word of" : "not in"} ${error.document.model}.`),
    suggestions.length > 0 && [muted("Did you mean:"), chips(suggestions.map((other) => suggest(other, word)))],
  ];
  return h("div", { role: "alert" }, unknown.length ? unknown.map(explain) : h("p", { class: "error" }, error.message));
}

/** Shows that it is loading, and then what `make` gives, or its error. */
export function later(make, suggest) {
  const place = h("div", { "aria-busy": "true" }, h("p", { class: "muted", role: "status" }, "Loading…"));
  make()
    .then((content) => fill(place, content), (error) => fill(place, failure(error, suggest)))
    .finally(() => place.removeAttribute("aria-busy"));
  return place;
}

/** A form that gives its values to `action`. Its buttons rest meanwhile, and an error is shown under it. */
export function form(attributes, action, ...children) {
  const outcome = h("div", { "aria-live": "polite" });
  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target, event.submitter));
    const buttons = event.target.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    try {
      fill(outcome);
      await action(values, (...news) => fill(outcome, news));
    } catch (error) {
      fill(outcome, failure(error));
    }
    buttons.forEach((button) => (button.disabled = false));
  }
  return h("div", {}, h("form", { ...attributes, onsubmit }, children), outcome);
}
