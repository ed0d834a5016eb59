// A text box with a list of completions. A browser's own list would put an item's key in the box.
import { fill, h } from "./elements.js";

const PAUSE = 120; // milliseconds without a key before it asks
let made = 0;

/**
 * `complete(text)` gives a list of { text, detail, ... }, and `onPick` gets the one that was
 * picked.
 */
export function combobox({ label, name, complete, onPick = () => {}, opensEmpty = false }) {
  const id = `completions-${++made}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Completions", hidden: true });
  const input = h("input", {
    type: "text",
    name,
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: open,
    onclick: opensEmpty && open,
    onblur: close,
    onkeydown,
  });
  let choices = [];
  let active = -1;
  let latest = 0;

  function open() {
    const turn = ++latest;
    highlight(-1);
    if (!input.value.trim() && !opensEmpty) return close();
    return setTimeout(async () => {
      const found = turn === latest && (await complete(input.value.trim()).catch(() => []));
      if (turn === latest) offer(found);
    }, PAUSE);
  }

  function close() {
    latest++;
    offer([]);
  }

  function offer(found) {
    choices = found;
    fill(list, choices.map(option));
    list.hidden = !choices.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    highlight(-1);
  }

  function option(choice, at) {
    const keepFocus = (event) => event.preventDefault();
    const attributes = {
      id: `${id}-${at}`,
      role: "option",
      onmousedown: keepFocus,
      onclick: () => pick(choice),
    };
    return h(
      "li",
      attributes,
      h("span", {}, choice.text),
      choice.detail && h("span", { class: "key" }, ` ${choice.detail}`),
    );
  }

  function highlight(at) {
    active = at;
    [...list.children].forEach((item, place) =>
      item.setAttribute("aria-selected", String(place === at)),
    );
    if (at < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${at}`);
  }

  function pick(choice) {
    input.value = choice.text;
    close();
    onPick(choice);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      if (list.hidden) open();
      else
        highlight((Math.max(active, step < 0 ? 0 : -1) + step + choices.length) % choices.length);
    } else if (event.key === "Enter" && active >= 0) {
      event.preventDefault();
      pick(choices[active]);
    } else if (event.key === "Enter" || event.key === "Escape") close();
  }

  const caption = document.createTextNode(label);
  const element = h("div", { class: "combobox grow" }, h("label", {}, caption, input), list);
  return { element, input, relabel: (text) => (caption.data = text) };
}
