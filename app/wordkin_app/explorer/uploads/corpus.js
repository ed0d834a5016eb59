// The part of an upload form that takes a text or a log, and trains on it.
import { get, post, segment } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { button, field, fields, mistake, select, setChoices } from "../parts/forms.js";
import { folded } from "../parts/layout.js";
import { optionSet, trainingSchemas } from "../parts/options.js";
import { nounsOf } from "../wording.js";
import { acceptDrops, fileChooser, serverCopies } from "./files.js";
import { READING, firstRows, previewRegion, section, versionEffect } from "./part.js";

// A column is proposed where its name is a `usual` one, with or without an ending such as "id".
const TEXT_COLUMNS = {
  text_column: {
    label: "Text column",
    hint: "It has the sentences.",
    usual: "text|body|content|sentence",
    isNeeded: true,
  },
};
const LOG_COLUMNS = {
  session_column: {
    label: "Session column",
    hint: "An order, a visit or a customer.",
    usual: "session|order|invoice|basket|cart|visit|transaction",
    isNeeded: true,
  },
  item_column: {
    label: "Item column",
    hint: "The product's id, as in the catalogue.",
    usual: "item|product|sku|stock|article",
    isNeeded: true,
  },
  time_column: {
    label: "Time column",
    hint: "With none, the file's order counts.",
    usual: "(event|order|invoice)?(time|timestamp|date|datetime)|createdat",
  },
  customer_column: {
    label: "Customer column",
    hint: "With one, it learns from customers' histories.",
    usual: "customer|user|household",
  },
};
const SOURCES = ["model", "text", "sentences", "corpus"];
const ONLY_FOR_TEXT = ["tokenizer", "lowercase", "stop_words", "phrases"];
const ONLY_FOR_LOGS = ["ordered", "feature_columns", "time_format"];
const COMMON_FOR_LOGS = ["dim", "epochs", "min_count"];

function usualColumn(columns, { usual }) {
  const pattern = new RegExp(`^(${usual})(id|no|number|code)?$`);
  return columns.find((column) => pattern.test(column.toLowerCase().replace(/[^a-z]/g, "")));
}

const looksLikeLog = (columns) =>
  usualColumn(columns, LOG_COLUMNS.session_column) && usualColumn(columns, LOG_COLUMNS.item_column);

/** The options in three sets: those that are shown, those that change the preview, and the rest. */
function optionSets(schemas, isLog) {
  const leftOut = [
    ...SOURCES,
    ...READING,
    ...Object.keys({ ...TEXT_COLUMNS, ...LOG_COLUMNS }),
    ...(isLog ? ONLY_FOR_TEXT : ONLY_FOR_LOGS),
  ];
  const names = Object.keys(schemas).filter((name) => !leftOut.includes(name));
  const common = isLog ? COMMON_FOR_LOGS : names.filter((name) => schemas[name].common);
  const others = names.filter((name) => !common.includes(name));
  return [common, READING, others].map((some) => optionSet(schemas, some, nounsOf(isLog)));
}

/**
 * `earlier` is the config of the model's last version. `restart` takes the files to another kind of
 * form.
 */
