// Builds elements and dialogs. Strings only ever become text nodes, so a word can't become markup.

const isGiven = (value) => value !== undefined && value !== null && value !== false;

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/**
 * Asks in a dialog, and gives whether the answer was yes.
 * It stays open for as long as `check` gives a fault. `more` is any further button.
 */
export function ask({ title, action, content, fault = "", check = () => null, more }) {
  const alert = h("p", { class: "error", role: "alert" }, fault);

  async function onsubmit(event) {
    event.preventDefault();
    alert.textContent = "";
    alert.textContent = (await check()) ?? "";
    if (!alert.textContent) dialog.close("yes");
  }

  const yes = h("button", { class: "primary" }, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit }, h("h2", {}, title), content, alert, yes, cancel, more);
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (!form.querySelector("input")) cancel.focus(); // so that a second Enter replaces nothing
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/** Says what would happen, and asks. */
export function confirmed(title, action, effects) {
  return ask({ title, action, content: effects.map((effect) => h("p", {}, effect)) });
}
