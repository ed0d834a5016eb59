// Words and items as the views show them: by title where the catalogue has one.
import { go, lastQuestion } from "../address.js";
import { capital, fixed, whole } from "../wording.js";
import { h } from "./elements.js";
import { button } from "./forms.js";
import { badge, chips, link, muted, table } from "./layout.js";

/** The question that a word leads to. The switch for rare words stays as it is. */
const about = (word) => ({ word, rare: lastQuestion("explore").rare });

/** The key follows a title, as two items may share one. */
export function wordLink(state, word, model) {
  const title = state.title(word);
  return [
    link("explore", { ...about(word), model }, title),
    title !== word && [" ", h("span", { class: "key" }, word)],
  ];
}

export const fetchTitlesOf = (state, results) => state.fetchTitles(results.map(({ word }) => word));

/** For a map. */
export function pointOf(state, word, [x, y]) {
  return { label: state.title(word), open: () => go("explore", about(word)), x, y };
}

/** Chips that each have a button, which calls `remove` with the chip's place. */
export function removable(texts, remove) {
  return chips(texts.map((text, at) => [text, button("×", () => remove(at), `Remove ${text}`)]));
}

/**
 * Results with their scores. A score of `full` fills its bar, and with null there are no bars.
 * `more` maps a further heading to a function of the result.
 */
export function ranking(
  state,
  results,
  { model, heading = "Cosine", format = fixed, full = 1, more = {} } = {},
) {
  if (!results.length) return muted("None.");
  const name = ({ word, score, composed }) => {
    const element = h(
      "div",
      { class: "bar" },
      wordLink(state, word, model),
      composed && badge("new"),
    );
    element.style.setProperty("--share", `${full ? Math.max(0, (100 * score) / full) : 0}%`);
    return element;
  };
  const cells = (hit) => [
    name(hit),
    format(hit.score),
    ...Object.values(more).map((make) => make(hit)),
  ];
  const headings = [capital(state.nouns.word), heading, ...Object.keys(more)];
  return table(
    `${capital(state.nouns.words)} by ${heading.toLowerCase()}`,
    headings,
    results.map(cells),
  );
}

/** For `more`. An import has no counts, and a log's may be hidden. */
export function countColumn(state, results) {
  const hasCounts = results.some(({ count }) => typeof count === "number");
  return hasCounts ? { [state.isLog ? "Events" : "Count"]: ({ count }) => whole(count) } : {};
}
