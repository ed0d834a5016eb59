import { get, query, request, segment, send } from "../api.js";
import { badge, card, deleter, field, fill, fixed, form, h, link, muted, percent, select, table, whole } from "../dom.js";
import { noModels, pointAlias, promoteButton, standingBadge } from "../models.js";
import { chart, drawLines, forgetPlots } from "../plots.js";
import { redraw, watch } from "../state.js";

const FIRST_SHOWN = 5; // versions of each model
const BASELINES = { counts: "Plain counts", popular: "Popularity" };

export default async function versions(state) {
  const { paths } = await get("openapi.json");
  const formats = paths["/models/{ref}/export"].get.parameters.find(({ name }) => name === "format").schema.enum;
  const list = h("div");
  const show = () => {
    forgetPlots(list);
    fill(list, state.models.length ? state.models.map((model) => modelCards(state, model, formats)) : noModels());
  };
  const refresh = async () => (await state.readStore()) && show();
  show();
  return [watch(list, refresh), importCard(refresh)];
}

function modelCards(state, model, formats) {
  const cards = (some) => some.map((version) => versionCard(state, model, version, formats));
  const isFirst = (version, at) => at < FIRST_SHOWN || version.aliases.length > 0;
  const newest = model.versions.toReversed();
  const [first, older] = [newest.filter(isFirst), h("div")];
  let [rest, offset] = [newest.filter((version) => !first.includes(version)), model.next_offset];

  async function showOlder() {
    if (!rest.length) {
      const [page] = (await get("models", { name: model.name, offset })).models;
      [rest, offset] = [page.versions.toReversed().filter((version) => !version.aliases.length), page.next_offset];
    }
    older.append(...cards(rest.splice(0, 20)));
    more.hidden = !rest.length && !offset;
  }

  const more = form({ class: "row spaced" }, showOlder, h("button", {}, `Older versions of ${model.name}`));
  more.hidden = !rest.length && !offset;
  if (!model.total && !model.error) return card(model.name, muted("It has a catalogue, and no version yet."));
  return [model.error && card(model.name, h("p", { class: "error" }, model.error)), scoreChart(model), cards(first), older, more];
}

/** Hit rates where it has them, and its own checks. With neither, the gate's measure of what it learnt. */
function scoreChart({ name, versions }) {
  const series = {};
  const add = (label, version, score) => typeof score === "number" && (series[label] ??= []).push([version, score]);
  const sound = versions.filter(({ manifest }) => manifest);
  for (const { version, manifest: { holdout, gate } } of sound) {
    add("Hit rate", version, holdout?.hit_rate);
    for (const [baseline, label] of Object.entries(BASELINES)) add(label, version, holdout?.baselines[baseline]?.hit_rate);
    const own = gate.checks.filter((check) => !(check.safeguard ?? check.name === "vocabulary"));
    own.forEach((check, at) => {
      const earlier = own.slice(0, at).filter((other) => other.name === check.name).length;
      add(earlier ? `${check.name} (${earlier + 1})` : check.name, version, check.score);
    });
  }
  if (!Object.keys(series).length) for (const { version, manifest } of sound) add("Tells nearby words from others (chance is 0.5)", version, manifest.fitness?.score);
  const title = `Scores of ${name} across versions`;
  return Object.values(series).some((points) => points.length > 1) && card(title, drawLines(chart(title), series, "Version", "Score"));
}

