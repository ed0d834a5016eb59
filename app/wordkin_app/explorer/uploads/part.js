// What the parts of an upload form share. A part is one file, with its preview and its options:
//
//   element      its fields
//   files()      the names of what was chosen
//   check()      throws what is missing
//   effect(...)  says what sending it to a model would do, and whether that `replaces` anything
//   send(name)   sends it, and gives what came of it
//   discard()    removes what it has put on the server for a preview
import { h } from "../parts/elements.js";
import { blame, forgive } from "../parts/forms.js";
import { sheet } from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { cell } from "../wording.js";

// The options that change how a table is read.
export const READING = ["encoding", "delimiter", "header"];

export const section = (legend, ...children) =>
  h("fieldset", {}, h("legend", {}, h("h2", {}, legend)), children);

/** `headings` may have controls. Plain text has none. */
export function firstRows(name, rows, headings) {
  const title = `The first rows of ${name}`;
  return [
    h("h3", {}, title),
    sheet(
      title,
      headings.length ? headings : ["Plain text"],
      rows.map((row) => row.map(cell)),
    ),
  ];
}

/** A region whose errors bring up the field that mends them. `scope()` is the part's element. */
export function previewRegion(scope) {
  const preview = region();
  let latest = Promise.resolve();

  function show(make) {
    const attempt = async () => {
      forgive(scope());
      try {
        return await make();
      } catch (error) {
        if (blame(scope(), error)) return null;
        throw error;
      }
    };
    latest = preview.show(attempt);
  }

  return { element: preview.element, show, clear: preview.clear, ready: () => latest };
}

/** What a new version does to a model, by its option `promote`. */
export function versionEffect(state, name, promote) {
  const live = state.entryOf(name)?.aliases.live;
  if (promote === "never") return { text: `It will be stored under ${name}, and not made live.` };
  if (!live) return { text: `It will be the first live version of ${name}.` };
  const condition = promote === "always" ? "" : ", if it passes the gate";
  return { text: `It will replace ${name}@${live}, which is live${condition}.`, replaces: true };
}
