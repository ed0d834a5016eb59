// Controls for the options of a job or an upload, made from the API's own description of them.
import { openApi } from "../api.js";
import { capital, nounsOf, reworded } from "../wording.js";
import { h } from "./elements.js";
import { field, mistake, select } from "./forms.js";

/** The schema of each of a job's options, by name. */
export async function trainingSchemas() {
  return (await openApi()).components.schemas.TrainBody.properties;
}

/** The same for the parameters in a route's address. */
export async function parameterSchemas(method, path) {
  const { parameters } = (await openApi()).paths[path][method];
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  return Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema]));
}

/** `values()` gives the options that were set. One that is left empty is not sent. */
export function optionSet(schemas, names, nouns = nounsOf(false)) {
  const options = names.map((name) => {
    const { control, read, advice = "" } = controlFor(name, schemas[name]);
    const hint = reworded(`${schemas[name].description ?? ""} ${advice}`.trim(), nouns);
    return { name, control, read, field: field(capital(name.replaceAll("_", " ")), control, hint) };
  });

  function values() {
    const set = options.filter(({ control }) => control.value.trim() || control.value === "\t");
    return Object.fromEntries(set.map(({ name, control, read }) => [name, read(control.value)]));
  }

  return { fields: options.map((option) => option.field), values };
}

/** `read` gives the value of what was typed. */
function controlFor(name, schema) {
  const { type, enum: choices, items, minimum, maximum } = schema.anyOf?.[0] ?? schema;
  const usual = [schema.default ?? "auto"].flat().join();
  if (choices) return { control: choiceOf(name, usual, choices), read: String };
  if (type === "boolean") {
    const control = choiceOf(name, { true: "yes", false: "no" }[usual] ?? usual, ["yes", "no"]);
    return { control, read: (value) => value === "yes" };
  }
  if (type === "integer" || type === "number") {
    const limits = { min: minimum, max: maximum, step: type === "number" ? "any" : 1 };
    return {
      control: h("input", { name, type: "number", placeholder: usual, ...limits }),
      read: Number,
    };
  }
  if (items && items.type !== "string") {
    return {
      control: h("textarea", { name, rows: 1 }),
      read: (text) => parsed(name, text),
      advice: "A JSON list.",
    };
  }
  const control = h("input", {
    name,
    autocapitalize: "off",
    placeholder: !items && schema.default,
  });
  if (!items) return { control, read: String };
  const separator = name === "stop_words" ? /[\s,]+/ : /\s*,\s*/; // a column's name may have spaces
  const read = (value) => value.trim().split(separator).filter(Boolean);
  return { control, read, advice: "Separate them with commas." };
}

function choiceOf(name, usual, choices) {
  const others = choices.filter((choice) => choice !== usual);
  return select({ name }, [{ value: "", text: `${usual} (default)` }, ...others]);
}

function parsed(name, text) {
  try {
    return JSON.parse(text);
  } catch {
    throw mistake(name, "It is not valid JSON.");
  }
}
