import { Problem, exampleWords, post } from "../api.js";
import { badge, card, field, form, h, later, link, muted, primary } from "../dom.js";
import { candidates, read, written } from "../expression.js";
import { flatten, onPlane, plus, unit } from "../geometry.js";
import { modelPicker } from "../models.js";
import { wordMap } from "../scatter.js";
import { go } from "../state.js";
import { ranking } from "../words.js";

export default async function arithmetic(state) {
  const { model, values: { q } } = state;
  const input = h("input", { type: "search", name: "q", value: q, required: true, autocapitalize: "off" });
  const controls = [field("Expression", input), modelPicker(state, { q }), primary("Solve")];
  return [form({ class: "row" }, (values) => go("arithmetic", values), controls), later(() => (q ? explain(state, q) : example(model)))];
}

async function example(model) {
  const [a, b, c] = await exampleWords(model);
  const q = `${b} - ${a} + ${c}`;
  return muted("Add and take away words, as in ", link("arithmetic", { q, model }, q), ".");
}

async function explain(state, expression) {
  const words = candidates(expression);
  if (!words.length) throw new Error("Give some words to add and take away.");
  const known = await post("vectors", { words, model: state.model });
  // An n-gram model can compose any text, so that doesn't make it a key.
  const isComposed = (word) => known.composed?.includes(word) ?? false;
  const terms = read(expression, (word) => known.vectors[words.indexOf(word)] && !isComposed(word));
  await state.fetchTitles(terms.map(({ word }) => word));
  const term = ({ word, isMinus }, at) => [isMinus ? " − " : at ? " + " : " ", h("strong", {}, state.title(word)), isComposed(word) && badge("not in the vocabulary: composed")];
  const suggest = (better, wrong) => {
    const q = written(terms.map((one) => (one.word === wrong ? { ...one, word: better } : one)));
    return link("arithmetic", { q, model: state.model }, better);
  };
  return [h("p", { id: "reading" }, "Read as", terms.map(term)), later(() => solve(state, terms, known.model), suggest)];
}

async function solve(state, terms, version) {
  const [negative, positive] = [true, false].map((side) => terms.filter(({ isMinus }) => isMinus === side).map(({ word }) => word));
  const { results } = await post("analogy", { positive, negative, model: version });
  const inputs = [...negative, ...positive];
  const found = await post("vectors", { words: [...inputs, ...results.slice(0, 6).map((hit) => hit.word)], model: version });
  if (found.unknown.length) throw new Problem(found);
  await state.fetchTitles(results.map((hit) => hit.word));
  const vectors = found.vectors.map(unit);
  const [a, b, c] = vectors;
  const isAnalogy = negative.length === 1 && positive.length === 2;
  const places = isAnalogy ? onPlane([...vectors, plus(plus(b, -1, a), 1, c)], plus(b, -1, a), plus(c, -1, a)) : flatten(vectors);
  const outline = isAnalogy ? [0, 1, -1, 2, 0].map((at) => places.at(at)) : [];
  const points = found.words.map((word, at) => ({ word, label: state.title(word), x: places[at][0], y: places[at][1], main: at <= inputs.length }));
  return h(
    "div",
    { class: "split" },
    card("Answers", muted(`From ${version}.`), ranking(state, results)),
    card(
      isAnalogy ? "Parallelogram" : "Map",
      isAnalogy && muted("The empty corner is where the sum lands. The answers are the words nearest to it in direction."),
      wordMap("The words of the expression, and its answers", points, (word) => go("explore", { word, model: state.model }), { outline }),
    ),
  );
}
