// The one form for any upload: a text, a log with its catalogue, a vector file, or a catalogue
// alone.
import { go } from "../address.js";
import { confirmed, fill, h } from "../parts/elements.js";
import { blame, button, field, fields, form, mistake, primary } from "../parts/forms.js";
import { muted, paragraph, row } from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { cataloguePart } from "./catalogue.js";
import { corpusPart } from "./corpus.js";
import { checkName, proposeName, takenNames } from "./names.js";
import { vectorsPart } from "./vectors.js";

export const STARTS = {
  log: {
    title: "A shop's log",
    purpose: "Orders or visits, and a catalogue, for recommendations.",
    action: "Train",
    parts: (given) => [
      corpusPart({ ...given, isLog: true }),
      cataloguePart({ ...given, isOptional: true }),
    ],
  },
  text: {
    title: "Text",
    purpose: "Documents or sentences, for neighbours, analogies and synonyms.",
    action: "Train",
    parts: (given) => [corpusPart({ ...given, isLog: false })],
  },
  vectors: {
    title: "A vector file",
    purpose: "Vectors from word2vec, GloVe or fastText, as they are.",
    action: "Import",
    parts: (given) => [vectorsPart(given)],
  },
  catalogue: { action: "Upload", parts: (given) => [cataloguePart(given)] },
};

const drafts = new Map(); // the forms that have not been sent, by their start and their model

/** What this tab has sent, by the job's id or the version, with the `draft` that sent it. */
export const submissions = new Map();

/**
 * A place for the form. Each model has its own, so a file that was chosen for one never goes to
 * another.
 */
export function uploadPlace({ onSent = () => {} } = {}) {
  const { element, show: redraw, clear } = region();

  /** With no `model`, the form makes a new one. */
  function show(state, start, model) {
    const again = () => show(state, start, model);
    // A form that has been sent, or is another model's, must take nothing more while this one
    // loads.
    if (!element.contains(drafts.get(keyOf(start, model))?.element ?? null)) clear();
    return redraw(async () => {
      const draft = await draftFor(state, start, model);
      await draft.enter(state, { onCleared: again, onSent });
      return draft.element;
    });
  }

  return { element, show };
}

const keyOf = (start, model = "") => `${start} ${model}`;

async function draftFor(state, start, model) {
  const key = keyOf(start, model);
  if (!drafts.has(key)) {
    const draft = await newDraft({
      start,
      model,
      earlier: model ? state.manifest?.config : {},
      close: () => drafts.get(key) === draft && drafts.delete(key),
    });
    drafts.set(key, draft);
  }
  return drafts.get(key);
}

async function newDraft({ start, model, earlier, close }) {
  const nameBox = h("input", {
    name: "model",
    autocapitalize: "off",
    oninput: () => (isNameTyped = Boolean(nameBox.value)),
  });
  const effects = h("div", { class: "effects", "aria-live": "polite" });
  const modelName = () => model || nameBox.value.trim();
  const parts = await Promise.all(
    STARTS[start].parts({ model, earlier, onChange, restart, takeCatalogue }),
  );
  let state = null;
  let listeners = null;
  let taken = [];
  let isNameTyped = false;
  let ownName = null; // one that this form has already sent something to

  const effectsNow = () =>
    modelName() ? parts.map((part) => part.effect(state, modelName())).filter(Boolean) : [];

  /** Only where it differs, so that leaving a field never moves the button under a click. */
  function showEffects() {
    const text = effectsNow()
      .map((effect) => effect.text)
      .join(" ");
    if (effects.textContent !== text) fill(effects, paragraph(text));
  }

  function onChange() {
    if (!model && !isNameTyped && !ownName)
      nameBox.value = proposeName(parts[0].files()[0] ?? start, taken);
    showEffects();
  }

  async function restart(other, files) {
    clear();
    const draft = await draftFor(state, other);
    await draft.enter(state, listeners);
    if (files.length) draft.take(files);
    go("new", { from: other });
  }

  function takeCatalogue(file) {
    parts[1].chooser.take([file]);
  }

  function clear() {
    for (const part of parts) part.discard?.();
    close();
    listeners.onCleared();
  }

  /** An error of a part is looked for among that part's own fields. */
  const within = (part, step) =>
    step.catch((error) => Promise.reject(Object.assign(error, { scope: part.element })));

  async function submit(_, tell) {
    tell(muted("Sending…"));
    for (const part of parts) await within(part, part.check());
    await state.readStore();
    if (!modelName()) onChange();
    const name = modelName();
    if (!model && name !== ownName) await checkName(state, name);
    const planned = effectsNow();
    const isWanted =
      !planned.some(({ replaces }) => replaces) ||
      (await confirmed(
        `Change ${name}?`,
        "Replace",
        planned.map(({ text }) => text),
      ));
    if (!isWanted) return tell();
    const sent = { draft };
    // The catalogue goes first, as training may take features from it.
    for (const part of parts.toReversed()) Object.assign(sent, await within(part, part.send(name)));
    ownName = name;
    tell();
    close();
    return finish(sent, name);
  }

  function finish(sent, name) {
    const { job, imported } = sent;
    if (job) {
      submissions.set(job.id, sent);
      go("job", { id: job.id, from: start, model: name });
    } else if (imported) {
      submissions.set(imported.model, sent);
      go("versions", { imported: imported.model, model: name });
    } else listeners.onSent(sent);
  }

  async function enter(now, given) {
    [state, listeners] = [now, given];
    if (!model) taken = await takenNames(state);
    await Promise.all(parts.map((part) => part.refresh?.()));
    showEffects();
  }

  const element = form(
    { oninput: showEffects, onchange: showEffects },
    submit,
    parts.map((part) => part.element),
    !model && fields(field("Model name", nameBox, "Requests ask for it by this name.")),
    effects,
    row(primary(STARTS[start].action), button("Clear", clear)),
  );
  const draft = {
    element,
    enter,
    take: (files) => parts[0].chooser.take(files),
    /** For a job that failed after the form was sent. */
    bringUp: (option, message) => blame(parts[0].element, mistake(option, message)),
  };
  return draft;
}
