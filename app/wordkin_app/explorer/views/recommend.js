// What to show next, for a basket, a customer's earlier orders and some filters.
import { lastQuestion, revise } from "../address.js";
import { post } from "../api.js";
import { h } from "../parts/elements.js";
import { choose, wordBox } from "../parts/finding.js";
import { button, checkbox, form, primary } from "../parts/forms.js";
import { card, muted, paragraph, row, split } from "../parts/layout.js";
import { refill, region } from "../parts/regions.js";
import { countColumn, fetchTitlesOf, ranking, removable } from "../parts/words.js";
import { cell, fixed } from "../wording.js";
import { filterForm, filtersOf } from "./filters.js";

const SHOWN = 12;

// The address has an `item` for each of the basket's, a `filter` for each filter, and as JSON each
// `earlier` order.
const listOf = (name) => lastQuestion("recommend")[name] ?? [];
const append = (name, value) => revise("recommend", { [name]: [...listOf(name), value] });
const remover = (name) => (at) => revise("recommend", { [name]: listOf(name).toSpliced(at, 1) });

const takesHistory = (state) => Boolean(state.manifest?.config?.customer_column);

export default function recommend() {
  const box = wordBox({ name: "add" });
  const basket = h("div");
  const earlier = h("div");
  const history = card("The customer's earlier orders", earlier);
  const applied = h("div");
  const filters = filterForm((filter) => append("filter", filter));
  const repeats = checkbox("Allow the basket's own items", (isOn) =>
    revise("recommend", { repeats: isOn ? "yes" : null }),
  );
  const answer = region();
  let state = null;

  async function add(_, tell) {
    function take(key) {
      tell();
      box.input.value = "";
      append("item", key);
    }
    if (box.value()) tell(await choose(state, box.value(), { verb: "Add", take }));
  }

  async function show(now) {
    state = now;
    const asked = {
      items: now.parameters.getAll("item"),
      orders: takesHistory(now)
        ? now.parameters.getAll("earlier").map((order) => JSON.parse(order))
        : [],
      filters: filtersOf(now),
      repeats: Boolean(now.values.repeats),
    };
    box.show(now);
    filters.show(now);
    repeats.input.checked = asked.repeats;
    history.hidden = !takesHistory(now);
    await now.fetchTitles([...asked.items, ...asked.orders.flat()]);
    if (!now.isCurrent) return;
    refill(basket, basketOf(now, asked.items));
    refill(earlier, ordersOf(now, asked.orders));
    refill(applied, [
      removable(
        asked.filters.map(({ text }) => text),
        remover("filter"),
      ),
      !now.catalogue && muted("A catalogue lets you filter by stock or price."),
    ]);
    await answer.show(() => recommendations(now, asked));
  }

  const element = h(
    "div",
    {},
    form({ class: "row" }, add, box.element, primary("Add to basket")),
    split(
      h(
        "div",
        {},
        card("Basket", basket),
        history,
        card("Filters", applied, filters.element, repeats.element),
      ),
      answer.element,
    ),
  );
  return { needsVersion: true, element, show };
}

function basketOf(state, items) {
  if (!items.length) return muted("It is empty. Add the oldest item first.");
  const checkOut = () =>
    revise("recommend", { item: [], earlier: [...listOf("earlier"), JSON.stringify(items)] });
  return [
    removable(
      items.map((key) => state.title(key)),
      remover("item"),
    ),
    row(
      takesHistory(state) && button("Make it an earlier order", checkOut),
      button("Empty it", () => revise("recommend", { item: [] })),
    ),
  ];
}

function ordersOf(state, orders) {
  if (!orders.length)
    return muted("None, as for a new visitor. Fill the basket, and make it an earlier order.");
  return removable(
    orders.map((order) => order.map((key) => state.title(key)).join(", ")),
    remover("earlier"),
  );
}

async function recommendations(state, { items, orders, filters, repeats }) {
  const inForce = filters.filter(({ applies }) => applies);
  const fields = [...new Set(inForce.map(({ name }) => name))].filter(
    (name) => name !== state.titleColumn,
  );
  const answer = await post("recommend", {
    items,
    history: orders.length ? orders : undefined,
    where: inForce.length ? { $and: inForce.map(({ condition }) => condition) } : undefined,
    k: SHOWN,
    repeats,
    fields,
    model: state.model,
  });
  const { results, fallback, unknown, notes = [] } = answer;
  await fetchTitlesOf(state, results);
  const passedOver = unknown.map(({ word }) => `“${state.title(word)}”`).join(", ");
  const more = {
    ...countColumn(state, results),
    ...Object.fromEntries(fields.map((name) => [name, (hit) => cell(hit.fields[name])])),
    Basket: ({ word }) => button("Add", () => append("item", word), `Add ${state.title(word)}`),
  };
  return card(
    fallback ? "Popular" : items.length ? "Recommended next" : "For this customer",
    muted(
      `From ${answer.model}.`,
      passedOver && ` It doesn't know ${passedOver}.`,
      " A score only ranks the items of one list.",
    ),
    notes.map(({ message }) => paragraph(message, "error")),
    ranking(state, results, {
      heading: "Score",
      format: (score) => fixed(score, fallback ? 4 : 2),
      full: null,
      more,
    }),
  );
}
