import { get } from "../api.js";
import { badge, card, chips, field, fixed, form, h, later, muted, primary, table, whole } from "../dom.js";
import { modelSelect } from "../models.js";
import { go } from "../state.js";
import { ranking, wordLink } from "../words.js";

export default async function compare(state) {
  const asked = state.values;
  const own = state.entry(state.model);
  const model = own?.versions.length > 1 ? own : (state.models.find(({ versions }) => versions.length > 1) ?? own);
  const [newest, before = newest] = model?.versions.toReversed() ?? [];
  const pick = (label, name, usual) => field(label, modelSelect(state, name, asked[name] ?? usual?.model));
  return [
    form({ class: "row" }, (values) => go("compare", values), pick("Old", "old", before), pick("New", "new", newest), primary("Compare")),
    asked.old && asked.new ? later(() => report(state, asked)) : muted("Choose two versions to see which words came, went and changed their neighbours."),
  ];
}

async function report(state, asked) {
  const found = await get("compare", { old: asked.old, new: asked.new, limit: 25 });
  const near = found.changed.flatMap((entry) => [entry, ...entry.old, ...entry.new]).map(({ word }) => word);
  await state.fetchTitles([...found.added, ...found.dropped, ...near], found.new);
  const words = (title, listed, count, model) =>
    card(`${title}: ${whole(count)}`, count ? chips(listed.map((word) => wordLink(state, word, model))) : muted("None."), count > listed.length && muted("The most frequent are shown."));
  const side = (model, results) => h("div", {}, h("h3", {}, model), ranking(state, results, { model }));
  const change = (entry, at) =>
    h(
      "details",
      { open: at === 0 },
      h("summary", {}, h("strong", {}, state.title(entry.word)), h("span", { class: "muted" }, ` score ${fixed(entry.score, 1)}`), entry.flagged && badge("flagged", "error")),
      h("div", { class: "columns" }, side(found.old, entry.old), side(found.new, entry.new)),
    );
  const judged = (score, passed) => [fixed(score), passed === false && badge("failed", "error")];
  const score = ({ name, old, new: now, old_passed, new_passed }) => [name, judged(old, old_passed), judged(now, new_passed), old === null || now === null ? "–" : fixed(now - old)];
  return [
    card("Overall", h("p", { class: found.nearly_all_changed ? "error" : null }, found.summary)),
    h("div", { class: "columns" }, words("Added", found.added, found.added_count, found.new), words("Dropped", found.dropped, found.dropped_count, found.old)),
    card("Scores", found.scores.length ? table(["Check", found.old, found.new, "Change"], found.scores.map(score)) : muted("Neither version was trained with checks.")),
    card(
      "Words whose neighbours changed most",
      muted(`${whole(found.flagged)} of ${whole(found.compared)} shared words changed far more than others of similar frequency.`),
      found.changed.map(change),
    ),
  ];
}
