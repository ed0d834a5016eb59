// Choosing a model, and saying where a version stands.
import { segment, send } from "./api.js";
import { badge, card, field, form, h, link, primary, select } from "./dom.js";
import { go, nameOf, redraw, route } from "./state.js";

/** It always shows the model that answers, even one that the store doesn't list. */
export function modelSelect(state, name, chosen, refs = state.refs, attributes = {}) {
  const label = (ref) => {
    const number = state.entry(ref)?.aliases[ref.split("@")[1] ?? "live"];
    return [ref, typeof number === "number" ? `${ref} (version ${number})` : ref];
  };
  return select(name, [...new Set([...refs, chosen ?? []].flat())].map(label), chosen, attributes);
}

/** Changing it shows the same view, with the parameters that are `kept`, of another model. */
export function modelPicker(state, kept = {}) {
  return field("Model", modelSelect(state, "model", state.model, state.refs, { onchange: ({ target }) => go(route().view || "explore", { ...kept, model: target.value }) }));
}

export const noModels = () => card("No models yet", h("p", {}, link("train", {}, "Train one on your own text"), ", or ", link("versions", {}, "import vectors"), "."));

export const standingBadge = (standing) => badge(standing, { live: "good", held: "error" }[standing]);

export const pointAlias = (ref, alias) => send("PUT", `models/${nameOf(ref)}/aliases/${segment(alias)}`, { version: Number(ref.split("@")[1]) }).then(redraw);

/** Only an older version that has been live is rolled back to. */
export function promoteButton(state, ref, standing = state.standing(ref)) {
  if (standing === "live" || standing === "deleted") return null;
  const isRollback = standing === "was live" && Number(ref.split("@")[1]) < state.entry(ref).aliases.live;
  return form({ class: "row spaced" }, () => pointAlias(ref, "live"), primary(`${isRollback ? "Roll back to" : "Promote"} ${ref}`));
}
