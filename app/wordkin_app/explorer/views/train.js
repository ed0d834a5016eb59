import { get, segment, send } from "../api.js";
import { address, card, field, form, go, h, later, muted, select, table } from "../dom.js";

const OWN_FIELDS = ["model", "text", "sentences", "corpus"];

export default async function train() {
  const [{ components }, { corpora }] = await Promise.all([get("openapi.json"), get("corpora")]);
  const options = Object.entries(components.schemas.TrainBody.properties)
    .filter(([name]) => !OWN_FIELDS.includes(name))
    .map(([name, schema]) => option(name, schema));
  const fields = (common) => h("div", { class: "fields" }, options.filter((entry) => entry.common === common).map((entry) => entry.field));
  const file = h("input", { type: "file", name: "file" });

  async function submit(values, tell) {
    const sources = [values.file.name, values.text.trim(), values.corpus].filter(Boolean);
    if (sources.length !== 1) throw new Error("Give one corpus: a file, some pasted text, or one that is on the server.");
    const body = Object.fromEntries(options.filter(({ name }) => values[name]).map(({ name, read }) => [name, read(values[name])]));
    if (values.file.name) {
      tell(muted("Uploading…"));
      body.corpus = await upload(values.file);
    } else Object.assign(body, values.corpus ? { corpus: values.corpus } : { text: values.text });
    const { id } = await send("POST", "train", { ...body, model: values.model || null });
    go("job", { id });
  }

  const panel = card(
    "New version",
    form(
      {},
      submit,
      field("Drop or choose a file", file, "Text, CSV, JSON Lines or Parquet, compressed or not. Text has one sentence or session on each line."),
      h("p", {}, field("Or paste text", h("textarea", { name: "text", rows: 4 }))),
      h(
        "div",
        { class: "fields" },
        field("Or a corpus on the server", select("corpus", [["", "–"], ...corpora.map(({ name }) => name)])),
        field("Model name", h("input", { name: "model", placeholder: "default", autocapitalize: "off" })),
      ),
      fields(true),
      h("details", {}, h("summary", {}, "More options"), fields(false)),
      h("p", {}, h("button", { class: "primary" }, "Train")),
    ),
  );
  acceptDrops(panel, file);
  return [panel, card("Jobs", later(recentJobs))];
}

/** Under a name that is free, so that it replaces nothing. */
async function upload(file) {
  const taken = new Set((await get("corpora")).corpora.map(({ name }) => name));
  let name = file.name;
  for (let copy = 2; taken.has(name); copy++) name = `${copy}-${file.name}`;
  return (await send("PUT", `corpora/${segment(name)}`, file)).name;
}

function acceptDrops(panel, input) {
  for (const kind of ["dragover", "dragleave", "drop"]) {
    panel.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      panel.classList.toggle("dropping", kind === "dragover");
      if (kind === "drop") input.files = event.dataTransfer.files;
    });
  }
}

/** A control for one option's JSON schema, and how to read its value. Left empty, the option is not sent. */
function option(name, schema) {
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
  } else if (items?.type === "string") [read, hint] = [(value) => value.split(/[\s,]+/).filter(Boolean), `${hint} Part them with commas.`];
  else if (items) [control, read, hint] = [h("textarea", { name, rows: 1 }), JSON.parse, `${hint} A JSON list.`];
  return { name, read, common: Boolean(schema.common), field: field(schema.title, control, hint) };
}

async function recentJobs() {
  const { jobs } = await get("train", { limit: 20 });
  const row = (job) => [h("a", { href: address("job", { id: job.id }) }, job.model ?? job.name), job.state, new Date(job.created).toLocaleString()];
  return jobs.length ? table(["Model", "State", "Submitted"], jobs.map(row), 3) : muted("No jobs yet.");
}
