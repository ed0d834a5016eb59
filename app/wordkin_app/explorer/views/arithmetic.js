// A sum of words.
// Words are typed as an expression, and items that have titles are picked one at a time.
import { revise } from "../address.js";
import { Problem, exampleWords, post } from "../api.js";
import { flatten, onPlane, plus, unit } from "../charts/geometry.js";
import { wordMap } from "../charts/scatter.js";
import { candidates, read, written } from "../expression.js";
import { h } from "../parts/elements.js";
import { choose, wordBox } from "../parts/finding.js";
import { checkbox, field, follower, form, primary } from "../parts/forms.js";
import { badge, card, link, muted, split } from "../parts/layout.js";
import { failure, region } from "../parts/regions.js";
import { countColumn, fetchTitlesOf, pointOf, ranking, removable } from "../parts/words.js";
import { DEMO_QUESTION } from "./notices.js";

const MAPPED_ANSWERS = 6;

const ask = (q) => revise("arithmetic", { q });
const signOf = ({ isMinus }, at) => (isMinus ? "− " : at ? "+ " : "");

export default function arithmetic() {
  const input = h("input", { type: "search", name: "q", required: true, autocapitalize: "off" });
  const followQuestion = follower((q = "") => input.value !== q && (input.value = q));
  const rare = checkbox("Rare words too", (isOn) =>
    revise("arithmetic", { rare: isOn ? "yes" : null }),
  );
  const typing = form(
    { class: "row" },
    ({ q }) => ask(q),
    field("Expression", input),
    primary("Solve"),
    rare.element,
  );
  const box = wordBox({ name: "term", waits: true });
  const picking = form(
    { class: "row" },
    addTerm,
    box.element,
    primary("Add"),
    h("button", { name: "minus", value: "yes" }, "Take away"),
  );
  const answer = region();
  let state = null;
  let terms = [];

  async function addTerm({ minus }, tell) {
    function take(word) {
      tell();
      box.input.value = "";
      ask(written([...terms, { word, isMinus: Boolean(minus) }]));
    }
    if (box.value())
      tell(await choose(state, box.value(), { verb: minus ? "Take away" : "Add", take }));
  }

  async function show(now) {
    state = now;
    const question = state.values.q ?? (state.isDemo ? DEMO_QUESTION : undefined);
    picking.hidden = !state.titleColumn;
    typing.hidden = !picking.hidden;
    rare.input.checked = Boolean(state.values.rare);
    rare.element.hidden = !state.manifest?.floor;
    followQuestion(question);
    box.show(state);
    if (!question) terms = [];
    await answer.show(async () => {
      if (!question) return example(now);
      const reading = await readAs(now, question);
      if (now.isCurrent) terms = reading.terms;
      return [
        showReading(now, reading),
        await solve(now, reading).catch((error) => unsolved(now, reading, error)),
      ];
    });
    return question && terms.map((term, at) => signOf(term, at) + now.title(term.word)).join(" ");
  }

  return { needsVersion: true, element: h("div", {}, typing, picking, answer.element), show };
}

async function example(state) {
  const [a, b, c] = await exampleWords(state.model);
  await state.fetchTitles([a, b, c]);
  const terms = [{ word: b }, { word: a, isMinus: true }, { word: c }];
  const text = terms.map((term, at) => signOf(term, at) + state.title(term.word)).join(" ");
  return muted(
    `Add and take away ${state.nouns.words}, as in `,
    link("arithmetic", { q: written(terms) }, text),
    ".",
  );
}

async function readAs(state, expression) {
  const words = candidates(expression);
  if (!words.length) throw new Error(`Give some ${state.nouns.words} to add and take away.`);
  const known = await post("vectors", { words, model: state.model });
  // An n-gram model can compose any text, so that doesn't make it a key.
  const isComposed = (word) => known.composed?.includes(word) ?? false;
  const isKey = (word) => known.vectors[words.indexOf(word)] && !isComposed(word);
  const reading = read(expression, isKey);
  await fetchTitlesOf(state, reading.terms);
  return { ...reading, isKey, isComposed, version: known.model };
}

