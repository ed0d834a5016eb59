// What changed between an old version, of any model, and a version of the model in use.
import { go, nameOf } from "../address.js";
import { get } from "../api.js";
import { h } from "../parts/elements.js";
import { choose, wordBox } from "../parts/finding.js";
import { field, follower, form, primary, select, setChoices } from "../parts/forms.js";
import { badge, card, chips, columns, muted, paragraph, table } from "../parts/layout.js";
import { refill, region } from "../parts/regions.js";
import { BASELINES, countsRepeats, matchTable, scoreMeanings } from "../parts/scores.js";
import { countColumn, ranking, removable, wordLink } from "../parts/words.js";
import { choicesOf } from "../header.js";
import { capital, counted, fixed, percent, reworded, whole } from "../wording.js";

const LISTED = 25;

export default function compare() {
  const old = select({ name: "old" }, []);
  const newer = select({ name: "new" }, []);
  const box = wordBox({ name: "word", label: (noun) => `${capital(noun)} to look at` });
  const chosen = h("div");
  const answer = region();
  const followPair = follower((pair) => ([old.value, newer.value] = pair.split(" ")));
  let state = null;
  let words = [];

  const ask = (some) => go("compare", { old: old.value, new: newer.value, word: some });

  async function submit(_, tell) {
    function take(word) {
      tell();
      box.input.value = "";
      ask([...new Set([...words, word])]);
    }
    if (!box.value()) return ask(words);
    // A word that only the old version has is a fair question too.
    return state.titleColumn
      ? tell(await choose(state, box.value(), { verb: "Look at", take }))
      : take(box.value());
  }

  async function show(now) {
    state = now;
    words = now.parameters.getAll("word");
    const isAsked = now.values.old && nameOf(now.values.new ?? "") === now.name;
    const [newest, before = newest] = now.entry.versions.toReversed().map(({ model }) => model);
    const pair = isAsked ? [now.values.old, now.values.new] : [before, newest];
    const including = (choices, ref) =>
      choices.some(({ value }) => value === ref) ? choices : [ref, ...choices];
    setChoices(
      old,
      including(now.models.filter(({ total }) => total).flatMap(choicesOf), pair[0]),
      old.value,
    );
    setChoices(newer, including(choicesOf(now.entry), pair[1]), newer.value);
    followPair(pair.join(" "));
    box.show(now);
    await now.fetchTitles(words);
    refill(
      chosen,
      removable(
        words.map((word) => now.title(word)),
        (at) => ask(words.toSpliced(at, 1)),
      ),
    );
    const invitation = muted(
      `Choose two versions to see which ${now.nouns.words} came, went and changed their neighbours.`,
    );
    await answer.show(() => (isAsked ? report(now, pair, words) : invitation));
  }

  const controls = form(
    { class: "row" },
    submit,
    field("Old", old),
    field("New", newer),
    box.element,
    primary("Compare"),
  );
  return { needsVersion: true, element: h("div", {}, controls, chosen, answer.element), show };
}

async function report(state, [old, newer], words) {
  const found = await get("compare", { old, new: newer, words, limit: LISTED });
  const versions = await Promise.all([found.old, found.new].map((ref) => state.versionOf(ref)));
  const near = found.changed
    .flatMap((entry) => [entry, ...entry.old, ...entry.new])
    .map(({ word }) => word);
  await state.fetchTitles([...found.added, ...found.dropped, ...near]);
  const isDoubtful = found.nearly_all_changed || found.too_little_text;
  const changes = changeCard(state, found, words.length > 0);
  return [
    card("Overall", paragraph(reworded(found.summary, state.nouns), isDoubtful ? "error" : null)),
    words.length > 0 && changes,
    scoreCard(found, versions),
    columns(
      wordCard(state, "Added", found.added, found.added_count, found.new),
      wordCard(state, "Dropped", found.dropped, found.dropped_count, found.old),
    ),
    !words.length && changes,
  ];
}

function wordCard(state, title, listed, count, model) {
  return card(
    `${title}: ${whole(count)}`,
    count ? chips(listed.map((word) => wordLink(state, word, model))) : muted("None."),
    count > listed.length && muted("The most frequent are shown."),
  );
}

function changeCard(state, found, areChosen) {
  const { words, token } = state.nouns;
  const side = (model, results, count) => {
    const heading = h(
      "h3",
      {},
      model,
      count > 0 && ` · ${counted(count, state.isLog ? token : "time")}`,
    );
    const listed = ranking(state, results, { model, more: countColumn(state, results) });
    return h("div", {}, heading, results.length ? listed : muted("This version doesn't have it."));
  };
  const change = (entry, at) => {
    const score =
      entry.score === null ? "seen too seldom to judge" : `score ${fixed(entry.score, 1)}`;
    const summary = [
      h("strong", {}, state.title(entry.word)),
      h("span", { class: "muted" }, ` ${score}`),
      entry.flagged && badge("flagged", "error"),
    ];
    const sides = columns(
      side(found.old, entry.old, entry.old_count),
      side(found.new, entry.new, entry.new_count),
    );
    return h("details", { open: areChosen || at === 0 }, h("summary", {}, summary), sides);
  };
  return card(
    areChosen ? `The chosen ${words}` : `${capital(words)} whose neighbours changed most`,
    muted(
      `${whole(found.flagged)} of ${whole(found.compared)} shared ${words} `,
      "changed far more than others of similar frequency.",
    ),
    found.changed.map(change),
  );
}

function scoreCard(found, versions) {
  const judged = (score, passed) => [fixed(score), passed === false && badge("failed", "error")];
  const checkRow = (check) => [
    check.name,
    judged(check.old, check.old_passed),
    judged(check.new, check.new_passed),
    fixed(check.old === null || check.new === null ? null : check.new - check.old),
  ];
  const checks =
    found.scores.length > 0 &&
    table("Checks", ["Check", found.old, found.new, "Change"], found.scores.map(checkRow));
  const rates =
    versions.some((version) => version?.manifest?.holdout) && hitRatesOf(versions, found);
  return card(
    "Scores",
    rates,
    checks,
    !rates && !checks && muted("Neither version was trained with checks."),
  );
}

function hitRatesOf(versions, { old, new: newer }) {
  const manifests = versions.map((version) => version?.manifest ?? {});
  const line = (label, figure) => [
    label,
    ...manifests.map(({ holdout }) => (holdout ? figure(holdout) : "–")),
  ];
  const rows = [
    line("Hit rate", ({ hit_rate: rate }) => percent(rate)),
    ...Object.entries(BASELINES).map(([name, label]) =>
      line(label, ({ baselines }) => percent(baselines[name]?.hit_rate)),
    ),
    line("MRR", ({ mrr }) => fixed(mrr)),
    line("Held-out events", ({ cases }) => whole(cases)),
  ];
  const [before, after] = manifests;
  const isOneTest = before.corpus?.sha256 === after.corpus?.sha256 && before.corpus;
  const players = versions.filter(
    (version, at) => version?.manifest?.match?.against === [newer, old][at],
  );
  return [
    table("Hit rates", ["Each on its own log", old, newer], rows),
    !isOneTest &&
      muted("Their held-out events may differ, so set each hit rate against its own plain counts."),
    countsRepeats(before) !== countsRepeats(after) &&
      muted("The older one also counted items that were already in the session."),
    players.map(matchTable),
    scoreMeanings(),
  ];
}
