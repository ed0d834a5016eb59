import { get } from "../api.js";
import { badge, card, chips, field, fixed, form, go, h, later, muted, ranking, table, whole, wordLink } from "../dom.js";
import { noModels, usable, versionSelect } from "../models.js";

export default async function compare(asked) {
  const { models } = await get("models");
  if (!models.length) return noModels();
  const [newest, before = newest] = usable(models.find((model) => model.versions.length > 1) ?? models[0]);
  const pick = (label, name, usual) => field(label, versionSelect(name, models, asked[name] ?? usual?.model, false));
  return [
    form({ class: "row" }, (values) => go("compare", values), pick("Old", "old", before), pick("New", "new", newest), h("button", { class: "primary" }, "Compare")),
    asked.old && asked.new ? later(() => report(asked)) : muted("Choose two versions to see which words came, went and changed their neighbours."),
  ];
}

async function report(asked) {
  const found = await get("compare", { old: asked.old, new: asked.new, limit: 25 });
  const words = (title, listed, count, model) =>
    card(`${title}: ${whole(count)}`, count ? chips(listed.map((word) => wordLink(word, model))) : muted("None."), count > listed.length && muted("The most frequent are shown."));
  const side = (model, results) => h("div", {}, h("h3", {}, model), ranking(results, model));
  const change = (entry, at) =>
    h(
      "details",
      { open: at === 0 },
      h("summary", {}, h("strong", {}, entry.word), h("span", { class: "muted" }, ` score ${fixed(entry.score, 1)}`), entry.flagged && badge("flagged", "error")),
      h("div", { class: "columns" }, side(found.old, entry.old), side(found.new, entry.new)),
    );
  const score = ({ name, old, new: now }) => [name, fixed(old), fixed(now), old === null || now === null ? "–" : fixed(now - old)];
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
