import { Problem, get, post, segment } from "../api.js";
import { badge, card, chips, fill, fixed, form, h, later, link, muted, percent, primary, whole } from "../dom.js";
import { flatten, unit } from "../geometry.js";
import { modelPicker } from "../models.js";
import { wordMap } from "../scatter.js";
import { go } from "../state.js";
import { findByTitle, ranking, wordBox, wordLink } from "../words.js";

const LISTED = 15;
const MAPPED = 50;
const NEAR_OFFSETS = 3; // the farther ones are folded away

export default async function explore(state) {
  const { model, values: { word } } = state;
  const search = form(
    { class: "row", role: "search" },
    (values) => go("explore", { word: values.word.trim(), model }),
    wordBox(state, (await state.catalogue()) ? "Item or title" : "Word", "word", word),
    modelPicker(state, { word }),
    primary("Search"),
  );
  return [search, later(() => (word ? neighbourhood(state, word) : starters(state)), (suggestion) => wordLink(state, suggestion))];
}

async function starters(state) {
  const isShop = await state.catalogue(); // whose most frequent keys are best sellers, and not function words
  const words = (await get("words", { limit: isShop ? 20 : 540, model: state.model })).words.slice(-40).map(({ word }) => word);
  await state.fetchTitles(words);
  return card("Search, or start from one of these", chips(words.map((word) => wordLink(state, word))));
}

async function neighbourhood(state, word) {
  // The first answer's version is asked from then on, so a promotion can't mix two on one page.
  const { model, values: { other } } = state;
  const batch = await post("neighbors", { words: [word], k: MAPPED, model });
  const [version, [results]] = [batch.model, batch.results];
  if (!results) {
    const titled = await findByTitle(state, word, 30);
    if (!titled.length) throw new Problem(batch);
    return card(`Items that match “${word}”`, h("ul", { class: "list" }, titled.map((key) => h("li", {}, wordLink(state, key)))));
  }
  const words = [word, ...results.map((hit) => hit.word)];
  const [found, { manifest }] = await Promise.all([post("vectors", { words, model: version }), get(`models/${segment(version)}`)]);
  await state.fetchTitles([...found.words, other]);
  const [key, count] = [found.words[0], found.counts[0]];
  const points = flatten(found.vectors.map(unit)).map(([x, y], at) => ({ word: found.words[at], label: state.title(found.words[at]), x, y, main: at === 0 }));
  const why = (hit) => Object.assign(link("explore", { word, other: hit.word, model }, "why"), { ariaLabel: `Why ${state.title(hit.word)} is close` });
  const more = manifest.config ? { Count: (_, at) => whole(found.counts[at + 1]), Why: why } : {};
  const composed = found.composed?.includes(word) && badge(manifest.blend ? "new, composed from its features" : "composed from n-grams");
  const expected = () => card(`Expected ${manifest.blend ? "after" : "around"} ${state.title(key)}`, later(() => contexts(state, key, manifest.config, version)));
  return [
    h(
      "div",
      { class: "split" },
      card(
        [`Neighbours of ${state.title(key)}`, composed],
        muted(count ? `Seen ${whole(count)} times. ` : "", `From ${version}.`),
        ranking(state, results.slice(0, LISTED), { more }),
      ),
      card("Map", wordMap(`A map of what is nearest to ${state.title(key)}`, points, (picked) => go("explore", { word: picked, model }))),
    ),
    manifest.config
      ? h("div", { class: "split" }, sharedContexts(state, key, other ?? results[0]?.word, version), expected())
      : muted("This version was imported, so it has no counts and can't say which contexts it expects."),
  ];
}

async function contexts(state, word, { positional, window }, version) {
  const at = async (offset, k) => {
    const { results } = await get(`context/${segment(word)}`, { offset, k, model: version });
    await state.fetchTitles(results.map((hit) => hit.word));
    return results;
  };
  const list = (results, full) => ranking(state, results, { heading: "Chance", format: percent, full });
  if (!positional) {
    const results = await at(null, 24);
    const halves = [results.slice(0, 12), results.slice(12)].filter((half) => half.length);
    return h("div", { class: "columns" }, halves.map((half) => h("div", {}, list(half, results[0].score))));
  }
  const column = async (offset) => {
    const results = await at(offset, 6);
    return h("div", {}, h("h3", {}, `${Math.abs(offset)} ${offset < 0 ? "before" : "after"}`), list(results, results[0].score));
  };
  const offsets = [...Array(2 * window + 1).keys()].map((place) => place - window).filter(Boolean);
  const columns = async (isNear) => h("div", { class: "columns" }, await Promise.all(offsets.filter((offset) => Math.abs(offset) <= NEAR_OFFSETS === isNear).map(column)));
  const farther = h("div");
  const ontoggle = () => farther.firstChild || fill(farther, later(() => columns(false)));
  return [await columns(true), window > NEAR_OFFSETS && h("details", { ontoggle }, h("summary", {}, `Farther offsets, up to ${window}`), farther)];
}

function sharedContexts(state, word, other, version) {
  const { model } = state;
  const shared = async () => {
    const { results } = await get("shared-contexts", { a: word, b: other, k: 8, model: version });
    const { score } = await post("similarity", { a: word, b: other, model: version });
    await state.fetchTitles(results.map((hit) => hit.word));
    const full = results[0]?.score; // the weights themselves are tiny, and only compare
    return [muted(`Their cosine is ${fixed(score)}. Both are unusually likely near:`), ranking(state, results, { heading: "Weight", format: (weight) => fixed(weight / full, 2), full })];
  };
  const panel = card(
    other ? `Why ${state.title(word)} and ${state.title(other)} are close` : "Why two words are close",
    form({ class: "row" }, (values) => go("explore", { word, other: values.other.trim(), model }), wordBox(state, "Other word", "other", other), h("button", {}, "Explain")),
    other && later(shared, (suggestion) => link("explore", { word, other: suggestion, model }, suggestion)),
  );
  if (state.values.other) Object.assign(panel.firstChild, { tabIndex: -1 }).dataset.focus = "";
  return panel;
}
