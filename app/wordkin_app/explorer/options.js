// Controls for the training options, made from their JSON schemas.
import { field, h, select } from "./dom.js";

/** Left empty, an option is not sent. `read` gives the value of what was typed. */
export function option(name, schema) {
  const { type, enum: choices, items, minimum, maximum } = schema.anyOf?.[0] ?? schema;
  const usual = [schema.default ?? "auto"].flat().join();
  let [control, read, hint] = [h("input", { name, autocapitalize: "off" }), String, schema.description];
  if (choices) control = select(name, [["", `${usual} (default)`], ...choices.filter((choice) => choice !== usual)]);
  else if (type === "boolean") {
    control = select(name, [["", `${{ true: "yes", false: "no" }[usual] ?? usual} (default)`], "yes", "no"]);
    read = (value) => value === "yes";
  } else if (type === "integer" || type === "number") {
    control = h("input", { name, type: "number", placeholder: usual, min: minimum, max: maximum, step: type === "number" ? "any" : 1 });
    read = Number;
  } else if (items?.type === "string") {
    const separator = name === "stop_words" ? /[\s,]+/ : /\s*,\s*/; // a column's name may have spaces
    [read, hint] = [(value) => value.trim().split(separator).filter(Boolean), `${hint} Part them with commas.`];
  } else if (items) [control, read, hint] = [h("textarea", { name, rows: 1 }), (text) => parsed(name, text), `${hint} A JSON list.`];
  return { name, read, common: Boolean(schema.common), field: field(schema.title, control, hint) };
}

function parsed(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${name}: It is not valid JSON.`);
  }
}
