import { get, segment, send } from "../api.js";
import { address, badge, card, chips, field, fill, fixed, form, go, h, later, muted, ranking, whole, wordLink } from "../dom.js";
import { flatten, unit } from "../geometry.js";
import { chooseModel, noModels, versionSelect } from "../models.js";
import { wordMap } from "../plots.js";

const LISTED = 15;
const MAPPED = 50;

export default async function explore({ word, other, model: asked }) {
  const { models, model } = await chooseModel(asked);
  if (!models.length) return noModels();
  const picker = versionSelect("model", models, model);
  picker.addEventListener("change", () => go("explore", { word, model: picker.value }));
  const search = form(
    { class: "row", role: "search" },
    (values) => go("explore", { ...values, word: values.word.trim() }),
    wordBox("Word", "word", word, model),
    field("Model", picker),
    h("button", { class: "primary" }, "Search"),
  );
  const suggest = (suggestion) => wordLink(suggestion, model);
  return [search, later(() => (word ? neighbourhood(word, other, model) : starters(model)), suggest)];
}

function wordBox(label, name, value, model) {
  const list = h("datalist", { id: `${name}-completions` });
  const input = h("input", { type: "search", name, value, list: list.id, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  input.addEventListener("input", async () => {
    const prefix = input.value;
    const { words } = await get("words", { prefix, limit: 8, model }).catch(() => ({ words: [] }));
    if (prefix === input.value) fill(list, words.map(({ word }) => h("option", { value: word })));
  });
  return [field(label, input), list];
}

async function starters(model) {
  const { words } = await get("words", { limit: 540, model });
  return card("Search for a word, or start from one of these", chips(words.slice(-40).map(({ word }) => wordLink(word, model))));
}

async function neighbourhood(word, other, model) {
  // The first answer's version is asked from then on, so a promotion can't mix two on one page.
  const batch = await send("POST", "neighbors", { words: [word], k: MAPPED, model });
  const [version, [results]] = [batch.model, batch.results];
  if (!results) throw Object.assign(new Error(), { document: batch });
  const [found, { manifest }] = await Promise.all([
    send("POST", "vectors", { words: [word, ...results.map((hit) => hit.word)], model: version }),
    get(`models/${segment(version)}`),
  ]);
  const [key, count] = [found.words[0], found.counts[0]];
  const points = flatten(found.vectors.map(unit)).map(([x, y], at) => ({ word: found.words[at], x, y, main: at === 0 }));
  const why = (hit) => h("a", { href: address("explore", { word, other: hit.word, model }), "aria-label": `Why ${hit.word} is close` }, "why");
  const more = manifest.config ? { Count: (_, at) => whole(found.counts[at + 1]), Why: why } : {};
  const reasons = manifest.config && sharedContexts(key, other ?? results[0]?.word, model, version);
  if (other && reasons) requestAnimationFrame(() => reasons.scrollIntoView({ block: "center" }));
  return [
    h(
      "div",
      { class: "split" },
      card(
        [`Neighbours of ${key}`, found.composed && badge("composed from n-grams")],
        muted(count ? `Seen ${whole(count)} times. ` : "", `From ${version}.`),
        ranking(results.slice(0, LISTED), model, { more }),
      ),
      card("Map", wordMap(`A map of the words nearest to ${key}`, points, (picked) => go("explore", { word: picked, model }))),
    ),
    manifest.config
      ? h("div", { class: "split" }, reasons, card(`Expected around ${key}`, later(() => contexts(key, manifest.config, model, version))))
      : muted("This version was imported, so it has no counts and can't say which contexts it expects."),
  ];
}

async function contexts(word, { positional, window }, model, version) {
  const reach = Math.min(window, 3);
  const offsets = positional ? [...Array(2 * reach + 1).keys()].map((at) => at - reach).filter(Boolean) : [null];
  const answers = await Promise.all(offsets.map((offset) => get(`context/${segment(word)}`, { offset, k: positional ? 6 : 24, model: version })));
  const list = (results, full) => ranking(results, model, { heading: "Chance", format: (p) => `${fixed(100 * p, 1)}%`, full });
  const columns = positional
    ? answers.map(({ results }, at) => h("div", {}, h("h3", {}, `${Math.abs(offsets[at])} ${offsets[at] < 0 ? "before" : "after"}`), list(results, results[0].score)))
    : [0, 12].map((from) => answers[0].results.slice(from, from + 12)).filter((part) => part.length).map((part) => h("div", {}, list(part, answers[0].results[0].score)));
  return h("div", { class: "columns" }, columns);
}

function sharedContexts(word, other, model, version) {
  const shared = async () => {
    const { results } = await get("shared-contexts", { a: word, b: other, k: 8, model: version });
    const { score } = await send("POST", "similarity", { a: word, b: other, model: version });
    return [muted(`Their cosine is ${fixed(score)}. Both are unusually likely near:`), ranking(results, model, { heading: "Weight", full: results[0]?.score })];
  };
  const ask = (values) => go("explore", { word, other: values.other.trim(), model });
  return card(
    other ? `Why ${word} and ${other} are close` : "Why two words are close",
    form({ class: "row" }, ask, wordBox("Other word", "other", other, model), h("button", {}, "Explain")),
    other && later(shared, (suggestion) => h("a", { href: address("explore", { word, other: suggestion, model }) }, suggestion)),
  );
}
