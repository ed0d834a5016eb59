// The part of an upload form that imports a file of vectors.
import { query, segment, send } from "../api.js";
import { fields, mistake } from "../parts/forms.js";
import { folded, muted } from "../parts/layout.js";
import { optionSet, parameterSchemas } from "../parts/options.js";
import { acceptDrops, fileChooser } from "./files.js";
import { firstRows, previewRegion, section, versionEffect } from "./part.js";

const PREVIEWED = { bytes: 20_000, lines: 4, characters: 200 };

/** It is read here, as a file of vectors is too large to send twice. */
async function firstLines(file) {
  const text = await file.slice(0, PREVIEWED.bytes).text();
  if (text.includes("\0"))
    return muted(`${file.name} is binary or compressed, so it has no lines to show.`);
  const lines = text.split("\n", PREVIEWED.lines).filter(Boolean);
  return firstRows(
    file.name,
    lines.map((line) => [line.slice(0, PREVIEWED.characters)]),
    [],
  );
}

export async function vectorsPart({ onChange }) {
  const schemas = await parameterSchemas("post", "/models/{name}/import");
  const options = optionSet(schemas, Object.keys(schemas));
  const preview = previewRegion(() => element);
  const chooser = fileChooser({
    label: "Drop or choose a vector file",
    hint: "word2vec, GloVe, fastText, a table of vectors, or .wordkin.",
    onChange() {
      preview.show(() => firstLines(chooser.files[0]));
      onChange();
    },
  });

  async function check() {
    if (!chooser.files.length) throw mistake("file", "Choose a file.");
    await chooser.check();
  }

  async function sendTo(name) {
    const path = `models/${segment(name)}/import${query(options.values())}`;
    return { imported: await send("POST", path, chooser.files[0]) };
  }

  const element = section(
    "The vectors",
    chooser.element,
    preview.element,
    folded("Import options", fields(options.fields)),
  );
  return {
    element: acceptDrops(element, chooser),
    chooser,
    files: () => chooser.files.map(({ name }) => name),
    check,
    effect: (state, name) => versionEffect(state, name, options.values().promote),
    send: sendTo,
  };
}
