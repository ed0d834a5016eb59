// A word or an item: its neighbours, their map, and its fields.
import { address, lastQuestion, revise } from "../address.js";
import { Problem, get, post } from "../api.js";
import { flatten, unit } from "../charts/geometry.js";
import { wordMap } from "../charts/scatter.js";
import { h } from "../parts/elements.js";
import { matchList, searchCatalogue, whyNotLearnt, wordBox } from "../parts/finding.js";
import { button, checkbox, form, primary } from "../parts/forms.js";
import { badge, card, chips, link, muted, paragraph, row, split } from "../parts/layout.js";
import { region } from "../parts/regions.js";
import { countColumn, fetchTitlesOf, pointOf, ranking, wordLink } from "../parts/words.js";
import { cell, counted, whole } from "../wording.js";
import { contextPanels } from "./contexts.js";
import { DEMO_QUESTION } from "./notices.js";

const LISTED = 15;
const MAPPED = 50;
const DEMO_WORDS = ["socket", "thread", "float", "json", "directory", "mkdir", "monday"];

export default function explore() {
  const box = wordBox({ name: "word" });
  const rare = checkbox("Rare words too", (isOn) =>
    revise("explore", { rare: isOn ? "yes" : null }),
  );
  const ask = () => revise("explore", { word: box.value(), other: null });
  const search = form(
    { class: "row", role: "search" },
    ask,
    box.element,
    primary("Search"),
    rare.element,
  );
  const answer = region();
  const contexts = contextPanels();
  let shownWord = null;

  async function show(state) {
    const { word, other } = state.values;
    await state.fetchTitles([word, other]);
    if (!state.isCurrent) return null;
    box.show(state, word);
    rare.input.checked = Boolean(state.values.rare);
    rare.element.hidden = !state.manifest?.floor;
    if (word !== shownWord && scrollY > answer.element.offsetTop) scrollTo(0, 0);
    shownWord = word;

    let found = null;
    async function make() {
      if (!word) return starters(state);
      found = await neighboursOf(state, word);
      return found.results ? neighbourhood(state, found) : notKnown(state, word, found);
    }
    await answer.show(make, {
      suggest: (other) => wordLink(state, other),
      retry: () => show(state),
    });
    if (state.isCurrent) await contexts.show(state, found?.results && found);
    return word && state.title(word);
  }

  return {
    needsVersion: true,
    element: h("div", {}, search, answer.element, contexts.element),
    show,
  };
}

async function starters(state) {
  if (state.isDemo) return demoStarters(state);
  // Whose most frequent keys are best sellers, and not function words.
  const isShop = state.isLog || state.catalogue;
  const { words } = await get("words", { limit: isShop ? 20 : 540, model: state.model });
  const some = words.slice(-40);
  await fetchTitlesOf(state, some);
  return card(
    "Search, or start from one of these",
    chips(some.map(({ word }) => wordLink(state, word))),
  );
}

async function demoStarters(state) {
  const [a, b, c] = DEMO_QUESTION.split(/[ :]+/);
  const { results } = await post("analogy", { a, b, c, k: 5, model: state.model });
  const { words } = await post("vectors", { words: DEMO_WORDS, model: state.model });
  return split(
    card(
      `${DEMO_QUESTION} : ?`,
      ranking(state, results),
      paragraph(link("arithmetic", { q: DEMO_QUESTION }, "See how it is solved")),
    ),
    card(
      "Search, or start from one of these",
      chips(words.filter(Boolean).map((word) => wordLink(state, word))),
    ),
  );
}

/** The first answer's version is asked from then on, so a promotion can't mix two on one page. */
async function neighboursOf(state, word) {
  const everyWord = state.values.rare && state.manifest?.floor ? { min_count: 1 } : {};
  const batch = await post("neighbors", {
    words: [word],
    k: MAPPED,
    ...everyWord,
    model: state.model,
  });
  const [results] = batch.results;
  if (!results) return { batch };
  const own = await post("vectors", {
    words: [word, ...results.map((hit) => hit.word)],
    model: batch.model,
  });
  await state.fetchTitles(own.words);
  return { batch, results, own, key: own.words[0], version: batch.model };
}

/** What was typed is no key of the model. It may be a key of the catalogue, or part of a title. */
async function notKnown(state, text, { batch }) {
  const found = await searchCatalogue(state, text);
  const [first] = found.items;
  if (!first) throw new Problem(batch);
  if (first.key === text)
    return card(state.title(text), paragraph(whyNotLearnt(state, text)), fieldList(state, first));
  if (found.total === 1 && state.isCurrent)
    location.replace(address("explore", { word: first.key }));
  return card(`Items that match “${text}”`, matchList(state, text, found));
}

async function neighbourhood(state, { batch, results, own, key, version }) {
  const title = state.title(key);
  const [count] = own.counts;
  const [floor] = batch.min_count;
  const why = ({ word }) => {
    const href = address("explore", { ...lastQuestion("explore"), other: word });
    return h("a", { href, "aria-label": `Why ${state.title(word)}` }, "why");
  };
  const more = { ...countColumn(state, results), ...(state.manifest.config && { Why: why }) };
  const composed =
    own.composed?.length > 0 &&
    badge(state.isLog ? "new, composed from its features" : "composed from n-grams");
  const seen = state.isLog
    ? `It has ${counted(count, "event")}. `
    : `Seen ${counted(count, "time")}. `;
  const points = flatten(own.vectors.map(unit)).map((place, at) => ({
    ...pointOf(state, own.words[at], place),
    main: at === 0,
  }));
  return [
    (state.catalogue || state.isLog) && (await itemCard(state, key)),
    split(
      card(
        [`Neighbours of ${title}`, composed],
        muted(
          count > 0 && seen,
          `From ${version}.`,
          floor > 1 && ` Words seen under ${floor} times are left out.`,
        ),
        batch.notes.map(({ message }) => paragraph(message, "error")),
        ranking(state, results.slice(0, LISTED), { more }),
      ),
      card(
        "Map",
        muted(
          `${title} and its ${results.length} nearest, `,
          `of ${whole(state.manifest.words)} ${state.nouns.words}.`,
        ),
        wordMap({
          name: `${version} ${floor} ${key}`,
          description: `A map of what is nearest to ${title}`,
          points,
        }),
      ),
    ),
  ];
}

async function itemCard(state, key) {
  const fieldsOf = async () =>
    (await post("fields", { words: [key], model: state.model })).fields[0];
  const fields = state.catalogue && (await fieldsOf());
  const addToBasket = () =>
    revise("recommend", { item: [...(lastQuestion("recommend").item ?? []), key] });
  return card(
    state.title(key),
    fields
      ? fieldList(state, { key, fields })
      : state.catalogue && muted("The catalogue doesn't have it."),
    row(button("Add to basket", addToBasket)),
  );
}

function fieldList(state, { key, fields }) {
  const others = Object.entries(fields).filter(
    ([name, value]) => name !== state.titleColumn && value !== null,
  );
  const entry = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, cell(value)));
  return h("dl", {}, [[state.catalogue.key_column ?? "key", key], ...others].map(entry));
}