export async function corpusPart({ isLog, earlier = {}, onChange, restart, takeCatalogue }) {
  const schemas = await trainingSchemas();
  const [common, reading, others] = optionSets(schemas, isLog);
  const roles = Object.entries(isLog ? LOG_COLUMNS : TEXT_COLUMNS).filter(
    ([name]) => name in schemas,
  );
  const chooser = fileChooser({
    label: isLog ? "Drop or choose the log" : "Drop or choose text files",
    hint: isLog
      ? "CSV, Excel, JSON or Parquet, with a row for each item of each order or visit."
      : "Plain text, or a table that has a column of text. It may be compressed.",
    multiple: true,
    onChange: () => useOnly(chooser),
  });
  const pasted = h("textarea", { name: "text", rows: 3, oninput: onChange });
  const stored = select({ name: "corpus", onchange: () => useOnly(stored) }, []);
  const storedField = field("Or a file on the server", stored);
  const pickers = fields();
  const preview = previewRegion(() => element);
  const namesOf = serverCopies();

  const files = () => [...chooser.files.map(({ name }) => name), stored.value].filter(Boolean);
  const corpusNames = async () =>
    [...(await namesOf(chooser.files, stored.value)), stored.value].filter(Boolean);
  const pickedColumns = () =>
    Object.fromEntries(
      [...pickers.querySelectorAll("select")].map(({ name, value }) => [name, value || undefined]),
    );

  function useOnly(source) {
    if (source !== chooser) chooser.clear();
    if (source !== stored) stored.value = "";
    showPreview();
    onChange();
  }

  function showPreview() {
    preview.show(async () => {
      const [chosen] = files();
      const names = await corpusNames();
      const [name] = names;
      if (isLog && names.length === 2 && (await handOverCatalogue(names))) return null;
      const { columns = [], rows } = name ? await firstRowsOf(name) : {};
      if (chosen === files()[0]) offerColumns(columns);
      return (
        name && [
          firstRows(
            chosen,
            rows,
            columns.map((column) => column || "(no name)"),
          ),
          doubtAbout(columns),
        ]
      );
    });
  }

  const firstRowsOf = (name) => get(`corpora/${segment(name)}/preview`, reading.values());

  /**
   * Of two files that came together, where only one looks like a log, the other is its catalogue.
   */
  async function handOverCatalogue(names) {
    const both = chooser.files;
    const tables = await Promise.all(
      names.map((name) => firstRowsOf(name).catch(() => ({ columns: [] }))),
    );
    const logs = both.filter((_, at) => looksLikeLog(tables[at].columns));
    if (logs.length !== 1 || both !== chooser.files) return false;
    chooser.take(logs);
    await namesOf(logs);
    takeCatalogue(both.find((file) => file !== logs[0]));
    return true;
  }

  function offerColumns(columns) {
    const picked = pickedColumns();
    const choices = [{ value: "", text: "–" }, ...columns.filter(Boolean)];
    const picker = ([name, role]) => {
      const known = [picked[name], earlier[name]].find((column) => columns.includes(column));
      return field(
        role.label,
        select({ name }, choices, known ?? usualColumn(columns, role)),
        role.hint,
      );
    };
    fill(pickers, columns.length > 1 && roles.map(picker));
  }

  /** A log among texts, or a text among logs, is most likely meant for a model of its own. */
  function doubtAbout(columns) {
    if (isLog ? columns.length > 1 : !looksLikeLog(columns)) return null;
    const doubt = isLog
      ? "This is no table, so each line would be taken as one session's items."
      : "This looks like a log of orders or visits, and not like text.";
    const start = isLog ? "text" : "log";
    const move = button(`Make a new model from this ${start}`, () => restart(start, chooser.files));
    return h("div", { class: "notice" }, h("p", {}, doubt), move);
  }

  async function check() {
    const hasText = Boolean(pasted.value.trim());
    if (!files().length && !hasText)
      throw mistake("file", isLog ? "Choose a log." : "Choose a file, or paste some text.");
    if (files().length && hasText)
      throw mistake("text", "Give files or pasted text, and not both.");
    await chooser.check();
    await preview.ready();
    const picked = pickedColumns();
    const [missing] =
      roles.find(([name, { isNeeded }]) => isNeeded && name in picked && !picked[name]) ?? [];
    if (missing) throw mistake(missing, "Pick this column.");
    options();
  }

  const options = () => ({ ...common.values(), ...reading.values(), ...others.values() });

  async function send(model) {
    const corpus = await corpusNames();
    const source = corpus.length ? { corpus } : { text: pasted.value };
    const asSessions = isLog &&
      !pickers.firstChild && { architecture: "session", tokenizer: "whitespace" };
    try {
      return {
        job: await post("train", {
          ...asSessions,
          ...pickedColumns(),
          ...options(),
          ...source,
          model,
        }),
      };
    } catch (error) {
      if (!error.document?.columns) throw error;
      offerColumns(error.document.columns); // of a pasted table, or of one whose preview failed
      throw Object.assign(error, { option: error.option ?? roles[0][0] });
    }
  }

  /** The server's files may have changed since the form was made. */
  async function refresh() {
    const { corpora } = await get("corpora");
    const names = corpora.map(({ name }) => name);
    setChoices(stored, [{ value: "", text: "–" }, ...names], stored.value);
    storedField.hidden = !names.length;
  }

  const promote = () => element.querySelector("[name=promote]").value;
  const element = section(
    isLog ? "The log" : "The text",
    chooser.element,
    !isLog && field("Or paste text", pasted),
    fields(storedField),
    preview.element,
    pickers,
    folded(
      "How the file is read",
      h("div", { class: "fields", onchange: showPreview }, reading.fields),
    ),
    folded(
      "Training options",
      fields(common.fields),
      folded("More options", fields(others.fields)),
    ),
  );
  return {
    element: acceptDrops(element, chooser),
    chooser,
    files,
    check,
    effect: (state, name) => versionEffect(state, name, promote()),
    send,
    refresh,
    discard: () => namesOf([]),
  };
}
