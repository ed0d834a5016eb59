// The part of an upload form that takes a catalogue, and shows how each of its columns would be
// read.
import { get, query, segment, send } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { field, fields, mistake, select } from "../parts/forms.js";
import { folded, list, muted } from "../parts/layout.js";
import { optionSet, parameterSchemas } from "../parts/options.js";
import { counted } from "../wording.js";
import { acceptDrops, fileChooser, serverCopies } from "./files.js";
import { READING, firstRows, previewRegion, section } from "./part.js";

const OWN_FIELDS = ["key_column", "title_column", "kinds"];
// For the preview of a new model's, which has no schema to remember.
const NO_MODEL = "not.yet.named";
const KINDS = {
  text: "text",
  number: "number",
  boolean: "yes or no",
  list: "list",
  skip: "leave out",
};

/** `model` is the one that it is for, which may remember a schema. */
export async function cataloguePart({ isOptional = false, model, onChange }) {
  const schemas = await parameterSchemas("put", "/models/{name}/items");
  const options = optionSet(
    schemas,
    Object.keys(schemas).filter((name) => !OWN_FIELDS.includes(name)),
  );
  const namesOf = serverCopies();
  const preview = previewRegion(() => element);
  const rows = h("div");
  const pickers = fields();
  const kindPickers = h("div", { class: "fields narrow" });
  const kindGroup = h(
    "fieldset",
    { name: "kinds", "aria-label": "Kinds", tabindex: -1 },
    kindPickers,
  );
  const chooser = fileChooser({
    label: "Drop or choose the catalogue",
    hint:
      "CSV, Excel, JSON or Parquet, with a row for each item. " +
      "It gives them titles, and fields to filter by.",
    onChange() {
      changed = { kinds: {} };
      for (const place of [rows, pickers, kindPickers]) fill(place);
      showPreview();
      onChange();
    },
  });
  let changed = { kinds: {} }; // what the user has overruled
  // The last that the server took, which a second try at the rest of the form need not send again.
  let sent = null;

  const asked = () => ({ ...options.values(), ...changed, kinds: JSON.stringify(changed.kinds) });

  function showPreview() {
    const [file] = chooser.files;
    if (!file) return;
    preview.show(async () => {
      const [copy] = await namesOf([file]);
      const reading = Object.fromEntries(READING.map((name) => [name, options.values()[name]]));
      const path = `corpora/${segment(copy)}/preview`;
      const table = await get(path, reading);
      if (file !== chooser.files[0]) return null;
      fill(
        rows,
        firstRows(
          file.name,
          table.rows,
          table.columns.map((column) => column || "(no name)"),
        ),
      );
      // So that a fault in it can be mended.
      if (!pickers.firstChild) offerSchema(table.columns, {});
      const schema = { ...asked(), new_ids: undefined };
      const { catalogue: found } = await get(path, { ...schema, catalogue: model || NO_MODEL });
      if (file !== chooser.files[0]) return null;
      offerSchema(table.columns, found);
      return [
        muted(`It has ${counted(found.items, "item")}.`),
        list(found.notes.map(({ message }) => message)),
      ];
    });
  }

  function offerSchema(columns, { key_column: key, title_column: title, fields: kinds = {} }) {
    const focused = element.contains(document.activeElement) && document.activeElement.name;
    const named = columns.filter(Boolean);
    const others = [
      ...new Set([...Object.keys(kinds), ...Object.keys(changed.kinds), ...named]),
    ].filter((name) => name !== key);
    fill(
      pickers,
      field(
        "Key column",
        columnPicker("key_column", named, key),
        "The items' ids, as the log has them.",
      ),
      field(
        "Title column",
        columnPicker("title_column", others, title),
        "What people know an item by.",
      ),
    );
    fill(
      kindPickers,
      others.map((name) => field(`Kind of ${name}`, kindPicker(name, kinds))),
    );
    if (focused)
      element
        .querySelector(`select[name="${CSS.escape(focused)}"]`)
        ?.focus({ preventScroll: true });
  }

  function columnPicker(name, columns, found) {
    function onchange({ target }) {
      changed[name] = target.value;
      if (name === "key_column") delete changed.kinds[target.value];
      showPreview();
    }
    return select(
      { name, onchange },
      [{ value: "", text: "–" }, ...columns],
      changed[name] || found,
    );
  }

  function kindPicker(column, kinds) {
    function onchange({ target }) {
      if (target.value) changed.kinds[column] = target.value;
      else delete changed.kinds[column];
      showPreview();
    }
    const found = kinds[column]?.split(" ")[0]; // "list of text" is a list
    const choices = Object.entries(KINDS).map(([value, text]) => ({ value, text }));
    return select(
      { name: `kind of ${column}`, onchange },
      [{ value: "", text: "–" }, ...choices],
      changed.kinds[column] ?? found,
    );
  }

  async function check() {
    if (!chooser.files.length && isOptional) return;
    if (!chooser.files.length) throw mistake("file", "Choose a table.");
    await chooser.check();
    await preview.ready();
    if (pickers.querySelector("[name=key_column]")?.value === "")
      throw mistake("key_column", "Pick this column.");
  }

  const pathTo = (name) => `models/${segment(name)}/items${query(asked())}`;
  const isSent = (name) => sent?.path === pathTo(name) && sent.file === chooser.files[0];

  function effect(state, name) {
    if (!chooser.files.length || isSent(name)) return null;
    const [{ name: file }] = chooser.files;
    if (!state.entryOf(name)?.has_catalogue)
      return { text: `${file} will be the catalogue of ${name}.` };
    const size =
      name === state.name && state.catalogue
        ? `, which has ${counted(state.catalogue.items, "item")}`
        : "";
    return { text: `${file} will replace the catalogue of ${name}${size}.`, replaces: true };
  }

  async function sendTo(name) {
    const [file] = chooser.files;
    if (!file) return {};
    if (!isSent(name))
      sent = { path: pathTo(name), file, loaded: await send("PUT", pathTo(name), file) };
    await namesOf([]);
    return { catalogue: sent.loaded };
  }

  const element = section(
    isOptional ? "The catalogue, if you have one" : `A new catalogue for ${model}`,
    chooser.element,
    rows,
    pickers,
    kindGroup,
    preview.element,
    folded(
      "How the catalogue is read",
      h("div", { class: "fields", onchange: showPreview }, options.fields),
    ),
  );
  return {
    element: acceptDrops(element, chooser),
    chooser,
    files: () => chooser.files.map(({ name }) => name),
    check,
    effect,
    send: sendTo,
    discard: () => namesOf([]),
  };
}
