// The top of every view: the model that the page is in, and the tabs.
import { address, go, lastQuestion, redraw, revise, route } from "./address.js";
import { askForKey } from "./key.js";
import { fill, h } from "./parts/elements.js";
import { setChoices } from "./parts/forms.js";
import { capital } from "./wording.js";

const TABS = [
  "explore",
  "arithmetic",
  "recommend",
  "map",
  "catalogue",
  "train",
  "versions",
  "compare",
];

const picker = h("select", { name: "model", onchange: changeModel });
const pickerField = h("label", { hidden: true }, "Model", picker);
const newModel = h("a", { class: "button", href: "#/new" }, "New model");
const tabs = new Map(TABS.map((view) => [view, h("a", { href: `#/${view}` }, capital(view))]));
const keyButton = h("button", { onclick: async () => (await askForKey()) && redraw() }, "Key");

fill(document.querySelector("header .place"), pickerField, newModel);
fill(
  document.querySelector("header nav"),
  [...tabs.values()],
  h("a", { href: "docs" }, "API"),
  keyButton,
);

function changeModel() {
  const { view } = route();
  if (tabs.has(view)) revise(view, { model: picker.value });
  else go(view === "job" ? "train" : "explore", { model: picker.value });
}

/** Each tab leads back to its view's last question. */
export function showTabs(current) {
  for (const [view, tab] of [...tabs, ["new", newModel]]) {
    tab.href = address(view, lastQuestion(view));
    if (view === (current === "job" ? "train" : current)) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

export function showPicker(state) {
  const choices = state.models.flatMap(choicesOf);
  if (state.model && !choices.some(({ value }) => value === state.model)) {
    choices.unshift({ value: state.model, text: state.model }); // it may be in training
  }
  setChoices(picker, choices, state.model);
  pickerField.hidden = !choices.length;
}

/** Everything that can be asked of one model: its name, its aliases and its versions. */
export function choicesOf({ name, aliases: { live, ...others }, versions, total }) {
  const choice = (value, remark) => ({
    value,
    text: remark ? `${value} (${remark})` : value,
    group: name,
  });
  const sound = versions.filter(({ manifest }) => manifest);
  return [
    choice(name, live ? `version ${live}` : total ? "none live" : "no version yet"),
    ...Object.entries(others).map(([alias, number]) =>
      choice(`${name}@${alias}`, `version ${number}`),
    ),
    ...sound.map(({ model }) => choice(model)).reverse(),
  ];
}
