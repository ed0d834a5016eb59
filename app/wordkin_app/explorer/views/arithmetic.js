import { send } from "../api.js";
import { address, card, field, form, go, h, later, muted, ranking } from "../dom.js";
import { flatten, onPlane, plus, unit } from "../geometry.js";
import { chooseModel, noModels, versionSelect } from "../models.js";
import { wordMap } from "../plots.js";

const HELP = "Add and take away words. Put spaces around + and -, so that a key such as sci-fi stays whole.";

export default async function arithmetic({ q, model: asked }) {
  const { models, model } = await chooseModel(asked);
  if (!models.length) return noModels();
  const input = h("input", { type: "search", name: "q", value: q, placeholder: "king - man + woman", required: true, autocapitalize: "off" });
  const controls = [field("Expression", input), field("Model", versionSelect("model", models, model)), h("button", { class: "primary" }, "Solve")];
  const suggest = (better, word) => h("a", { href: address("arithmetic", { q: q.replace(word, () => better), model }) }, better);
  return [form({ class: "row" }, (values) => go("arithmetic", values), controls), q ? later(() => solve(q, model), suggest) : muted(HELP)];
}

function parse(expression, operator) {
  const parts = ["+", ...` ${expression} `.split(operator)].map((part) => part.trim());
  const side = (isMinus) => parts.filter((part, at) => at % 2 && part && (parts[at - 1] !== "+") === isMinus);
  return { positive: side(false), negative: side(true) };
}

async function solve(expression, model) {
  let terms = parse(expression, /(?<=\s)([-+−])(?=\s)/);
  // Typed without spaces, as king-man+woman: the signs are operators unless they are part of a key.
  const spaced = await send("POST", "vectors", { words: [expression, ...terms.positive, ...terms.negative], model });
  const tight = parse(expression, /([-+−])/);
  const isKey = (word, at) => spaced.vectors[at + 1] && !spaced.composed?.includes(word);
  if (/\S\+\S/.test(expression) && ![...terms.positive, ...terms.negative].every(isKey)) terms = tight;
  const { positive, negative } = terms;
  if (!positive.length && !negative.length) throw new Error(HELP);

  const { results, model: version } = await send("POST", "analogy", { ...terms, model });
  const inputs = [...negative, ...positive];
  const found = await send("POST", "vectors", { words: [...inputs, ...results.slice(0, 6).map((hit) => hit.word)], model: version });
  const vectors = found.vectors.map(unit);
  const [a, b, c] = vectors;
  const isAnalogy = negative.length === 1 && positive.length === 2;
  const places = isAnalogy ? onPlane([...vectors, plus(plus(b, -1, a), 1, c)], plus(b, -1, a), plus(c, -1, a)) : flatten(vectors);
  const outline = isAnalogy ? [0, 1, -1, 2, 0].map((at) => places.at(at)) : [];
  const points = found.words.map((word, at) => ({ word, x: places[at][0], y: places[at][1], main: at <= inputs.length }));
  return h(
    "div",
    { class: "split" },
    card("Answers", muted(`From ${version}.`), ranking(results, model)),
    card(
      isAnalogy ? "Parallelogram" : "Map",
      isAnalogy && muted("The empty corner is where the sum lands. The answers are the words nearest to it in direction."),
      wordMap("The words of the expression, and its answers", points, (word) => go("explore", { word, model }), outline),
    ),
  );
}
