// The plain parts that views are made of.
import { address } from "../address.js";
import { h } from "./elements.js";

export const paragraph = (text, tone) => h("p", { class: tone }, text);
export const muted = (...text) => paragraph(text, "muted");
export const card = (title, ...children) =>
  h("section", { class: "card" }, h("h2", {}, title), children);
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const link = (view, values, ...text) => h("a", { href: address(view, values) }, text);
export const linkButton = (view, values, text) =>
  h("a", { class: "button", href: address(view, values) }, text);
export const row = (...children) => h("div", { class: "row spaced" }, children);
export const split = (...children) => h("div", { class: "split" }, children);
export const columns = (...children) => h("div", { class: "columns" }, children);
export const folded = (summary, ...children) =>
  h("details", {}, h("summary", {}, summary), children);

const listOf = (kind, items) =>
  items.length > 0 &&
  h(
    "ul",
    { class: kind },
    items.map((item) => h("li", {}, item)),
  );
export const list = (items) => listOf("list", items);
export const chips = (items) => listOf("chips", items);

/**
 * Columns from `numbersFrom` on are aligned as numbers. It scrolls by itself where it is wider than
 * the screen.
 */
export function table(name, headings, rows, { numbersFrom = 1, clipped = false } = {}) {
  const cells = (tag, contents) =>
    h(
      "tr",
      {},
      contents.map((content, at) =>
        h(tag, { class: at >= numbersFrom ? "number" : null }, content),
      ),
    );
  const head = h("thead", {}, cells("th", headings));
  const body = h(
    "tbody",
    {},
    rows.map((contents) => cells("td", contents)),
  );
  const frame = {
    class: clipped ? "wide clipped" : "wide",
    tabindex: 0,
    role: "group",
    "aria-label": name,
  };
  return h("div", frame, h("table", {}, head, body));
}

/** Rows of a file, with each cell on one line. */
export const sheet = (name, headings, rows) =>
  table(name, headings, rows, { numbersFrom: Infinity, clipped: true });
