// The places in a view where answers and errors appear.
import { isPassing } from "../api.js";
import { askForKey } from "../key.js";
import { fill, h } from "./elements.js";
import { chips, muted, paragraph } from "./layout.js";

/** `suggest` makes a link of a close spelling. `retry` is offered where trying again could help. */
export function failure(error, { suggest = (word) => word, retry } = {}) {
  const { unknown = [], model } = error.document ?? {};
  const explain = ({ word, reason, suggestions }) => [
    paragraph(
      `“${word}” is ${reason === "stop_word" ? "a stop word of" : "not in"} ${model}.`,
      "error",
    ),
    suggestions.length > 0 && [
      muted("Did you mean:"),
      chips(suggestions.map((other) => suggest(other, word))),
    ],
  ];
  const button = (text, onclick) => retry && h("button", { type: "button", onclick }, text);
  return h(
    "div",
    { role: "alert" },
    unknown.length ? unknown.map(explain) : paragraph(error.message, "error"),
    isPassing(error) && button("Try again", () => retry()),
    [401, 403].includes(error.status) &&
      button("Enter a key", async () => (await askForKey()) && retry()),
  );
}

/**
 * `show(make)` puts what `make` gives in the region, or its error.
 * The old content stays until then,
 * so the page doesn't jump, and an answer that a later question has overtaken is dropped.
 */
export function region() {
  const element = h("div", { class: "region" });
  let latest = 0;

  async function show(make, options = {}) {
    const turn = ++latest;
    element.setAttribute("aria-busy", "true");
    if (options.waiting || !element.firstChild) {
      fill(element, h("p", { class: "muted", role: "status" }, options.waiting ?? "Loading…"));
    }
    let content;
    try {
      content = await make();
    } catch (error) {
      content = failure(error, { retry: () => show(make, options), ...options });
    }
    if (turn !== latest) return;
    refill(element, content);
    element.removeAttribute("aria-busy");
  }

  function clear() {
    latest++;
    fill(element).removeAttribute("aria-busy");
  }

  return { element, show, clear };
}

/** A region that is filled once. */
export function later(make) {
  const { element, show } = region();
  show(make);
  return element;
}

/**
 * What tells a control from the others, in one drawing and the next. A part is named by `data-
 * part`.
 */
function identity(control) {
  const name = control.matches("details")
    ? control.firstChild.textContent
    : control.name || control.ariaLabel || control.textContent;
  return [control.closest("[data-part]")?.dataset.part, control.localName, name].join(" ");
}

const controlsOf = (element) => [
  ...element.querySelectorAll("details, summary, input, select, button, a"),
];

/** Replaces the content, and carries over the open panels, what was typed, and the focus. */
export function refill(element, content) {
  if (content && content === element.firstChild) return;
  const before = new Map(controlsOf(element).map((control) => [identity(control), control]));
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const focusedPart = focused?.closest("[data-part]")?.dataset.part;
  fill(element, content);
  let successor = null;
  for (const control of controlsOf(element)) {
    const old = before.get(identity(control));
    if (old && control.matches("details")) control.open = old.open;
    if (old && control.matches("input, select")) control.value = old.value;
    if (old && old === focused) successor = control;
  }
  if (!focused) return;
  if (!successor) {
    successor =
      [...element.querySelectorAll("[data-part]")].find(
        ({ dataset }) => dataset.part === focusedPart,
      ) ?? element;
    successor.tabIndex = -1;
  }
  successor.focus({ preventScroll: true });
  if (focused.type === "text" && successor.type === "text") {
    successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
}
