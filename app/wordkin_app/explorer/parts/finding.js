// From what was typed to a word or an item: completions, and searches of the catalogue.
import { Problem, get, post } from "../api.js";
import { capital, counted, whole } from "../wording.js";
import { combobox } from "./combobox.js";
import { fill, h } from "./elements.js";
import { form } from "./forms.js";
import { badge, muted } from "./layout.js";
import { wordLink } from "./words.js";

const COMPLETIONS = 8;
const PAGE = 20;

/** Gives { total, items }. Those whose titles match come first. */
export async function searchCatalogue(state, text, { limit = PAGE, offset = 0 } = {}) {
  if (!state.catalogue || !text.trim()) return { total: 0, items: [] };
  const found = await get("items/search", {
    q: text,
    limit,
    offset,
    title_column: state.titleColumn,
    model: state.model,
  });
  state.noteTitles(found.items);
  return found;
}

async function completions(state, text) {
  const [{ words }, { items }] = await Promise.all([
    get("words", { prefix: text, limit: COMPLETIONS, model: state.model }),
    searchCatalogue(state, text, { limit: COMPLETIONS }),
  ]);
  const keys = [
    ...new Set([...items.map(({ key }) => key), ...words.map(({ word }) => word)]),
  ].slice(0, COMPLETIONS);
  await state.fetchTitles(keys);
  return keys.map((key) => ({
    key,
    text: state.title(key),
    detail: state.title(key) !== key && key,
  }));
}

/**
 * A box that shows an item's title and stands for its key. Picking a completion submits its form,
 * unless it `waits`. `label` gives its label from the model's noun.
 */
export function wordBox({ name, label = capital, waits = false }) {
  let state = null;
  let held = {}; // the key that was picked or shown, and its text in the box
  let followed;

  function onPick(choice) {
    held = choice;
    if (!waits) box.input.form.requestSubmit();
  }

  const box = combobox({ label: "", name, onPick, complete: (text) => completions(state, text) });
  const value = () => (box.input.value === held.text ? held.key : box.input.value.trim());

  /** Shows the address's `key`, unless the user has typed something else since it came. */
  function show(now, key = "") {
    state = now;
    box.relabel(label(state.nouns.word));
    box.input.placeholder = state.titleColumn ? "A title or a key" : "";
    if (key === followed && value() !== key) return;
    followed = key;
    held = { key, text: state.title(key) };
    if (box.input.value !== held.text) box.input.value = held.text;
  }

  return { element: box.element, input: box.input, value, show };
}

/** Why an item of the catalogue has no vector. */
export function whyNotLearnt(state, key) {
  const { model, manifest } = state.version;
  const opening = `${state.title(key)} is in the catalogue, but not in ${model}`;
  if (!manifest.config) return `${opening}: the imported file had no vector for it.`;
  const { min_count: least, max_vocab: most, feature_columns: features } = manifest.config;
  const { corpus, tokens } = state.nouns;
  const cause = least > 1 ? `it has fewer than ${least} ${tokens}` : `it has no ${tokens}`;
  const reason = `${opening}: ${cause} in the ${corpus} that this version learnt from`;
  const cut = most ? `, or is not among the ${whole(most)} most frequent` : "";
  if (features?.length)
    return `${reason}${cut}, and shares no value of ${features.join(" or ")} with an item that was learnt.`;
  const remedy = state.isLog
    ? " Train again once it has sold, or with feature columns, which give new items a vector."
    : "";
  return `${reason}${cut}.${remedy}`;
}

/**
 * What a search found, a page at a time. `control` gives a button for an item that the model knows.
 */
export function matchList(state, text, first, control = () => null) {
  const list = h("ul", { class: "list" });
  const tally = muted();
  const more = form({}, showMore, h("button", {}, "Show more"));

  function add({ total, items }) {
    for (const { key, has_vector: isKnown } of items) {
      list.append(
        h(
          "li",
          {},
          isKnown && control(key),
          " ",
          wordLink(state, key),
          !isKnown && badge("not in the model"),
        ),
      );
    }
    const shown = list.children.length;
    fill(
      tally,
      `Found ${counted(total, "item")}.`,
      shown < total && ` These are the first ${whole(shown)}.`,
    );
    more.hidden = shown >= total || !items.length;
  }

  async function showMore() {
    add(await searchCatalogue(state, text, { offset: list.children.length }));
  }

  add(first);
  return [tally, list, more];
}

/**
 * Gives `take` the key that `text` means. Where it could mean several, it gives a list to choose
 * from.
 */
export async function choose(state, text, { verb, take }) {
  const known = await post("vectors", { words: [text], model: state.model });
  if (known.words[0]) return void take(known.words[0]);
  const found = await searchCatalogue(state, text);
  if (!found.total) throw new Problem(known);
  const [first] = found.items;
  if (found.total === 1 || first.key === text) {
    if (!first.has_vector) throw new Error(whyNotLearnt(state, first.key));
    return void take(first.key);
  }
  const label = (key) => `${verb} ${state.title(key)}`;
  const control = (key) =>
    h("button", { "aria-label": label(key), onclick: () => take(key) }, verb);
  return matchList(state, text, found, control);
}
