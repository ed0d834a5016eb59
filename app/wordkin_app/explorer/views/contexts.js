// The lower half of Explore: what a word is expected near, and whether and why two words are close.
import { address, lastQuestion, revise } from "../address.js";
import { get, post, segment } from "../api.js";
import { fill, h } from "../parts/elements.js";
import { choose, wordBox } from "../parts/finding.js";
import { form } from "../parts/forms.js";
import { card, columns, folded, muted, split } from "../parts/layout.js";
import { later, region } from "../parts/regions.js";
import { fetchTitlesOf, ranking } from "../parts/words.js";
import { fixed, percent, small, whole } from "../wording.js";

const NEAR_OFFSETS = 3; // the farther ones are folded away
// The least that fills a bar, so that the best of some tiny scores still looks tiny.
const FULL_CHANCE = 0.05;
const FULL_WEIGHT = 0.01;

export function contextPanels() {
  const box = wordBox({ name: "other", label: (noun) => `Other ${noun}` });
  const verdict = h("h2", { tabindex: -1 });
  const shared = region();
  const expectedHeading = h("span");
  const expected = region();
  const imported = muted(
    "This version was imported, so it has no counts and can't say which contexts it expects.",
  );
  const explain = form({ class: "row" }, ask, box.element, h("button", {}, "Explain"));
  const panels = split(
    h("section", { class: "card" }, verdict, explain, shared.element),
    card(expectedHeading, expected.element),
  );
  let state = null;
  let lastAsked;
  imported.hidden = panels.hidden = true;

  async function ask(_, tell) {
    const take = (other) => revise("explore", { other });
    tell(box.value() ? await choose(state, box.value(), { verb: "Explain", take }) : take(null));
  }

  /** With nothing `found`, they are hidden. */
  async function show(now, found) {
    state = now;
    const config = state.manifest?.config;
    imported.hidden = !found || Boolean(config);
    panels.hidden = !found || !config;
    if (panels.hidden) return;
    const { key, version, results } = found;
    const { other: asked } = state.values;
    const other = asked ?? results[0]?.word;
    box.show(state, other);
    const where = config.architecture === "session" ? "after" : "around";
    expectedHeading.textContent = `Expected ${where} ${state.title(key)}`;
    verdict.textContent = `Are two ${state.nouns.words} close?`;
    const suggest = (better) =>
      h("a", { href: address("explore", { ...lastQuestion("explore"), other: better }) }, better);
    await Promise.all([
      other
        ? shared.show(() => compared(now, key, other, version, verdict), { suggest })
        : shared.clear(),
      expected.show(() => expectedAround(now, key, version)),
    ]);
    if (asked && asked !== lastAsked && !explain.contains(document.activeElement)) verdict.focus();
    lastAsked = asked;
  }

  return { element: h("div", {}, panels, imported), show };
}

/**
 * A cosine means little alone. Two words are close if one is among the nearest hundredth of all
 * words to the other.
 */
async function closeness(state, a, b, model) {
  const { words } = state.manifest;
  const k = Math.ceil(Math.min(Math.max(words / 100, 20), words / 4, 1000));
  const [{ score }, { results }] = await Promise.all([
    post("similarity", { a, b, model }),
    post("neighbors", { words: [a, b], k, model }),
  ]);
  const needed = Math.min(...results.map((nearest) => nearest.at(-1)?.score ?? 1));
  return { score, needed, k, isClose: score >= needed - 1e-6 };
}

async function compared(state, a, b, model, verdict) {
  const { score, needed, k, isClose } = await closeness(state, a, b, model);
  const pair = `${state.title(a)} and ${state.title(b)}`;
  if (state.isCurrent)
    verdict.textContent = isClose ? `Why ${pair} are close` : `${pair} are not close`;
  const contextsOf = async (one, other, k) =>
    (await get("shared-contexts", { a: one, b: other, k, model }, { quiet: true })).results;
  const [results, ...own] = await Promise.all([
    contextsOf(a, b, 8),
    contextsOf(a, a, 1),
    contextsOf(b, b, 1),
  ]);
  await fetchTitlesOf(state, results);
  const full = Math.max(
    FULL_WEIGHT,
    Math.min(...own.flat().map((hit) => hit.score)),
    results[0]?.score ?? 0,
  );
  return [
    muted(
      `Their cosine is ${fixed(score)}.`,
      !isClose && ` The ${whole(k)} nearest to each have ${fixed(needed)} or more.`,
    ),
    results.length
      ? muted(isClose ? "Both are unusually likely near:" : "The little that they share:")
      : muted("They share no context."),
    results.length > 0 &&
      ranking(state, results, {
        heading: "Weight",
        format: small,
        full: Number.isFinite(full) ? full : 1,
      }),
  ];
}

async function expectedAround(state, word, model) {
  const { positional, window } = state.manifest.config;

  async function likeliest(offset, k) {
    const { results } = await get(`context/${segment(word)}`, { offset, k, model });
    await fetchTitlesOf(state, results);
    return results;
  }

  const chances = (results, [best] = results) =>
    ranking(state, results, {
      heading: "Chance",
      format: percent,
      full: Math.max(FULL_CHANCE, best?.score ?? 0),
    });

  async function column(offset) {
    const heading = h("h3", {}, `${Math.abs(offset)} ${offset < 0 ? "before" : "after"}`);
    return h("div", {}, heading, chances(await likeliest(offset, 6)));
  }

  if (!positional) {
    const results = await likeliest(null, state.titleColumn ? 12 : 24);
    const halves = [results.slice(0, 12), results.slice(12)].filter((half) => half.length);
    return columns(halves.map((half) => h("div", {}, chances(half, results))));
  }
  const offsets = [...Array(2 * window + 1).keys()].map((place) => place - window).filter(Boolean);
  const isNear = (offset) => Math.abs(offset) <= NEAR_OFFSETS;
  const sideBySide = async (some) => columns(await Promise.all(some.map(column)));
  const farther = h("div");
  const panel = folded(`Farther offsets, up to ${window}`, farther);
  const fillFarther = () =>
    fill(
      farther,
      later(() => sideBySide(offsets.filter((offset) => !isNear(offset)))),
    );
  panel.addEventListener("toggle", fillFarther, { once: true });
  return [await sideBySide(offsets.filter(isNear)), window > NEAR_OFFSETS && panel];
}
