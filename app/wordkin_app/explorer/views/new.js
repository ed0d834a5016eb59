// A new model, from one of the three starts.
import { address } from "../address.js";
import { fill, h } from "../parts/elements.js";
import { muted } from "../parts/layout.js";
import { STARTS, uploadPlace } from "../uploads/form.js";

export const NEW_STARTS = ["log", "text", "vectors"];

/** Links to the forms of a view, of which `chosen` is shown. */
export function startLinks(view, starts, chosen) {
  const startLink = (from) => {
    const { title, purpose } = STARTS[from];
    const attributes = {
      href: address(view, { from }),
      "aria-label": title,
      "aria-current": from === chosen && "true",
    };
    return h("a", attributes, h("strong", {}, title), h("small", {}, purpose));
  };
  return h("div", { class: "starts" }, starts.map(startLink));
}

export default function newModel() {
  const starts = h("div");
  const upload = uploadPlace();
  const panel = h("section", { class: "card" }, upload.element);

  async function show(state) {
    const start = NEW_STARTS.find((name) => name === state.values.from);
    fill(
      starts,
      muted(!state.models.length && "There are no models yet. ", "What do you have?"),
      startLinks("new", NEW_STARTS, start),
    );
    panel.hidden = !start;
    if (start) await upload.show(state, start);
  }

  return { heading: "New model", element: h("div", {}, starts, panel), show };
}
