import { get, post, query, segment, send } from "../api.js";
import { card, deleter, field, fill, form, h, later, link, muted, primary, select, table, whole, wideTable } from "../dom.js";
import { State, nameOf, redraw } from "../state.js";
import { acceptDrops } from "../uploads.js";

export default async function catalogue(state) {
  const name = nameOf(state.model ?? "default");
  const current = h("div", {}, later(() => described(state, name)));
  const file = h("input", { type: "file", name: "file", required: true, onchange: () => fill(keyColumn) });
  const keyColumn = h("div");

  async function submit(values, tell) {
    if (file.files.length > 1) throw new Error("A catalogue is one table. Choose one file.");
    tell(muted("Uploading…"));
    const loaded = await send("PUT", `models/${segment(values.name)}/items${query({ key_column: values.key_column })}`, values.file).catch((error) => {
      if (!error.document?.columns) throw error;
      fill(keyColumn, field("Key column", select("key_column", error.document.columns), "It has the items' ids, as the log has them."));
      throw new Error("Pick the key column, and upload it again.");
    });
    const now = await State.load();
    fill(current, later(() => described(now, values.name)));
    tell(h("p", { class: "good" }, loaded.message));
  }

  const panel = card(
    "Upload a catalogue",
    form(
      {},
      submit,
      field("Drop or choose a table", file, "CSV, JSON or Parquet, with a row for each item. It replaces the model's catalogue."),
      h("div", { class: "fields" }, field("For the model", h("input", { name: "name", value: name, required: true, autocapitalize: "off" })), keyColumn),
      primary("Upload"),
    ),
  );
  return [acceptDrops(panel, file), current];
}

async function described(state, name) {
  const entry = state.entry(name);
  const summary = entry && !entry.has_catalogue ? null : await get(`models/${segment(name)}/items`).catch((error) => (error.document?.status === 404 ? null : Promise.reject(error)));
  if (!summary) return card(`${name} has no catalogue`, muted("With one, its items have titles, and can be filtered by stock or price."));
  const remove = () => send("DELETE", `models/${segment(name)}/items`).then(redraw);
  return card(
    `The catalogue of ${name}: ${whole(summary.items)} items`,
    table(["Field", "Kind"], Object.entries(summary.fields).map(([field, kind]) => [field, kind ?? "empty"]), 2),
    entry?.aliases.live && later(() => mostFrequent(name, Object.keys(summary.fields))),
    h("div", { class: "row spaced" }, deleter("Delete", `the catalogue of ${name}`, "Requests that filter by it will fail.", remove)),
  );
}

async function mostFrequent(model, names) {
  const words = (await get("words", { limit: 10, model })).words.map(({ word }) => word);
  const { fields } = await post("fields", { words, model });
  const row = (word, at) => [link("explore", { word, model }, word), ...names.map((name) => [fields[at]?.[name] ?? "–"].flat().join(", "))];
  const lacking = fields.filter((found) => !found).length;
  return [h("h3", {}, "The most frequent items"), wideTable("The most frequent items", ["Key", ...names], words.map(row)), lacking > 0 && muted(`The catalogue lacks ${lacking} of these.`)];
}
