// Forms and their controls.
import { confirmed, fill, h } from "./elements.js";
import { failure } from "./regions.js";

export const primary = (text) => h("button", { class: "primary" }, text);
export const fields = (...children) => h("div", { class: "fields" }, children);

/**
 * One that doesn't submit its form. `label` is its name where `text` alone would not tell it from
 * others.
 */
export const button = (text, onclick, label) =>
  h("button", { type: "button", onclick, "aria-label": label }, text);

export function field(label, control, hint) {
  return h(
    "label",
    { class: control.type === "search" ? "grow" : null },
    label,
    control,
    hint && h("small", {}, hint),
  );
}

export function checkbox(label, onchange) {
  const input = h("input", { type: "checkbox", onchange: () => onchange(input.checked) });
  return { input, element: h("label", { class: "check" }, label, input) };
}

/** A choice is a string, or { value, text, group }. */
export function select(attributes, choices, chosen) {
  return setChoices(h("select", attributes), choices, chosen);
}

/** The list is left alone if it is the same, as it may be open. */
export function setChoices(element, choices, chosen) {
  const all = choices.map((choice) =>
    typeof choice === "string" ? { value: choice, text: choice } : choice,
  );
  if (element.choices !== JSON.stringify(all)) {
    element.choices = JSON.stringify(all);
    const option = ({ value, text }) => h("option", { value }, text);
    const inGroup = (name) => all.filter(({ group }) => group === name).map(option);
    const groups = [...new Set(all.map(({ group }) => group))];
    fill(
      element,
      groups.map((name) => (name ? h("optgroup", { label: name }, inGroup(name)) : inGroup(name))),
    );
  }
  if (all.some(({ value }) => value === chosen)) element.value = chosen;
  return element;
}

/**
 * Gives `follow(value)`, which calls `set` only when the address has a new value, and so spares
 * what was typed.
 */
export function follower(set) {
  let last;
  return (value) => {
    if (value !== last) set(value);
    last = value;
  };
}

/** An error of the page's own, which the field named `option` would mend. */
export const mistake = (option, message) => Object.assign(new Error(message), { option });

function unfold(control) {
  const panel = control.closest("details");
  if (panel) panel.open = true;
}

/**
 * Brings up the field that mends an error, with the error under it. Gives whether there is such a
 * field.
 */
export function blame(scope, error) {
  const control =
    error.option && (error.scope ?? scope).querySelector(`[name="${CSS.escape(error.option)}"]`);
  if (!control) return false;
  forgive(scope);
  unfold(control);
  control.setAttribute("aria-invalid", "true");
  const holder = control.closest("label") ?? control; // which may be a group of fields
  holder.append(h("small", { class: "error fault", role: "alert" }, error.message));
  control.focus({ preventScroll: true });
  holder.scrollIntoView({ block: "center" });
  return true;
}

export function forgive(scope) {
  for (const fault of scope.querySelectorAll(".fault")) fault.remove();
  for (const control of scope.querySelectorAll("[aria-invalid]"))
    control.removeAttribute("aria-invalid");
}

/**
 * A form that calls `action(values, tell)`. What it tells, and its errors, are brought into view.
 */
export function form(attributes, action, ...children) {
  const outcome = h("div", { "aria-live": "polite" });
  const element = h("form", { ...attributes, onsubmit }, children);
  element.addEventListener("invalid", ({ target }) => unfold(target), true);

  function tell(...news) {
    if (fill(outcome, news).firstChild) outcome.scrollIntoView({ block: "nearest" });
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (element.hasAttribute("aria-busy")) return;
    // And not `disabled`, which would take the focus away.
    element.setAttribute("aria-busy", "true");
    forgive(element);
    tell();
    try {
      await action(Object.fromEntries(new FormData(element, event.submitter)), tell);
    } catch (error) {
      tell();
      if (!blame(element, error))
        tell(failure(error, { retry: () => element.requestSubmit(event.submitter) }));
    }
    element.removeAttribute("aria-busy");
  }

  return h("div", {}, element, outcome);
}

/** A button that asks before it deletes. */
export function deleter({ text = "Delete", what, warning, remove }) {
  async function action() {
    if (await confirmed(`Delete ${what}?`, "Delete", [warning])) await remove();
  }
  return form({}, action, h("button", { "aria-label": `Delete ${what}` }, text));
}