function versionCard(state, { name, aliases: { live } }, { model, version, aliases, manifest, error }, formats) {
  const standing = state.standing(model);
  const title = [model, standingBadge(standing), aliases.filter((alias) => alias !== "live").map((alias) => badge(alias, "good"))];
  const remove = (path) => () => send("DELETE", path).then(redraw);
  const deletion = !aliases.length && deleter("Delete", model, "It can't be brought back, except from a backup.", remove(`models/${model}`));
  if (!manifest) return card(title, h("p", { class: "error" }, error), deletion);
  const { words, dim, created, corpus, gate, alignment, parent, config, picked, loss, holdout } = manifest;
  const facts = [
    `${whole(words)} words of dim ${dim}`,
    manifest.imported ? "imported" : corpus && `${whole(corpus.tokens)} tokens`,
    loss && `loss ${fixed(loss.at(-1))}`,
    parent && `continues ${parent}`,
    alignment?.onto && `aligned to ${alignment.onto} (fit ${fixed(alignment.fit)})`,
    new Date(created).toLocaleString(),
  ];
  const setting = ([option, value]) => [option, `${[value ?? "–"].flat().join(", ")}${picked.includes(option) ? " (picked)" : ""}`];
  const aliasDeleter = (alias) => deleter(`Delete the alias ${alias}`, `the alias ${name}@${alias}`, "Requests that name it will fail. The version stays.", remove(`models/${name}/aliases/${alias}`));
  return card(
    title,
    muted(facts.filter(Boolean).join(" · ")),
    h("p", {}, link("explore", { model }, "Explore"), live && live !== version && [" · ", link("compare", { old: `${name}@${live}`, new: model }, "Compare with live")]),
    holdout && hitRates(holdout),
    gateReport(gate),
    promoteButton(state, model, standing),
    h(
      "details",
      {},
      h("summary", {}, "Export, aliases, deletion and config"),
      form({ class: "row spaced" }, ({ format }) => download(model, format), field("Format", select("format", formats)), h("button", {}, "Export")),
      form({ class: "row spaced" }, ({ alias }) => pointAlias(model, alias), field("Alias", h("input", { name: "alias", placeholder: "staging", required: true })), h("button", {}, "Point here")),
      h("div", { class: "row spaced" }, aliases.map(aliasDeleter), deletion),
      config && table(["Option", "Value"], Object.entries(config).map(setting), 2),
    ),
  );
}

function hitRates({ k, cases, baselines, ...own }) {
  const row = (label, scores) => [label, percent(scores.hit_rate), fixed(scores.mrr)];
  const rows = [row("This version", own), ...Object.entries(BASELINES).filter(([name]) => baselines[name]).map(([name, label]) => row(label, baselines[name]))];
  return table([`On ${whole(cases)} held-out events`, `Hit rate at ${k}`, "MRR"], rows);
}

function gateReport({ checks, against }) {
  const failed = checks.filter((check) => !check.passed);
  const reason = (check) => h("li", { class: check.passed ? null : "error" }, h("strong", {}, `${check.name}: `), check.detail);
  const summary = `The gate: ${checks.length - failed.length} of ${checks.length} checks passed${against ? `, against ${against}` : ""}`;
  return checks.length > 0 && [h("ul", { class: "list" }, failed.map(reason)), h("details", {}, h("summary", {}, summary), h("ul", { class: "list" }, checks.filter((check) => check.passed).map(reason)))];
}

/** Through `fetch`, because a plain link can't send the key or show an error. */
async function download(model, format) {
  const response = await request("GET", `models/${segment(model)}/export${query({ format })}`);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function importCard(refresh) {
  async function submit({ file, name }, tell) {
    tell(muted("Importing…"));
    const { model, words, skipped, skipped_count: count } = await send("POST", `models/${segment(name)}/import`, file);
    await refresh();
    tell(
      h("p", {}, `Imported ${whole(words)} words as ${model}, which is listed above. `, link("explore", { model }, `Explore ${model}`)),
      count > 0 && [muted(`${whole(count)} rows were left out.`), table(["Key", "Reason", "Row"], skipped.map(({ key, reason, row }) => [key, reason, row]), 2)],
    );
  }
  const file = field("Vector file", h("input", { type: "file", name: "file", required: true }), "word2vec, GloVe, fastText .vec, Parquet or .wordkin.");
  const name = field("Import as", h("input", { name: "name", required: true, placeholder: "glove", autocapitalize: "off" }));
  return card("Import vectors", form({}, submit, file, h("div", { class: "row spaced" }, name, h("button", {}, "Import"))));
}
