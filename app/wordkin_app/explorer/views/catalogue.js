// The catalogue of the model in use, and the form that replaces it.
import { redraw } from "../address.js";
import { get, post, segment, send } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { deleter } from "../parts/forms.js";
import { badge, card, link, muted, paragraph, row, sheet, table } from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { uploadPlace } from "../uploads/form.js";
import { cell, counted } from "../wording.js";

const LISTED = 10;

export default function catalogue() {
  const news = h("div", { role: "status" });
  const current = region();

  const upload = uploadPlace({ onSent });
  let loaded = null;

  function onSent(sent) {
    loaded = sent.catalogue;
    scrollTo(0, 0);
    redraw();
  }

  async function show(state) {
    fill(news, loaded && paragraph(loaded.message, "good"));
    loaded = null;

    await Promise.all([
      current.show(() => described(state)),
      upload.show(state, "catalogue", state.name),
    ]);
  }

  return {
    element: h("div", {}, news, current.element, h("section", { class: "card" }, upload.element)),
    show,
  };
}

async function described(state) {
  const { name, catalogue: summary } = state;
  if (state.catalogueFault) throw state.catalogueFault;
  if (!summary)
    return card(
      `${name} has no catalogue`,
      muted("With one, its items have titles, and can be filtered by stock or price."),
    );
  const remove = () => send("DELETE", `models/${segment(name)}/items`).then(redraw);
  const fieldRow = ([field, kind]) => [
    [field, field === state.titleColumn && badge("title")],
    kind ?? "empty",
  ];
  const rows = [
    ...(summary.key_column ? [[[summary.key_column, badge("key")], "text"]] : []),
    ...Object.entries(summary.fields).map(fieldRow),
  ];
  return card(
    `The catalogue of ${name}: ${counted(summary.items, "item")}`,
    table("Its fields", ["Field", "Kind"], rows, { numbersFrom: Infinity }),
    state.version && (await mostFrequent(state)),
    row(
      deleter({
        what: `the catalogue of ${name}`,
        warning: "Requests that filter by it will fail.",
        remove,
      }),
    ),
  );
}

async function mostFrequent({ model, catalogue: summary }) {
  const names = Object.keys(summary.fields);
  const words = (await get("words", { limit: LISTED, model })).words.map(({ word }) => word);
  const title = "The most frequent items";
  try {
    const { fields } = await post("fields", { words, model });
    const itemRow = (word, at) => [
      link("explore", { word }, word),
      ...names.map((name) => cell(fields[at]?.[name])),
    ];
    const lacking = fields.filter((found) => !found).length;
    return [
      h("h3", {}, title),
      sheet(title, ["Key", ...names], words.map(itemRow)),
      lacking > 0 && muted(`The catalogue lacks ${lacking} of these.`),
    ];
  } catch (error) {
    // Its keys may not be the model's, and it can still be deleted.
    return paragraph(error.message, "error");
  }
}
