// Words and items as the views show them: by title where the catalogue has one.
import { get } from "./api.js";
import { badge, field, fill, fixed, h, link, muted, table } from "./dom.js";

export function wordLink(state, word, model = state.model) {
  const title = state.title(word);
  return [link("explore", { word, model }, title), title !== word && h("span", { class: "key" }, ` ${word}`)];
}

/** Results with their scores, which also show as bars. `more` maps a heading to a function of the result. */
export function ranking(state, results, { model, heading = "Cosine", format = fixed, full = 1, more = {} } = {}) {
  if (!results.length) return muted("None.");
  const row = (hit, at) => [[wordLink(state, hit.word, model), hit.composed && badge("new")], format(hit.score), ...Object.values(more).map((make) => make(hit, at))];
  const element = table([results.some(({ word }) => state.title(word) !== word) ? "Item" : "Word", heading, ...Object.keys(more)], results.map(row));
  [...element.tBodies[0].rows].forEach(({ cells: [first] }, at) => {
    first.classList.add("bar");
    first.style.setProperty("--share", `${Math.max(0, (100 * results[at].score) / full)}%`);
  });
  return element;
}

/** The keys of the items whose titles have the words of `text`. */
export async function findByTitle(state, text, limit) {
  if (!text.trim() || !(await state.catalogue())) return [];
  const keys = (await get("items", { q: text, limit, model: state.model })).items.map(({ key }) => key);
  await state.fetchTitles(keys);
  return keys;
}

/** A box that completes keys and titles. Picking a completion submits its form. */
export function wordBox(state, label, name, value) {
  const list = h("datalist", { id: `${name}-completions` });
  const input = h("input", { type: "search", name, value, list: list.id, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });

  async function complete(prefix) {
    const [{ words }, titled] = await Promise.all([get("words", { prefix, limit: 8, model: state.model }), findByTitle(state, prefix, 8)]);
    const keys = [...new Set([...words.map(({ word }) => word), ...titled])];
    await state.fetchTitles(keys);
    if (prefix === input.value) fill(list, keys.map((key) => h("option", { value: key, label: state.title(key) === key ? null : state.title(key) })));
  }

  input.addEventListener("input", ({ inputType }) => {
    const isPicked = (inputType ?? "insertReplacementText") === "insertReplacementText" || inputType === "";
    if (isPicked && [...list.options].some((option) => option.value === input.value)) input.form.requestSubmit();
    else complete(input.value).catch(() => fill(list));
  });
  return [field(label, input), list];
}