function showReading(state, { terms, wasSplit, isComposed }) {
  if (state.titleColumn) {
    const texts = terms.map((term, at) => signOf(term, at) + state.title(term.word));
    return h(
      "div",
      { id: "reading" },
      removable(texts, (at) => ask(written(terms.toSpliced(at, 1)))),
    );
  }
  const shown = (term, at) => [
    ` ${signOf(term, at)}`,
    h("strong", {}, term.word),
    isComposed(term.word) && badge("not in the vocabulary: composed"),
  ];
  return [
    h("p", { id: "reading" }, "Read as", terms.map(shown)),
    wasSplit &&
      muted("A hyphen was taken as a minus. To keep it in a word, put spaces around the signs."),
  ];
}

/** Offers close spellings, and for a hyphen between two keys the other readings. */
function unsolved(state, { terms, isKey }, error) {
  if (!error.document?.unknown) throw error;
  const replacing = (wrong, text, replace) => {
    const q = written(terms.flatMap((term) => (term.word === wrong ? replace(term) : term)));
    return link("arithmetic", { q }, text);
  };
  const suggest = (better, wrong) =>
    replacing(wrong, better, (term) => ({ ...term, word: better }));
  const otherReadings = ({ word }) => {
    const pieces = word.split("-");
    if (pieces.length < 2 || !pieces.every(isKey)) return null;
    const apart =
      (flips) =>
      ({ isMinus }) =>
        pieces.map((piece, at) => ({ word: piece, isMinus: isMinus !== (flips && at > 0) }));
    return muted(
      "Or read it as ",
      replacing(word, pieces.join(" + "), apart(false)),
      ", or as ",
      replacing(word, pieces.join(" − "), apart(true)),
      ".",
    );
  };
  return [failure(error, { suggest }), error.document.unknown.map(otherReadings)];
}

async function solve(state, { terms, version }) {
  const negative = terms.filter(({ isMinus }) => isMinus).map(({ word }) => word);
  const positive = terms.filter(({ isMinus }) => !isMinus).map(({ word }) => word);
  const everyWord = state.values.rare && state.manifest?.floor ? { min_count: 1 } : {};
  const { results, notes } = await post("analogy", {
    positive,
    negative,
    ...everyWord,
    model: version,
  });
  const mapped = [
    ...negative,
    ...positive,
    ...results.slice(0, MAPPED_ANSWERS).map(({ word }) => word),
  ];
  const found = await post("vectors", { words: mapped, model: version });
  if (found.unknown.length) throw new Problem(found);
  await state.fetchTitles([...found.words, ...results.map(({ word }) => word)]);

  const isAnalogy = negative.length === 1 && positive.length === 2;
  const vectors = found.vectors.map(unit);
  const { places, outline } = isAnalogy ? parallelogram(vectors) : { places: flatten(vectors) };
  const points = found.words.map((word, at) => ({
    ...pointOf(state, word, places[at]),
    main: at <= terms.length,
  }));
  const { words } = state.nouns;
  return split(
    card(
      "Answers",
      muted(`From ${version}.`),
      notes.map(({ message }) => h("p", { class: "error" }, message)),
      ranking(state, results, { more: countColumn(state, results) }),
    ),
    card(
      isAnalogy ? "Parallelogram" : "Map",
      muted(
        `The ${words} of the sum, and its first ${mapped.length - terms.length} answers.`,
        isAnalogy &&
          " The sum lands at the empty corner. The answers are nearest to it in direction.",
      ),
      wordMap({
        name: `${version} ${mapped}`,
        description: `The ${words} of the sum, and its answers`,
        points,
        outline,
      }),
    ),
  );
}

/** The first three vectors are a, b and c, and the fourth corner is b - a + c. */
function parallelogram(vectors) {
  const [a, b, c] = vectors;
  const along = plus(b, -1, a);
  const places = onPlane([...vectors, plus(along, 1, c)], along, plus(c, -1, a));
  return { places, outline: [0, 1, -1, 2, 0].map((at) => places.at(at)) };
}
