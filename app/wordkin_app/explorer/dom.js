// The parts that views are made of.
import { ask, fill, h } from "./elements.js";
import { address } from "./state.js";

export { fill, h };
export const whole = (number) => number?.toLocaleString("en") ?? "–";
export const fixed = (number, digits = 3) => number?.toFixed(digits) ?? "–";
export const percent = (share) => `${fixed(100 * share, 1)}%`;
export const muted = (...text) => h("p", { class: "muted" }, text);
export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const link = (view, values, ...text) => h("a", { href: address(view, values) }, text);
export const chips = (items) => h("ul", { class: "chips" }, items.map((item) => h("li", {}, item)));
export const primary = (text) => h("button", { class: "primary" }, text);

export function field(label, control, hint) {
  return h("label", { class: control.type === "search" ? "grow" : null }, label, control, hint && h("small", {}, hint));
}

export function select(name, options, chosen, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { name, ...attributes }, pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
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

/** A table that may be wider than the screen, and scrolls by itself. */
export const wideTable = (name, headings, rows) => h("div", { class: "wide", tabindex: 0, role: "group", "aria-label": name }, table(headings, rows, Infinity));

export function failure(error, suggest = (word) => word) {
  const unknown = error.document?.unknown ?? [];
  const explain = ({ word, reason, suggestions }) => [
    h("p", { class: "error" }, `“${word}” is ${reason === "stop_word" ? "a stop word of" : "not in"} ${error.document.model}.`),
    suggestions.length > 0 && [muted("Did you mean:"), chips(suggestions.map((other) => suggest(other, word)))],
  ];
  return h("div", { role: "alert" }, unknown.length ? unknown.map(explain) : h("p", { class: "error" }, error.message));
}

/** Shows that it is loading, and then what `make` gives, or its error. */
export function later(make, suggest, waiting = "Loading…") {
  const place = h("div", { "aria-busy": "true" }, h("p", { class: "muted", role: "status" }, waiting));
  make()
    .then((content) => fill(place, content), (error) => fill(place, failure(error, suggest)))
    .finally(() => {
      place.removeAttribute("aria-busy");
      place.dispatchEvent(new Event("filled", { bubbles: true }));
    });
  return place;
}

function unfold(control) {
  const folded = control.closest("details");
  if (folded) folded.open = true;
}

/** A form that gives its values to `action`. Its news and its errors are shown under it, and brought into view. */
export function form(attributes, action, ...children) {
  const outcome = h("div", { "aria-live": "polite" });
  const tell = (...news) => fill(outcome, news).firstChild && requestAnimationFrame(() => outcome.scrollIntoView({ block: "nearest" }));
  let isBusy = false; // and not `disabled`, which would take the focus away

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    const element = event.target;
    element.ariaBusy = isBusy = true;
    try {
      tell();
      await action(Object.fromEntries(new FormData(element, event.submitter)), tell);
    } catch (error) {
      const blamed = element.elements.namedItem(error.document?.option ?? "");
      if (blamed) unfold(blamed);
      tell(failure(error));
    }
    isBusy = false;
    element.removeAttribute("aria-busy");
  }

  const element = h("form", { ...attributes, onsubmit }, children);
  element.addEventListener("invalid", (event) => unfold(event.target), true);
  return h("div", {}, element, outcome);
}

/** A button that asks before it deletes. */
export function deleter(text, what, warning, remove) {
  const confirmed = async () => (await ask(`Delete ${what}?`, "Delete", h("p", {}, warning))) && remove();
  return form({}, confirmed, h("button", { "aria-label": `Delete ${what}` }, text));
}
