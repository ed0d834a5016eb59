// Filters on a catalogue. In the address, each is the JSON of [field, test, value].
import { get } from "../api.js";
import { combobox } from "../parts/combobox.js";
import { h } from "../parts/elements.js";
import { field, form, mistake, select, setChoices } from "../parts/forms.js";
import { counted } from "../wording.js";

const TESTS = {
  $eq: "is",
  $ne: "is not",
  $lt: "is under",
  $lte: "is at most",
  $gt: "is over",
  $gte: "is at least",
};
const FOR_ANY_KIND = ["$eq", "$ne"];

const kindsOf = (state) => state.catalogue?.fields ?? {};

/** One that was made for another model's catalogue stays in the address, and is not applied. */
export function filtersOf(state) {
  return state.parameters.getAll("filter").map((text) => {
    const [name, test, value] = JSON.parse(text);
    const applies = Boolean(kindsOf(state)[name]);
    const remark = applies ? "" : ` (${state.name} has no such field)`;
    return {
      name,
      applies,
      condition: { [name]: { [test]: value } },
      text: `${name} ${TESTS[test]} ${value}${remark}`,
    };
  });
}

export function filterForm(onAdd) {
  const name = select({ name: "field", onchange: fit }, []);
  const test = select({ name: "test" }, []);
  const values = {
    text: combobox({ label: "Value", name: "text", complete: valuesLike, opensEmpty: true }),
    number: labelled(h("input", { name: "number", type: "number", step: "any" })),
    boolean: labelled(select({ name: "boolean" }, ["true", "false"])),
  };
  let state = null;

  function labelled(input) {
    return { input, element: field("Value", input) };
  }

  function kind() {
    const found = kindsOf(state)[name.value] ?? "";
    return Object.keys(values).find((plain) => found.includes(plain)) ?? "text";
  }

  async function valuesLike(text) {
    const found = await get(
      "items/values",
      { field: name.value, q: text, model: state.model },
      { quiet: true },
    );
    return found.values.map(({ value, items }) => ({
      text: value,
      detail: counted(items, "item"),
    }));
  }

  function fit() {
    const tests = kind() === "number" ? Object.keys(TESTS) : FOR_ANY_KIND;
    setChoices(
      test,
      tests.map((value) => ({ value, text: TESTS[value] })),
      test.value,
    );
    for (const [plain, { element }] of Object.entries(values)) element.hidden = plain !== kind();
  }

  function submit() {
    const { input } = values[kind()];
    if (!input.value) throw mistake(input.name, "Give a value.");
    const value = {
      text: input.value,
      number: Number(input.value),
      boolean: input.value === "true",
    }[kind()];
    if (kind() !== "boolean") input.value = "";
    onAdd(JSON.stringify([name.value, test.value, value]));
  }

  function show(now) {
    state = now;
    const names = Object.keys(kindsOf(state)).filter((one) => kindsOf(state)[one]);
    setChoices(name, names, name.value || names.find((one) => one !== state.titleColumn));
    element.hidden = !names.length;
    fit();
  }

  const controls = [
    field("Field", name),
    field("Test", test),
    Object.values(values).map((value) => value.element),
  ];
  const element = form({ class: "row" }, submit, controls, h("button", {}, "Add filter"));
  return { element, show };
}
