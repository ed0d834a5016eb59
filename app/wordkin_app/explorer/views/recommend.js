// The basket and the filters are in the address, so an answer can be linked to.
import { Problem, post } from "../api.js";
import { card, chips, field, fixed, form, h, later, muted, primary, select } from "../dom.js";
import { modelPicker } from "../models.js";
import { go } from "../state.js";
import { findByTitle, ranking, wordBox, wordLink } from "../words.js";

const SHOWN = 12;
const TESTS = { $eq: "is", $ne: "is not", $lt: "is under", $lte: "is at most", $gt: "is over", $gte: "is at least" };

export default async function recommend(state) {
  const { model, parameters } = state;
  const asked = { item: parameters.getAll("item"), filter: parameters.getAll("filter"), repeats: state.values.repeats, model };
  const change = (changes) => go("recommend", { ...asked, ...changes });
  const adder = (key) => h("button", { type: "button", "aria-label": `Add ${state.title(key)}`, onclick: () => change({ item: [...asked.item, key] }) }, "Add");
  const removable = (name, texts) =>
    chips(texts.map((text, at) => [text, h("button", { "aria-label": `Remove ${text}`, onclick: () => change({ [name]: asked[name].toSpliced(at, 1) }) }, "×")]));
  const [catalogue, filters] = [await state.catalogue(), asked.filter.map((text) => JSON.parse(text))];
  await state.fetchTitles(asked.item);

  async function add({ add: typed }, tell) {
    const found = await post("vectors", { words: [typed.trim()], model });
    if (found.words[0]) return change({ item: [...asked.item, found.words[0]] });
    const titled = await findByTitle(state, typed, 10);
    if (!titled.length) throw new Problem(found);
    return tell(h("ul", { class: "list" }, titled.map((key) => h("li", {}, adder(key), " ", wordLink(state, key)))));
  }

  const repeats = h("input", { type: "checkbox", name: "repeats", checked: Boolean(asked.repeats), onchange: ({ target }) => change({ repeats: target.checked ? "yes" : null }) });
  return [
    form({ class: "row" }, add, wordBox(state, catalogue ? "Item or title" : "Item", "add"), modelPicker(state), primary("Add to basket")),
    h(
      "div",
      { class: "split" },
      h(
        "div",
        {},
        card("Basket", asked.item.length ? removable("item", asked.item.map((key) => state.title(key))) : muted("It is empty. Add the oldest item first.")),
        card(
          "Filters",
          removable("filter", filters.map(([name, test, value]) => `${name} ${TESTS[test]} ${value}`)),
          catalogue ? filterForm(catalogue.fields, (filter) => change({ filter: [...asked.filter, JSON.stringify(filter)] })) : muted("A catalogue lets you filter by stock or price."),
          h("label", { class: "check" }, repeats, "Allow the basket's own items"),
        ),
      ),
      card(asked.item.length ? "Recommended next" : "Popular", later(() => answers(state, asked, filters, adder))),
    ),
  ];
}

function filterForm(kinds, onAdd) {
  const names = Object.keys(kinds).filter((name) => kinds[name]);
  const [test, value] = [h("div"), h("div")];
  const fit = (kind) => {
    const isNumber = kind?.includes("number");
    test.replaceChildren(field("Test", select("test", Object.entries(TESTS).slice(0, isNumber ? undefined : 2))));
    value.replaceChildren(field("Value", kind === "boolean" ? select("value", ["true", "false"]) : h("input", { name: "value", type: isNumber ? "number" : "text", step: isNumber && "any", required: true })));
  };
  fit(kinds[names[0]]);
  const submit = (given) => onAdd([given.field, given.test, kinds[given.field].includes("text") ? given.value : kinds[given.field] === "boolean" ? given.value === "true" : Number(given.value)]);
  const picker = field("Field", select("field", names, null, { onchange: ({ target }) => fit(kinds[target.value]) }));
  return names.length > 0 && form({ class: "row" }, submit, picker, test, value, h("button", {}, "Add filter"));
}

async function answers(state, { item: items, repeats, model }, filters, adder) {
  const where = filters.length ? { $and: filters.map(([name, test, value]) => ({ [name]: { [test]: value } })) } : undefined;
  const fields = [...new Set(filters.map(([name]) => name))];
  // No model has the empty key, so an empty basket gets the popular items.
  const answer = await post("recommend", { items: items.length ? items : [""], k: SHOWN, repeats: Boolean(repeats), where, fields, model });
  const { results } = answer;
  await state.fetchTitles(results.map((hit) => hit.word));
  const shown = Object.fromEntries(fields.map((name) => [name, (hit) => String(hit.fields[name] ?? "–")]));
  const passedOver = items.length > 0 && answer.unknown.map(({ word }) => `“${word}”`).join(", ");
  return [
    muted(`From ${answer.model}.`, passedOver && ` It doesn't know ${passedOver}.`, items.length > 0 && answer.fallback && " These are the popular items."),
    ranking(state, results, { heading: "Score", format: (score) => fixed(score, answer.fallback ? 4 : 2), full: Math.abs(results[0]?.score) || 1, more: { ...shown, Basket: (hit) => adder(hit.word) } }),
  ];
}
