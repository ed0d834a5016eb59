import { get, post, segment, send } from "../api.js";
import { card, deleter, field, fill, form, h, later, link, muted, primary, select, table, whole, wideTable } from "../dom.js";
import { standingBadge } from "../models.js";
import { option } from "../options.js";
import { go, nameOf, redraw, watch } from "../state.js";
import { acceptDrops, upload } from "../uploads.js";

const COLUMNS = { text_column: "Text column", session_column: "Session column", item_column: "Item column", time_column: "Time column" };
const OWN_FIELDS = ["model", "text", "sentences", "corpus", ...Object.keys(COLUMNS)];
const READING = ["encoding", "delimiter", "header"]; // the options that change the preview

let draft = null; // the form is kept, with its files, so that coming back to it loses nothing

export default async function train(state) {
  const { corpora } = await get("corpora");
  draft ??= newForm((await get("openapi.json")).components.schemas.TrainBody.properties);
  draft.update(state, corpora);
  return [draft.panel, card("Jobs", later(() => recentJobs(state))), corpora.length > 0 && card("Corpora on the server", corpusTable(corpora))];
}

function newForm(schemas) {
  const options = Object.entries(schemas).filter(([name]) => !OWN_FIELDS.includes(name)).map(([name, schema]) => option(name, schema));
  const fields = (common) => h("div", { class: "fields" }, options.filter((entry) => entry.common === common).map((entry) => entry.field));
  const files = h("input", { type: "file", name: "files", multiple: true });
  const [text, stored] = [h("textarea", { name: "text", rows: 4 }), select("corpus", [])];
  const name = h("input", { name: "model", required: true, autocapitalize: "off" });
  const [preview, effect] = [h("div"), h("p", { id: "effect", "aria-live": "polite" })];
  let [state, isNameTyped, uploading] = [null, false, Promise.resolve()];

  const given = (names) => {
    const set = options.filter((entry) => names?.includes(entry.name) ?? true).map((entry) => [entry, files.form.elements[entry.name].value]);
    return Object.fromEntries(set.filter(([, value]) => value).map(([entry, value]) => [entry.name, entry.read(value)]));
  };

  /** The chosen files' names on the server. They go one at a time, so that each is sent once. */
  function corpusNames() {
    const chosen = [...files.files];
    const send = async () => {
      const names = [];
      for (const file of chosen) names.push(await upload(file));
      return names.length ? names : [stored.value].filter(Boolean);
    };
    return (uploading = uploading.then(send, send));
  }

  function showPreview() {
    const picked = Object.fromEntries(new FormData(files.form));
    const waiting = files.files.length ? "Uploading…" : undefined;
    fill(preview, later(async () => {
      const [first] = await corpusNames();
      if (text.value.trim() && !first) return h("div", { class: "fields" }, Object.entries(COLUMNS).map(([column, label]) => field(label, h("input", { name: column, value: picked[column] }), "If it is a table.")));
      return first && firstRows(first, await get(`corpora/${segment(first)}/preview`, given(READING)), picked);
    }, undefined, waiting));
  }

  function showEffect() {
    const parent = files.form.elements.continue_from.value.trim();
    if (!isNameTyped) name.value = nameOf(parent || (state.model === "demo" ? "default" : (state.model ?? "default")));
    const [live, promote] = [state.entry(name.value)?.aliases.live, files.form.elements.promote.value];
    const replacing = `It will replace ${name.value}@${live}, which is live${promote === "always" ? "" : ", if it passes the gate"}.`;
    effect.textContent = !name.value ? "" : promote === "never" ? `It will be stored under ${name.value}, and not made live.` : live ? replacing : `It will be the first live version of ${name.value}.`;
  }

  function onchange({ target }) {
    if (target === stored && stored.value) files.value = "";
    if (target === files) stored.value = "";
    if ([files, stored, text].includes(target) || READING.includes(target.name)) showPreview();
  }

  function oninput({ target }) {
    isNameTyped ||= target === name;
    showEffect();
  }

  async function submit(values, tell) {
    if (Boolean(files.files.length || stored.value) === Boolean(text.value.trim())) throw new Error("Give one corpus: files, some pasted text, or one that is on the server.");
    const body = { ...given(), model: name.value };
    if (files.files.length) tell(muted("Uploading…"));
    const corpus = await corpusNames();
    for (const column in COLUMNS) body[column] = values[column] || undefined;
    const job = await post("train", { ...body, ...(corpus.length ? { corpus } : { text: text.value }) });
    tell();
    go("job", { id: job.id });
  }

  const panel = card(
    "Train a new version",
    form(
      { onchange, oninput },
      submit,
      field("Drop or choose files", files, "Text, CSV, JSON or Parquet, compressed or not. Text has one sentence or session on each line."),
      h("p", {}, field("Or paste text", text)),
      h("div", { class: "fields" }, field("Or a corpus on the server", stored), field("Model name", name)),
      preview,
      fields(true),
      h("details", {}, h("summary", {}, "More options"), fields(false)),
      effect,
      primary("Train"),
    ),
  );

  function update(now, corpora) {
    const chosen = stored.value;
    state = now;
    stored.replaceChildren(...select("", [["", "–"], ...corpora.map((corpus) => corpus.name)]).options);
    stored.value = corpora.some((corpus) => corpus.name === chosen) ? chosen : "";
    showEffect();
  }

  return { panel: acceptDrops(panel, files), update };
}

function firstRows(name, { columns, rows }, picked) {
  const cells = rows.map((row) => row.map((cell) => cell ?? "–"));
  const pickers = Object.entries(COLUMNS).map(([column, label]) => field(label, select(column, [["", "–"], ...columns.filter(Boolean)], picked[column])));
  return [
    h("h3", {}, `The first rows of ${name}`),
    wideTable(`The first rows of ${name}`, columns.length ? columns.map((column) => column || "(no name)") : ["Plain text"], cells),
    columns.length > 0 && [muted("Pick the text column, or for an event log the session and the item."), h("div", { class: "fields" }, pickers)],
  ];
}

async function recentJobs(state) {
  const place = h("div");
  let shown = null;

  async function show() {
    const { jobs } = await get("train", { limit: 20 });
    await state.readStore();
    const rows = jobs.map((job) => ({ ...job, progress: null, loss: null, standing: job.model && state.standing(job.model) }));
    if (JSON.stringify(rows) === shown) return;
    shown = JSON.stringify(rows);
    const row = (job) => [link("job", { id: job.id }, job.model ?? job.name), [job.state, job.standing && standingBadge(job.standing)], new Date(job.created).toLocaleString()];
    fill(place, jobs.length ? table(["Model", "State", "Submitted"], rows.map(row), 3) : muted("No jobs yet."));
  }

  await show();
  return watch(place, show);
}

function corpusTable(corpora) {
  const remove = (name) => () => send("DELETE", `corpora/${segment(name)}`).then(redraw);
  const row = ({ name, bytes }) => [name, `${whole(Math.ceil(bytes / 1000))} kB`, deleter("Delete", name, "Jobs that were given it have their own copy.", remove(name))];
  return table(["Name", "Size", "Action"], corpora.map(row));
}
